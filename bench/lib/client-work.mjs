// The TypeScript client's own `work`, as a program would run it, on a queue that is kept full.

import { Client } from "../../clients/typescript/dist/index.js";
import { stocked } from "./backlog.mjs";
import { times, valueNumber } from "./load.mjs";
import { freshName } from "./servers.mjs";

/**
 * @param {{url: string, key: string}} server
 * @param {{workers: number, stock: number, ms: number}} load
 * @returns {() => Promise<{perSecond: number}>}
 */
export function working({ url, key }, { workers, stock, ms }) {
  const client = new Client({ url, key });
  const queue = `${freshName("queue")}/`;
  let serial = 0;
  const task = () => ({ id: `${++serial}`, payload: { number: serial } });
  const add = async (/** @type {number} */ count) => {
    await client.enqueue(queue, times(count, task));
  };
  return stocked({ add }, { stock, held: workers }, async (count) => {
    const start = performance.now();
    const options = { concurrency: workers, signal: AbortSignal.timeout(ms) };
    const { completed } = await client.work(queue, () => valueNumber(++serial), options);
    return { perSecond: (1000 * count(completed)) / (performance.now() - start) };
  });
}
