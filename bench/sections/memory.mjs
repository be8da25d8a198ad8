// Wasm memory over a long run of mixed requests.

import { Connection } from "../lib/connection.mjs";
import { times, valueNumber } from "../lib/load.mjs";
import { megabytes, number, table } from "../lib/report.mjs";
import { freshName, HOUR_MS } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

const CLIENTS = 32;
const READINGS = 10;
const LIMIT = 32e6;

/**
 * The life of a lease in sixteen requests, three of which are refused.
 * @param {Connection} connection
 * @returns {Promise<number>} the requests sent
 */
async function oneLife(connection) {
  let sent = 0;
  /** @type {(status: number, path: string, body?: object) => Promise<string>} */
  const expect = async (status, path, body) => {
    const answer = await connection.send(body ? "POST" : "GET", path, JSON.stringify(body));
    if (answer.status !== status)
      throw new Error(`${path} answered ${answer.status}: ${answer.text}`);
    sent += 1;
    return answer.text;
  };
  const lease = freshName("mixed");
  const terms = { lease, holder: "bench", ttl_ms: HOUR_MS, meta: { task: lease } };
  const { token, secret } = JSON.parse(await expect(200, "/v1/acquire", terms));
  const grant = { lease, token, secret };
  const write = (/** @type {number} */ seq) => ({ ...grant, seq, set: { a: valueNumber(seq) } });
  await expect(409, "/v1/acquire", terms);
  for (const seq of [1, 2, 3, 3]) await expect(200, "/v1/write", write(seq));
  await expect(200, "/v1/renew", grant);
  await expect(200, "/v1/batch", {
    ops: [
      { op: "renew", ...grant },
      { op: "write", ...write(4) },
    ],
  });
  await expect(200, "/v1/check", { lease, token });
  await expect(400, "/v1/renew", { ...grant, ttl: 5 });
  await expect(200, `/v1/lease?lease=${lease}`);
  await expect(200, `/v1/state?lease=${lease}&key=a`);
  await expect(200, `/v1/leases?prefix=${lease}&limit=10`);
  await expect(200, `/v1/events?lease=${lease}`);
  await expect(200, "/v1/release", grant);
  await expect(409, "/v1/write", write(5));
  return sent;
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const total = quick ? 10_000 : 200_000;
  const server = await servers.fencepost({ probe: true });
  const connections = times(CLIENTS, () => new Connection(server));
  const readings = [];
  let sent = 0;
  while (readings.length < READINGS) {
    const until = (total * (readings.length + 1)) / READINGS;
    await Promise.all(
      connections.map(async (connection) => {
        while (sent < until) {
          const requests = await oneLife(connection);
          sent += requests;
        }
      }),
    );
    /** @type {{wasm_bytes: number, instances: number}} */
    const { wasm_bytes, instances } = await server.probe("/memory");
    if (instances > 1) throw new Error("The Wasm instance restarted, which resets its memory.");
    await server.probe("/reset", {});
    readings.push({ sent, bytes: wasm_bytes });
  }

  const [warm, last] = [readings[0], readings[READINGS - 1]];
  const shown = [warm, readings[READINGS / 2 - 1], last];
  return {
    verdicts: [
      {
        measure: `Wasm memory after ${number(total)} mixed requests`,
        figure: megabytes(last.bytes),
        target: `under ${megabytes(LIMIT)}`,
        met: last.bytes < LIMIT,
      },
      {
        measure: "Its growth after the first tenth of them",
        figure: megabytes(last.bytes - warm.bytes),
        target: "flat: at most 10%",
        met: last.bytes <= 1.1 * warm.bytes,
      },
    ],
    details: [
      table(
        ["Requests", "Wasm memory"],
        shown.map(({ sent, bytes }) => [number(sent), megabytes(bytes)]),
      ),
    ],
  };
}
