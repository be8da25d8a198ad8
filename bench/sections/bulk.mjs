// Doing more in each round trip: renewals in a batch, and many keys to a write.

import { Connection } from "../lib/connection.mjs";
import { column, drive, interleave, ratios, sum } from "../lib/load.mjs";
import { judge, number, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";
import { baselineWriter, crowd, fencepostWriter } from "../lib/writers.mjs";

/** @import { Client } from "../lib/load.mjs" */
/** @import { Findings, Run } from "../lib/report.mjs" */

const SIZE = 100;
const CLIENTS = 32;

/**
 * Two clients that renew the same leases: one at a time, and all in a batch.
 * @param {import("../lib/servers.mjs").Fencepost} server
 * @returns {Promise<Client[]>}
 */
async function renewers(server) {
  const connection = new Connection(server);
  const grants = [];
  while (grants.length < SIZE) grants.push(await acquire(connection, freshName("renewed")));
  const singles = grants.map((grant) => JSON.stringify(grant));
  const batch = JSON.stringify({ ops: grants.map((grant) => ({ op: "renew", ...grant })) });
  let turn = 0;
  return [
    async () => {
      const { status } = await connection.send("POST", "/v1/renew", singles[turn++ % SIZE]);
      return status === 200 ? 1 : 0;
    },
    async () => {
      const { text } = await connection.send("POST", "/v1/batch", batch);
      return text.match(/"status":200/g)?.length ?? 0;
    },
  ];
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const fencepost = await servers.fencepost();
  const bare = await servers.baseline("bare");
  const [single, batched] = await renewers(fencepost);
  const wide = await crowd(CLIENTS, () => fencepostWriter(fencepost, SIZE));
  const narrow = await crowd(CLIENTS, () => baselineWriter(bare));
  const loads = {
    "Renewals, one a request, 1 client": [single],
    [`Renewals, ${SIZE} a batch, 1 client`]: [batched],
    "Keys, bare Worker, 1 client": narrow.slice(0, 1),
    [`Keys, ${SIZE} a write, 1 client`]: wide.slice(0, 1),
    [`Keys, bare Worker, ${CLIENTS} clients`]: narrow,
    [`Keys, ${SIZE} a write, ${CLIENTS} clients`]: wide,
  };
  const [rounds, ms] = quick ? [3, 400] : [5, 1000];
  const results = await interleave(
    Object.values(loads).map((clients) => () => drive(clients, ms)),
    rounds,
  );

  const rates = results.map((rounds) => column(rounds, "perSecond"));
  const gain = (/** @type {number} */ index) => ratios(rates[index], rates[index - 1]);
  const keys = `Keys a second, ${SIZE} to a write, against the bare Worker`;
  const rows = Object.keys(loads).map((name, index) => [
    name,
    spread(rates[index]),
    spread(column(results[index], "p50")),
    spread(column(results[index], "p99")),
    number(sum(column(results[index], "failed"))),
  ]);
  return {
    verdicts: [
      judge("Renewals a second through `/v1/batch`, against single ones", gain(1), "at least", 10),
      judge(`${keys}, 1 client each`, gain(3), "at least", 20),
      judge(`${keys}, ${CLIENTS} clients each`, gain(5), "at least", 20),
    ],
    details: [table(["Load", "A second", "Request p50, ms", "Request p99, ms", "Refused"], rows)],
  };
}
