// The same model as model.mjs, with D1 further away: what a few clients wait, and what is sent.

import { fencepostBacklog } from "../lib/backlog.mjs";
import { Connection } from "../lib/connection.mjs";
import { column, drive, interleave, ratios } from "../lib/load.mjs";
import { judge, number, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";
import { crowd, fencepostWriter } from "../lib/writers.mjs";

/** @import { Client } from "../lib/load.mjs" */
/** @import { Findings, Run, Verdict } from "../lib/report.mjs" */
/** @typedef {Awaited<ReturnType<Run["servers"]["remote"]>>} Remote */

const TRIPS_MS = [30, 100];
const CROWDS = [1, 2, 8, 64];
/** How much longer than a lone client so many may wait, at the longest trip. */
const TARGETS = new Map([
  [2, 1.1],
  [8, 1.2],
]);

/**
 * The kilobytes that go to D1 for each operation that `work` counts.
 * @param {Remote} server
 * @param {() => Promise<number>} work
 */
async function kilobytesEach(server, work) {
  const received = async () => Number(await (await fetch(server.database.workers[0])).text());
  const before = await received();
  const operations = await work();
  return number(((await received()) - before) / operations / 1000);
}

/**
 * @param {Remote} server
 * @param {Client[]} writers
 */
async function bytesTable(server, writers) {
  const backlog = fencepostBacklog([server], { chained: true });
  await backlog.add(200);
  const [single, fifty] = [backlog.worker(1), backlog.worker(50)];
  await single();
  await fifty();
  const crowded = async () => {
    let writes = 0;
    await drive(
      writers.map((write) => () => write().finally(() => writes++)),
      1000,
    );
    return writes;
  };
  const loads = {
    "An acquire": () => acquire(new Connection(server), freshName("sent")).then(() => 1),
    "A write": writers[0],
    [`A write among ${writers.length} clients`]: crowded,
    "A task, finished with the next claim": single,
    "A task among 50": fifty,
  };
  const rows = [];
  for (const [name, work] of Object.entries(loads)) {
    rows.push([name, await kilobytesEach(server, work)]);
  }
  return table(["Operation", "KB sent to D1"], rows);
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const [rounds, ms] = quick ? [2, 1000] : [5, 1500];
  /** @type {Verdict[]} */
  const verdicts = [];
  const rows = [];
  let bytes = "";
  for (const travelMs of TRIPS_MS) {
    const server = await servers.remote({ travelMs, commitMs: 2 });
    const writers = await crowd(Math.max(...CROWDS), () => fencepostWriter(server));
    const trials = CROWDS.map((size) => () => drive(writers.slice(0, size), ms));
    const results = await interleave(trials, rounds);
    const lone = column(results[0], "p50");
    for (const [index, size] of CROWDS.entries()) {
      const p50 = column(results[index], "p50");
      const rate = column(results[index], "perSecond");
      rows.push([`${travelMs}`, `${size}`, spread(p50), spread(rate)]);
      const target = TARGETS.get(size);
      if (!target) continue;
      const measure = `Write p50, ${size} clients against 1, with trips of ${travelMs} ms`;
      verdicts.push(judge(measure, ratios(p50, lone), "at most", target));
    }
    bytes ||= await bytesTable(server, writers);
  }
  const columns = ["Trip, ms", "Clients", "Write p50, ms", "Writes a second"];
  return { verdicts, details: [table(columns, rows), bytes] };
}
