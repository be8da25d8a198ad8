// A model of a deployment: each trip to D1 travels for 10 ms, and commits take 2 ms, one at a time.

import { draining, fencepostBacklog } from "../lib/backlog.mjs";
import { column, drive, interleave, ratios, times } from "../lib/load.mjs";
import { spread, table } from "../lib/report.mjs";
import { baselineWriter, crowd, fencepostWriter } from "../lib/writers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

const DISTANCE = { travelMs: 10, commitMs: 2 };
const CLIENTS = 64;

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const [rounds, ms] = quick ? [2, 600] : [5, 1000];
  const { ways } = await servers.remote({ ...DISTANCE, isolates: 8 });
  const bare = (await servers.remote({ ...DISTANCE, isolates: 8, bare: true })).ways;
  /** @type {(over: typeof ways, make: typeof fencepostWriter) => ReturnType<typeof crowd>} */
  const writers = (over, make) => {
    let made = 0;
    return crowd(CLIENTS, () => make(over[made++ % over.length]));
  };
  /** @param {typeof ways} over */
  const loads = async (over) => {
    const clients = await writers(over, fencepostWriter);
    const backlog = () => fencepostBacklog(over, { chained: true });
    return [
      () => drive(clients, ms),
      draining(backlog(), { workers: CLIENTS, atOnce: 1, stock: 4000, ms }),
      draining(backlog(), { workers: 8, atOnce: 50, stock: 15_000, ms }),
    ];
  };
  const bareClients = await writers(bare, baselineWriter);
  const trials = [
    () => drive(bareClients, ms),
    ...(await loads([ways[0]])),
    ...(await loads(ways)),
  ];
  const [baseline, ...rates] = (await interleave(trials, rounds)).map((rounds) =>
    column(rounds, "perSecond"),
  );
  const names = [
    `Writes, ${CLIENTS} clients`,
    `Tasks, ${CLIENTS} workers`,
    "Tasks, 8 workers taking 50",
  ];
  const cells = (/** @type {number[]} */ rate) => [
    spread(rate),
    spread(ratios(rate, baseline), "×"),
  ];
  const columns = ["1 isolate", "8 isolates"].flatMap((it) => [`A second, ${it}`, "Against bare"]);
  return {
    verdicts: [],
    details: [
      table(
        ["Modelled load", ...columns],
        [
          [`Bare Worker's writes, ${CLIENTS} clients`, "", "", spread(baseline), ""],
          ...times(3, (row) => [names[row], ...cells(rates[row]), ...cells(rates[row + 3])]),
        ],
      ),
    ],
  };
}
