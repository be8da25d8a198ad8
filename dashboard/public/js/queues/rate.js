import { count, duration } from "../page/format.js";

/** @import { Counts } from "../types.js" */

const MINUTE_MS = 60_000;
const SHORTEST_MEASURE_MS = 4000;

/** The rate at which a queue's tasks have been completed over about the last minute of work. */
export class Rate {
  /** @type {{at: number, completed: number, gained: number}[]} */
  #samples = [];

  /**
   * Takes in the counts as just read, and words the rate.
   * @param {Counts} counts
   */
  measure({ completed, ready, running, blocked, delayed }) {
    const at = performance.now();
    const last = this.#samples.at(-1) ?? { completed, gained: 0 };
    // A purge lowers the count, and undoes no work.
    const gained = last.gained + Math.max(0, completed - last.completed);
    this.#samples.push({ at, completed, gained });
    while (this.#samples.length > 1 && this.#samples[1].at <= at - MINUTE_MS) this.#samples.shift();

    const [first] = this.#samples;
    if (at - first.at < SHORTEST_MEASURE_MS) return "Measuring the rate…";
    if (gained === first.gained) return `None completed in the last ${duration(at - first.at)}`;
    const perMinute = (MINUTE_MS * (gained - first.gained)) / (at - first.at);
    const rate = `${count(Number(perMinute.toPrecision(2)))} a minute`;
    // When a blocked or delayed task will start does not follow from the rate.
    if (blocked + delayed > 0) return rate;
    return `${rate}, about ${duration((MINUTE_MS * (ready + running)) / perMinute)} left`;
  }
}
