// A queue that is kept full, and workers that claim its tasks and complete each with 256 bytes.

import { randomUUID } from "node:crypto";
import { Connection } from "./connection.mjs";
import { drive, times, valueNumber } from "./load.mjs";
import { freshName, HOUR_MS } from "./servers.mjs";

/** @import { Client, Round } from "./load.mjs" */

/**
 * @typedef {object} Backlog
 * @property {(count: number) => Promise<void>} add up to 1,000 tasks
 * @property {() => Promise<unknown>} [settle] called once tasks have been added
 * @property {(atOnce: number) => Client} worker each call gives the tasks that it completed
 */

/**
 * @param {{url: string, key: string}[]} servers the workers take turns among these ways in
 * @param {{chained: boolean}} how whether one request finishes tasks and claims the next
 * @returns {Backlog}
 */
export function fencepostBacklog(servers, { chained }) {
  const queue = `${freshName("queue")}/`;
  const adder = new Connection(servers[0]);
  let [serial, workers] = [0, 0];
  /** @param {{lease: string, token: number, secret: string}} grant */
  const completion = ({ lease, token, secret }) => ({
    lease,
    token,
    secret,
    set: { result: valueNumber(++serial) },
    then: "complete",
  });
  return {
    async add(count) {
      const tasks = times(count, () => ({ id: `${++serial}`, payload: { number: serial } }));
      await adder.call("/v1/tasks", { queue, tasks });
    },
    worker(atOnce) {
      const connection = new Connection(servers[workers++ % servers.length]);
      const terms = { queue, holder: `worker-${workers}`, ttl_ms: HOUR_MS };
      const claim = () => ({
        ...terms,
        secret: randomUUID(),
        ...(atOnce > 1 && { limit: atOnce }),
      });
      if (!chained) {
        return async () => {
          const grant = await connection.call("/v1/claim", claim());
          return (await connection.call("/v1/write", completion(grant))).replayed ? 0 : 1;
        };
      }
      /** @type {any[]} */
      let grants = [];
      return async () => {
        const writes = grants.map((grant) => ({ op: "write", ...completion(grant) }));
        const ops = [...writes, { op: "claim", ...claim() }];
        /** @type {{results: {status: number, body: any}[]}} */
        const { results } = await connection.call("/v1/batch", { ops });
        const refused = results.find(({ status }) => status !== 200);
        if (refused) throw new Error(`A worker was refused: ${JSON.stringify(refused)}`);
        const { body } = results[writes.length];
        grants = body.grants ?? [body];
        return writes.length;
      };
    },
  };
}

/**
 * A trial that tops a queue up to `stock` tasks, which is not timed, and then plays a round on it.
 * A round that leaves no more than the workers can hold is played again with twice the stock.
 * @template T
 * @param {Pick<Backlog, "add" | "settle">} backlog
 * @param {{stock: number, held: number}} load
 * @param {(count: (completed: number) => number) => Promise<T>} play it passes what it completes through `count`
 * @returns {() => Promise<T>}
 */
export function stocked(backlog, { stock, held }, play) {
  let left = 0;
  const count = (/** @type {number} */ completed) => {
    left -= completed;
    return completed;
  };
  return async () => {
    for (; ; stock *= 2) {
      for (; left < stock; left += 1000) await backlog.add(1000);
      await backlog.settle?.();
      const round = await play(count);
      if (left > held) return round;
    }
  };
}

/**
 * A trial of a backlog's own workers.
 * @param {Backlog} backlog
 * @param {{workers: number, atOnce: number, stock: number, ms: number}} load
 * @returns {() => Promise<Round>}
 */
export function draining(backlog, { workers, atOnce, stock, ms }) {
  const clients = times(workers, () => backlog.worker(atOnce));
  return stocked(backlog, { stock, held: workers * atOnce }, (count) => {
    const counted = clients.map((next) => async () => count(await next()));
    return drive(counted, ms);
  });
}
