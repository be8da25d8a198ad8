// Tasks a second, beside pg-boss on PostgreSQL.

import { draining, fencepostBacklog } from "../lib/backlog.mjs";
import { working } from "../lib/client-work.mjs";
import { column, interleave, ratios } from "../lib/load.mjs";
import { judge, spread, table } from "../lib/report.mjs";

/** @import { Round } from "../lib/load.mjs" */
/** @import { Findings, Run } from "../lib/report.mjs" */

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const [rounds, ms] = quick ? [3, 600] : [7, 1000];
  const singly = { workers: 32, atOnce: 1, stock: 6000, ms };
  const inFifties = { workers: 8, atOnce: 50, stock: 30_000, ms };
  const ours = async (/** @type {boolean} */ chained) =>
    fencepostBacklog([await servers.fencepost()], { chained });
  const trials = {
    "Fencepost, 32 workers, one request a task": draining(await ours(true), singly),
    "Fencepost, 32 workers, two requests a task": draining(await ours(false), singly),
    "pg-boss, 32 workers": draining(await servers.pgBoss(), singly),
    "Fencepost, 8 workers taking 50": draining(await ours(true), inFifties),
    "pg-boss, 8 workers taking 50": draining(await servers.pgBoss(), inFifties),
  };
  const own = working(await servers.fencepost(), singly);
  const all = await interleave([own, ...Object.values(trials)], rounds);
  const results = /** @type {Round[][]} */ (all.slice(1));
  const worked = all[0].map((round) => round.perSecond);
  const [chained, apart, boss, fifties, bossFifties] = results.map((it) => column(it, "perSecond"));
  /** @type {(load: string, rates: number[], theirs: number[], target?: number) => import("../lib/report.mjs").Verdict} */
  const against = (load, rates, theirs, target = 1) =>
    judge(`Tasks a second, ${load}, against pg-boss`, ratios(rates, theirs), "at least", target);
  return {
    verdicts: [
      against("the TypeScript client's `work`, 32 at once", worked, boss, 1.2),
      against("32 workers that finish and claim in one request", chained, boss),
      against("32 workers that finish and claim in two", apart, boss),
      against("8 workers taking 50 at a time", fifties, bossFifties, 0.4),
    ],
    details: [
      table(
        ["Load", "Tasks a second", "A worker's turn, p50, ms"],
        [
          ["Fencepost, `work` with 32 at once", spread(worked), ""],
          ...Object.keys(trials).map((name, index) => [
            name,
            spread(column(results[index], "perSecond")),
            spread(column(results[index], "p50")),
          ]),
        ],
      ),
    ],
  };
}
