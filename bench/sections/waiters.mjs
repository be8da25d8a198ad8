// What waiting costs in D1 queries. Group commit is off, so that no query hides in another's batch.

import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../lib/load.mjs";
import { AFTERMATH_MS, queueUp } from "../lib/queue.mjs";
import { judge, spread } from "../lib/report.mjs";
import { cost } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */
/** @import { Fencepost } from "../lib/servers.mjs" */

const RELEASES = 5;

/**
 * The seconds between a parked waiter's queries, on average.
 * @param {Fencepost} server
 * @param {number} watchMs
 */
async function idleInterval(server, watchMs) {
  const queue = await queueUp(server, 1);
  await server.probe("/reset", {});
  /** @type {number[]} */
  const seenAt = [];
  for (const end = performance.now() + watchMs; performance.now() < end; await sleep(50)) {
    const { trips } = await cost(server);
    while (seenAt.length < trips) seenAt.push(performance.now());
  }
  await queue.passOn();
  if (seenAt.length < 2) return watchMs / 2000;
  return (Math.max(...seenAt) - seenAt[0]) / (seenAt.length - 1) / 1000;
}

/**
 * Every query from a release until shortly after the next waiter has the lease, for a few releases.
 * @param {Fencepost} server
 * @param {number} length
 */
async function queriesOfReleases(server, length) {
  const queue = await queueUp(server, length);
  const counts = [];
  while (counts.length < RELEASES) {
    await server.probe("/reset", {});
    await queue.passOn();
    await sleep(AFTERMATH_MS);
    counts.push((await cost(server)).trips);
  }
  queue.disband();
  return counts;
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const start = () => servers.fencepost({ probe: true, groupCommit: false });
  const few = await queriesOfReleases(await start(), 10);
  const many = await queriesOfReleases(await start(), 200);
  await servers.stopAll();
  const interval = await idleInterval(await start(), quick ? 10_000 : 15_000);
  return {
    verdicts: [
      judge("Time between an idle waiter's queries", [interval], "at least", 4, " s"),
      {
        measure: "Queries caused by one release among 200 waiters, its own included",
        figure: spread(many),
        target: `no more than among 10: ${spread(few)}`,
        met: median(many) <= median(few),
      },
    ],
    details: [],
  };
}
