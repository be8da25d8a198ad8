// A lease with waiters, which is handed down the queue.

import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "./connection.mjs";
import { acquire, freshName } from "./servers.mjs";

/** Long enough for what a request has set off to be over. */
export const AFTERMATH_MS = 150;
const JOINING_AT_ONCE = 50;

/**
 * Holds a lease and queues waiters for it. Each waits for one call of a minute.
 * @param {{url: string, key: string}} server
 * @param {number} length
 */
export async function queueUp(server, length) {
  const connection = new Connection(server);
  let grant = await acquire(connection, freshName("queue"));
  const { lease } = grant;
  /** @type {Connection[]} */
  const waiters = [];
  let next = Promise.withResolvers();
  while (waiters.length < length) {
    const waiter = new Connection(server);
    acquire(waiter, lease, { holder: `waiter-${waiters.push(waiter)}`, wait_ms: 60_000 }).then(
      (granted) => next.resolve(granted),
      (error) => next.reject(error),
    );
    if (waiters.length % JOINING_AT_ONCE > 0 && waiters.length < length) continue;
    while ((await connection.call(`/v1/lease?lease=${lease}`)).waiters < waiters.length) {
      await Promise.race([sleep(20), next.promise]);
    }
  }
  await sleep(AFTERMATH_MS);
  return {
    /** Releases, and returns once the next waiter holds the lease. */
    async passOn() {
      next = Promise.withResolvers();
      await connection.call("/v1/release", grant);
      grant = await next.promise;
    },
    disband() {
      for (const waiter of waiters) waiter.close();
    },
  };
}
