// A lease's own requests, alone and among other leases that hold large values and notes.

import { Connection } from "../lib/connection.mjs";
import { column, drive, interleave, ratios, times } from "../lib/load.mjs";
import { judge } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";
import { fencepostWriter } from "../lib/writers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

/**
 * A writer of 100 keys and a renewer, whose leases lie in the middle of `count` large neighbours.
 * @param {import("../lib/servers.mjs").Fencepost} server
 * @param {number} count
 */
async function among(server, count) {
  const connection = new Connection(server);
  const grant = await acquire(connection, freshName("middle"));
  const [meta, value] = [4000, 800_000].map((bytes) => "v".repeat(bytes));
  for (const side of times(count, (index) => (index % 2 ? "left" : "right"))) {
    const neighbour = await acquire(connection, freshName(side), { meta });
    await connection.call("/v1/write", { ...neighbour, set: { value } });
  }
  const renew = async () => ((await connection.call("/v1/renew", grant)) ? 1 : 0);
  return [await fencepostWriter(server, 100, grant), renew];
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const clients = [];
  for (const count of [0, 200]) clients.push(...(await among(await servers.fencepost(), count)));
  const trials = clients.map((client) => () => drive([client], 500));
  const [write, renew, crowdedWrite, crowdedRenew] = (await interleave(trials, quick ? 3 : 7)).map(
    (rounds) => column(rounds, "p50"),
  );
  return {
    verdicts: [
      judge(
        "A write of 100 keys among 200 values of 800 KB, p50, against none",
        ratios(crowdedWrite, write),
        "at most",
        1.5,
      ),
      judge(
        "A renewal among 200 notes of 4 KB, p50, against none",
        ratios(crowdedRenew, renew),
        "at most",
        1.5,
      ),
    ],
    details: [],
  };
}
