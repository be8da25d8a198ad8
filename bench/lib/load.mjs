// Closed-loop load, and the statistics of its rounds.

/**
 * One client's next request. Resolves to the operations that succeeded: 0 if it was refused.
 * @typedef {() => Promise<number>} Client
 */

/**
 * @typedef {object} Round
 * @property {number} perSecond successful operations
 * @property {number} p50 of successful requests, in ms
 * @property {number} p99
 * @property {number} failed requests
 * @property {number} generatorLoad the share of one core that this process used
 */

/**
 * @param {number[]} numbers
 * @param {number} share
 */
export function quantile(numbers, share) {
  const sorted = Float64Array.from(numbers).sort();
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)];
}

/** @param {number[]} numbers */
export const median = (numbers) => quantile(numbers, 0.5);

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * Each round's figure against the same round's baseline, so that drift cancels out.
 * @param {number[]} figures
 * @param {number[]} baselines
 */
export const ratios = (figures, baselines) => figures.map((figure, i) => figure / baselines[i]);

/**
 * @template T
 * @param {number} length
 * @param {(index: number) => T} make
 */
export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/**
 * A value of 256 bytes that differs from the one before, so that no store can skip writing it.
 * @param {number} serial
 */
export const valueNumber = (serial) => String(serial).padEnd(256, ".");

/**
 * Has every client send its next request as soon as its last is answered.
 * @param {Client[]} clients
 * @param {number} ms
 * @returns {Promise<Round>}
 */
export async function drive(clients, ms) {
  /** @type {number[]} */
  const latencies = [];
  let succeeded = 0;
  let failed = 0;
  const cpuBefore = process.cpuUsage();
  const start = performance.now();
  await Promise.all(
    clients.map(async (next) => {
      for (let sent = performance.now(); sent < start + ms; sent = performance.now()) {
        const operations = await next();
        if (operations > 0) latencies.push(performance.now() - sent);
        else failed += 1;
        succeeded += operations;
      }
    }),
  );
  const elapsed = performance.now() - start;
  const { user, system } = process.cpuUsage(cpuBefore);
  if (succeeded === 0) throw new Error(`All ${failed} requests of a round were refused.`);
  return {
    perSecond: (1000 * succeeded) / elapsed,
    p50: median(latencies),
    p99: quantile(latencies, 0.99),
    failed,
    generatorLoad: (user + system) / 1000 / elapsed,
  };
}

/**
 * Runs every trial once to warm up, and then once a round, starting each round one trial further on.
 * @template T
 * @param {(() => Promise<T>)[]} trials
 * @param {number} rounds
 * @returns {Promise<T[][]>} by trial, then by round
 */
export async function interleave(trials, rounds) {
  /** @type {T[][]} */
  const results = trials.map(() => []);
  for (const trial of trials) await trial();
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < trials.length; turn++) {
      const index = (round + turn) % trials.length;
      results[index].push(await trials[index]());
    }
  }
  return results;
}

/**
 * @param {Round[]} rounds
 * @param {keyof Round} name
 */
export const column = (rounds, name) => rounds.map((round) => round[name]);
