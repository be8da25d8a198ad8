// How far a queue has come.

import { h } from "../page/dom.js";
import { count } from "../page/format.js";

/** @import { Counts, TaskStatus } from "../types.js" */

/** @type {TaskStatus[]} */
export const FINISHED = ["completed", "failed", "cancelled"];
/** @type {TaskStatus[]} in the order that a task passes through them */
export const UNFINISHED = ["blocked", "delayed", "ready", "running"];
export const STATUSES = [...UNFINISHED, ...FINISHED];

const IN_THE_BAR = [...FINISHED, ...UNFINISHED.toReversed()];

/**
 * @param {Counts} counts
 * @param {TaskStatus[]} statuses
 */
export const total = (counts, statuses) => statuses.reduce((sum, one) => sum + counts[one], 0);

/** @param {Counts} counts */
export function progress(counts) {
  const shown = IN_THE_BAR.filter((status) => counts[status] > 0);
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

/** What the colours of the bars mean. */
export function legend() {
  const entries = IN_THE_BAR.map((status) =>
    h("li", {}, h("span", { class: "progress" }, h("span", { "data-status": status })), status),
  );
  return h("ul", { class: "legend", "aria-hidden": true }, entries);
}
