// From sending a release to the next waiter's answer, beside etcd's lock.

import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "../lib/connection.mjs";
import { etcdSession } from "../lib/etcd.mjs";
import { interleave, median, quantile, ratios, times } from "../lib/load.mjs";
import { judge, number, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */
/** @typedef {{lock(name: string): Promise<any>, unlock(held: any): Promise<unknown>}} Locker */

// Long enough for every waiter to park. etcd takes up to 100 ms to bring a new watch up to date.
const PARK_MS = 300;

/**
 * @param {{url: string, key: string}} server
 * @param {object} terms
 * @returns {Locker}
 */
function fencepostLocker(server, terms) {
  const connection = new Connection(server);
  return {
    lock: (name) => acquire(connection, name, terms),
    unlock: (grant) => connection.call("/v1/release", grant),
  };
}

/**
 * @param {Locker} locker
 * @param {number} samples
 */
async function uncontended(locker, samples) {
  const latencies = [];
  while (latencies.length < samples) {
    const start = performance.now();
    const held = await locker.lock(freshName("lock"));
    latencies.push(performance.now() - start);
    await locker.unlock(held);
  }
  return latencies;
}

/**
 * Parks each waiter on a lock of its own, then hands the locks over one at a time.
 * @param {Locker} holder
 * @param {Locker[]} waiters
 */
async function handOvers(holder, waiters) {
  const locks = [];
  for (const waiter of waiters) {
    const name = freshName("lock");
    locks.push({ held: await holder.lock(name), waiting: waiter.lock(name), waiter });
  }
  await sleep(PARK_MS);
  const latencies = [];
  for (const { held, waiting, waiter } of locks) {
    const start = performance.now();
    const released = holder.unlock(held);
    const granted = await waiting;
    latencies.push(performance.now() - start);
    await released;
    await waiter.unlock(granted);
  }
  return latencies;
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const [rounds, samples] = quick ? [3, 15] : [9, 40];
  const fencepost = await servers.fencepost();
  const etcd = await servers.etcd();
  const holder = fencepostLocker(fencepost, { holder: "first" });
  const waiters = times(samples, () => fencepostLocker(fencepost, { wait_ms: 30_000 }));
  const [etcdHolder, ...etcdWaiters] = await Promise.all(
    times(samples + 1, () => etcdSession(new Connection(etcd))),
  );
  const trials = {
    "Fencepost, uncontended acquire": () => uncontended(holder, samples),
    "Fencepost, release to the waiter's answer": () => handOvers(holder, waiters),
    "etcd, uncontended lock": () => uncontended(etcdHolder, samples),
    "etcd, unlock to the waiter's answer": () => handOvers(etcdHolder, etcdWaiters),
  };
  const results = await interleave(Object.values(trials), rounds);

  const medians = results.map((rounds) => rounds.map(median));
  const rows = Object.keys(trials).map((name, index) => [
    name,
    spread(medians[index]),
    number(quantile(results[index].flat(), 0.99)),
  ]);
  const [acquired, handed, etcdAcquired, etcdHanded] = medians;
  return {
    verdicts: [
      judge(
        "An uncontended acquire, p50, against etcd's lock",
        ratios(acquired, etcdAcquired),
        "at most",
        2,
      ),
      judge(
        "Release to the next waiter's answer, p50, against etcd",
        ratios(handed, etcdHanded),
        "at most",
        4,
      ),
    ],
    details: [table(["Step", "p50, ms", "p99 of all rounds, ms"], rows)],
  };
}
