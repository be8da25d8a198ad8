// What is shown of one task, in its queue's table and on its own page.

import { h } from "../page/dom.js";
import { badge, fact, instant, userText } from "../page/format.js";
import { linkToLease, linkToQueue } from "../page/route.js";
import { waitWords } from "./waits.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Previews } from "../page/previews.js" */
/** @import { Task } from "../types.js" */

const BLOCKERS_NAMED = 5;

/**
 * What a task is waiting for.
 * @param {string} queue
 * @param {Task} task
 * @returns {Child[]}
 */
export function taskWaits(queue, { waiting_for, blocked_by }) {
  const others = blocked_by
    .map(({ id, status }) => ({ reason: "task", lease: queue + id, status }))
    .filter(({ lease }) => lease !== waiting_for?.lease);
  const waits = waiting_for ? [waiting_for, ...others] : others;
  return [
    ...waits.slice(0, BLOCKERS_NAMED).map((wait) => h("div", {}, "waits ", waitWords(wait, queue))),
    // The server lists only the first few, so how many more there are is not known.
    waits.length > BLOCKERS_NAMED && "and others",
  ];
}

/**
 * @param {string} queue
 * @param {Task} task
 * @param {Previews} previews
 */
export function taskFacts(queue, task, previews) {
  const { payload, last_error } = task;
  const waits = taskWaits(queue, task).filter(Boolean);
  const needs = task.with.map((lease) =>
    h("div", {}, h("a", { href: linkToLease(lease) }, userText(lease))),
  );
  const time = (/** @type {string} */ label, /** @type {number | null} */ at) =>
    at !== null && fact(label, instant(at));
  return {
    first: [
      fact("Status", badge(task.status), ...waits),
      fact("Task of", h("a", { href: linkToQueue(queue) }, userText(queue))),
      fact("Attempts", `${task.attempt} of ${task.max_attempts}`),
      task.priority !== 0 && fact("Priority", String(task.priority)),
      needs.length > 0 && fact("Needs", ...needs),
      time("Added", task.added_at),
      time("Finished", task.finished_at),
    ],
    last: [
      payload !== "null" && fact("Payload", ...previews.of("payload", payload)),
      last_error && fact("Last error", ...previews.ofError("error", last_error)),
    ],
  };
}
