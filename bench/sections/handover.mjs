// From sending a release to the next waiter's answer, beside etcd's lock.

import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "../lib/connection.mjs";
import { etcdSession } from "../lib/etcd.mjs";
import { interleave, median, quantile, ratios, timed } from "../lib/load.mjs";
import { judge, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */
/** @typedef {{lock(name: string): Promise<any>, unlock(held: any): Promise<unknown>}} Locker */

// Long enough for the waiter to queue and park. One that has not only makes its sample longer.
const PARK_MS = 15;

/**
 * @param {Connection} connection
 * @param {object} terms
 * @returns {Locker}
 */
const fencepostLocker = (connection, terms) => ({
  lock: (name) => acquire(connection, name, terms),
  unlock: (grant) => connection.call("/v1/release", grant),
});

/**
 * Both kinds of sample start from the same rest, because a server that has just slept answers slower.
 * @param {Locker} locker
 */
async function uncontended(locker) {
  const name = freshName("lock");
  await locker.unlock(await locker.lock(name));
  await sleep(PARK_MS);
  let held;
  const ms = await timed(async () => {
    held = await locker.lock(name);
  });
  await locker.unlock(held);
  return ms;
}

/**
 * @param {Locker} holder
 * @param {Locker} waiter
 */
async function handOver(holder, waiter) {
  const name = freshName("lock");
  const held = await holder.lock(name);
  const waiting = waiter.lock(name);
  await sleep(PARK_MS);
  let released;
  const ms = await timed(() => {
    released = holder.unlock(held);
    return waiting;
  });
  await released;
  await waiter.unlock(await waiting);
  return ms;
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const fencepost = await servers.fencepost();
  const etcd = await servers.etcd();
  const holder = fencepostLocker(new Connection(fencepost), { holder: "first" });
  const waiter = fencepostLocker(new Connection(fencepost), { holder: "next", wait_ms: 30_000 });
  const etcdHolder = await etcdSession(new Connection(etcd));
  const etcdWaiter = await etcdSession(new Connection(etcd));
  const samplers = {
    "Fencepost, uncontended acquire": () => uncontended(holder),
    "Fencepost, release to the waiter's answer": () => handOver(holder, waiter),
    "etcd, uncontended lock": () => uncontended(etcdHolder),
    "etcd, unlock to the waiter's answer": () => handOver(etcdHolder, etcdWaiter),
  };
  const [rounds, samples] = quick ? [3, 15] : [5, 40];
  const results = await interleave(
    Object.values(samplers).map((sample) => async () => {
      const latencies = [];
      while (latencies.length < samples) latencies.push(await sample());
      return latencies;
    }),
    rounds,
  );

  const medians = results.map((rounds) => rounds.map(median));
  const rows = Object.keys(samplers).map((name, index) => [
    name,
    spread(medians[index]),
    spread([quantile(results[index].flat(), 0.99)]),
  ]);
  const measure = "Release to the next waiter's answer, p50, against an uncontended acquire";
  return {
    verdicts: [judge(measure, ratios(medians[1], medians[0]), "at most", 4)],
    details: [table(["Step", "p50, ms", "p99 of all rounds, ms"], rows)],
  };
}
