// Round trips and rows, as D1 itself reports them. These are what carries over to Cloudflare.

import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "../lib/connection.mjs";
import { times, valueNumber } from "../lib/load.mjs";
import { judge, number, table } from "../lib/report.mjs";
import { cost, freshName } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ servers }) {
  const server = await servers.fencepost({ probe: true });
  const connection = new Connection(server);
  /** @type {Map<string, {trips: number, read: number, written: number}>} */
  const costs = new Map();
  /** @type {(name: string, path: string, body?: object) => Promise<any>} */
  const count = async (name, path, body) => {
    await server.probe("/reset", {});
    const answer = await connection.call(path, body);
    costs.set(name, await cost(server));
    return answer;
  };

  const lease = freshName("rows");
  const grant = await count("acquire, new lease", "/v1/acquire", { lease, holder: "bench" });
  const write = (/** @type {number} */ seq, /** @type {number} */ keys) => ({
    ...grant,
    seq,
    set: Object.fromEntries(times(keys, (index) => [`key-${index}`, valueNumber(seq)])),
  });
  await count("renew", "/v1/renew", grant);
  await count("write, one new key", "/v1/write", write(1, 1));
  await count("write, one key again", "/v1/write", write(2, 1));
  await count("100 keys in a write", "/v1/write", write(3, 100));
  await count("check", "/v1/check", { lease, token: grant.token });
  await count("read a key", `/v1/state?lease=${lease}&key=key-0`);
  await count("release", "/v1/release", grant);
  const brief = { lease, holder: "bench", ttl_ms: 1000 };
  await count("acquire after a release", "/v1/acquire", brief);
  while ((await connection.call(`/v1/lease?lease=${lease}`)).status === "held") await sleep(200);
  await count("acquire after an expiry", "/v1/acquire", brief);

  const mostWritten = (/** @type {string} */ operation) => [
    Math.max(
      ...[...costs].filter(([name]) => name.startsWith(operation)).map(([, one]) => one.written),
    ),
  ];
  const rows = [...costs].map(([name, { trips, read, written }]) => [
    name,
    ...[trips, read, written].map(number),
  ]);
  return {
    verdicts: [
      judge("Rows written by a renewal", mostWritten("renew"), "at most", 1, ""),
      judge("Rows written by a one-key write", mostWritten("write"), "at most", 4, ""),
      judge(
        "Rows written by an acquire, worst case below",
        mostWritten("acquire"),
        "at most",
        9,
        "",
      ),
    ],
    details: [table(["Request", "Round trips", "Rows read", "Rows written"], rows)],
  };
}
