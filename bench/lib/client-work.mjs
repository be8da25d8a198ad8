// The TypeScript client's own `work`, as a program would run it, on a queue that is kept full.

import { Client } from "../../clients/typescript/dist/index.js";
import { times, valueNumber } from "./load.mjs";
import { freshName } from "./servers.mjs";

/**
 * A trial that tops the queue up to `stock` tasks, which is not timed, and then works on it.
 * @param {{url: string, key: string}} server
 * @param {{workers: number, stock: number, ms: number}} load
 * @returns {() => Promise<{perSecond: number}>}
 */
export function working({ url, key }, { workers, stock, ms }) {
  const client = new Client({ url, key });
  const queue = `${freshName("queue")}/`;
  let [serial, left] = [0, 0];
  return async () => {
    for (; left < stock; left += 1000) {
      const tasks = times(1000, () => ({ id: `${++serial}`, payload: { number: serial } }));
      await client.enqueue(queue, tasks);
    }
    const start = performance.now();
    const options = { concurrency: workers, signal: AbortSignal.timeout(ms) };
    const { completed } = await client.work(queue, () => valueNumber(++serial), options);
    left -= completed;
    if (left <= workers) throw new Error("The queue ran dry. Raise its stock.");
    return { perSecond: (1000 * completed) / (performance.now() - start) };
  };
}
