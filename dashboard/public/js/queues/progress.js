// How far a queue has come, and how fast it moves.

import { h } from "../page/dom.js";
import { count, duration } from "../page/format.js";

/** @import { Counts, TaskStatus } from "../types.js" */

/** @type {TaskStatus[]} */
export const FINISHED = ["completed", "failed", "cancelled"];
/** @type {TaskStatus[]} in the order that a task passes through them */
export const UNFINISHED = ["blocked", "delayed", "ready", "running"];
export const STATUSES = [...UNFINISHED, ...FINISHED];

const MINUTE_MS = 60_000;
const SHORTEST_MEASURE_MS = 4000;

/**
 * @param {Counts} counts
 * @param {TaskStatus[]} statuses
 */
export const total = (counts, statuses) => statuses.reduce((sum, one) => sum + counts[one], 0);

/** @param {Counts} counts */
export function progress(counts) {
  const shown = [...FINISHED, ...UNFINISHED.toReversed()].filter((status) => counts[status] > 0);
  const label = shown.map((status) => `${count(counts[status])} ${status}`).join(", ");
  const parts = shown.map((status) =>
    h("span", { "data-status": status, style: `flex-grow: ${counts[status]}` }),
  );
  return [
    h("span", {}, `${count(counts.completed)} of ${count(total(counts, STATUSES))} completed`),
    counts.failed > 0 && h("span", { class: "failures" }, `, ${count(counts.failed)} failed`),
    h("span", { class: "progress", role: "img", "aria-label": label, title: label }, parts),
  ];
}

/** The rate at which one queue's tasks have been completed over about the last minute. */
export class Rate {
  /** @type {{at: number, completed: number, gained: number}[]} */
  #samples = [];

  /**
   * Takes in the counts as just read, and words the rate.
   * @param {Counts} counts
   */
  measure(counts) {
    const at = performance.now();
    const { completed } = counts;
    const last = this.#samples.at(-1) ?? { completed, gained: 0 };
    // A purge lowers the count, and undoes no work.
    const gained = last.gained + Math.max(0, completed - last.completed);
    this.#samples.push({ at, completed, gained });
    while (this.#samples.length > 1 && this.#samples[1].at <= at - MINUTE_MS) this.#samples.shift();

    const left = total(counts, UNFINISHED);
    const [first] = this.#samples;
    if (left === 0) return ["finished"];
    if (at - first.at < SHORTEST_MEASURE_MS) return ["measuring…"];
    const perMinute = (MINUTE_MS * (gained - first.gained)) / (at - first.at);
    const estimate = perMinute > 0 && `about ${duration((MINUTE_MS * left) / perMinute)} left`;
    return [
      `${count(Number(perMinute.toPrecision(2)))} a minute`,
      estimate && h("div", { class: "muted" }, estimate),
    ];
  }
}
