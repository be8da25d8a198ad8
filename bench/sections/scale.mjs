// The same requests on tables of a thousand rows and of a million.

import { tools } from "../../scripts/lib/tools.mjs";
import { Connection } from "../lib/connection.mjs";
import { interleave, median, ratios } from "../lib/load.mjs";
import { judge, number, spread, table } from "../lib/report.mjs";
import { seed } from "../lib/seed.mjs";
import { cost } from "../lib/servers.mjs";
import { tour } from "../lib/tour.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */
/** @import { Fencepost } from "../lib/servers.mjs" */
/** @import { Step } from "../lib/tour.mjs" */

/** Requests that read more as the tables grow, up to a bound. They are shown, and not judged. */
const GROWING = {
  "`/v1/stats`, which counts up to 10,000 live leases": "/v1/stats",
  "A filter that matches nothing, which scans up to 10,000 leases": "/v1/leases?holder=nobody",
};

/**
 * @param {Fencepost} server
 * @param {(name: string, ms: number) => unknown} record called after every request
 * @returns {Step}
 */
function stepper(server, record) {
  const connection = new Connection(server);
  return async (name, path, body, expected = 200) => {
    const start = performance.now();
    const { status, text } = await connection.send(
      body ? "POST" : "GET",
      path,
      JSON.stringify(body),
    );
    const ms = performance.now() - start;
    if (status !== expected) throw new Error(`${path} answered ${status}: ${text}`);
    await record(name, ms);
    return JSON.parse(text);
  };
}

/**
 * Seeds a database and counts the rows that each request reads, with the probe.
 * @param {Run["servers"]} servers
 * @param {number} size
 */
async function prepare(servers, size) {
  const persist = await tools.tempDir("scale");
  const server = await servers.fencepost({ persist, probe: true, role: "admin" });
  await seed(server, size);
  /** @type {Record<string, number>} */
  const rowsRead = {};
  const step = stepper(server, async (name) => {
    rowsRead[name] = (await cost(server)).read;
    await server.probe("/reset", {});
  });
  await server.probe("/reset", {});
  await tour(step, size, 0);
  for (const [name, path] of Object.entries(GROWING)) await step(name, path);
  await servers.stopAll();
  return { size, persist, rowsRead };
}

/**
 * A trial that makes one tour, and gives the time of each request.
 * @param {Run["servers"]} servers
 * @param {{size: number, persist: string}} database
 */
async function timedTours(servers, { size, persist }) {
  /** @type {Record<string, number>} */
  const latencies = {};
  const step = stepper(await servers.fencepost({ persist, role: "admin" }), (name, ms) => {
    if (name) latencies[name] = ms;
  });
  let serial = 0;
  return async () => {
    await tour(step, size, ++serial);
    return { ...latencies };
  };
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const small = await prepare(servers, 1000);
  const large = await prepare(servers, quick ? 50_000 : 1_000_000);
  const trials = [await timedTours(servers, small), await timedTours(servers, large)];
  const [rounds, tours] = quick ? [3, 5] : [5, 25];
  // The two databases take turns tour by tour, within rounds of which the first is a warm-up.
  const [results] = await interleave([() => interleave(trials, tours)], rounds);

  const compared = Object.keys(results[0][0][0]).map((name) => {
    const [few, many] = [0, 1].map((side) =>
      results.map((round) => median(round[side].map((latencies) => latencies[name]))),
    );
    const read = [small.rowsRead[name], large.rowsRead[name]];
    return { name, few, many, slowdown: ratios(many, few), read };
  });
  const worst = compared.reduce((a, b) => (median(b.slowdown) > median(a.slowdown) ? b : a));
  const same = compared.filter(({ read }) => read[0] === read[1]);
  const sizes = [small, large].map(({ size }) => number(size));
  const against = `${sizes[1]} rows against ${sizes[0]}`;
  const readColumns = sizes.map((size) => `Rows read at ${size}`);
  return {
    verdicts: [
      judge(`p50 at ${against}, worst request (${worst.name})`, worst.slowdown, "at most", 1.2),
      {
        measure: `Requests that read the same rows at ${against}`,
        figure: `${same.length} of ${compared.length}`,
        target: "all",
        met: same.length === compared.length,
      },
    ],
    details: [
      table(
        ["Request", ...sizes.map((size) => `p50 at ${size}, ms`), "Ratio", ...readColumns],
        compared.map(({ name, few, many, slowdown, read }) => [
          name,
          ...[few, many].map((rounds) => number(median(rounds))),
          spread(slowdown),
          ...read.map(number),
        ]),
      ),
      table(
        ["Request with a bound of its own", ...readColumns],
        Object.keys(GROWING).map((name) => [
          name,
          ...[small, large].map((one) => number(one.rowsRead[name])),
        ]),
      ),
    ],
  };
}
