// Whether a queue is moving, and if not, why not.

import { databaseTime } from "../live/clock.js";
import { ROWS_A_QUEUE_REQUEST, ROWS_A_WAIT } from "../live/pace.js";
import { h } from "../page/dom.js";
import { count, duration, userText } from "../page/format.js";
import { linkToLease } from "../page/route.js";
import { STATUSES, total, UNFINISHED } from "./progress.js";
import { isDeadEnd, waitWords } from "./waits.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Api } from "../server/api.js" */
/** @import { Queue, TaskPage, WaitingFor } from "../types.js" */

/**
 * @typedef {object} Standing
 * @property {"working" | "waiting" | "paused" | "stuck" | "finished" | "empty"} state
 * @property {Child[]} words
 */

/** How long ready tasks may go unclaimed before a queue counts as having no worker. */
const UNCLAIMED_MS = 10_000;
const BLOCKED_SAMPLE = 10;
/** How many ready tasks the server looks at, to say why none can start. */
const READY_SAMPLE = 8;

/**
 * The server says why no task can start. While some can, others may be blocked for good.
 * @param {Queue} queue
 */
const mayHideDeadEnd = ({ counts, waiting_for }) =>
  counts.blocked > 0 && counts.failed + counts.cancelled > 0 && !isDeadEnd(waiting_for);

/** @param {Queue} queue */
export const rowsOfStanding = (queue) =>
  ROWS_A_WAIT * (1 + Math.min(queue.counts.ready, READY_SAMPLE)) +
  (mayHideDeadEnd(queue) ? ROWS_A_QUEUE_REQUEST + ROWS_A_WAIT * BLOCKED_SAMPLE : 0);

/**
 * @param {Api} api
 * @param {Queue} queue
 * @param {AbortSignal} signal
 * @returns {Promise<Standing>}
 */
export async function readStanding(api, queue, signal) {
  if (!mayHideDeadEnd(queue)) return standingOf(queue, queue.waiting_for);
  const query = { queue: queue.queue, status: "blocked", limit: BLOCKED_SAMPLE };
  /** @type {TaskPage} */
  const { tasks } = await api.get("/v1/tasks", query, signal);
  return standingOf(queue, tasks.map((task) => task.waiting_for).find(isDeadEnd));
}

/**
 * @param {Queue} queue
 * @param {WaitingFor | null | undefined} worst the wait that is least likely to end
 * @returns {Standing}
 */
function standingOf(queue, worst) {
  const { queue: name, counts, paused, waiting_for: wait } = queue;
  if (paused) return { state: "paused", words: ["No task starts until an admin resumes it."] };
  if (total(counts, STATUSES) === 0) return { state: "empty", words: [] };
  if (total(counts, UNFINISHED) === 0) return { state: "finished", words: [] };
  if (wait?.reason === "lease" && wait.lease && name.startsWith(wait.lease) && !wait.status) {
    const link = h("a", { href: linkToLease(wait.lease) }, userText(wait.lease));
    const holder = userText(wait.holder ?? "another");
    return {
      state: "paused",
      words: ["No task starts until ", holder, " is done with ", link, "."],
    };
  }
  if (worst && isDeadEnd(worst)) {
    const words = ["It cannot finish: a task waits ", ...waitWords(worst, name), "."];
    return { state: "stuck", words };
  }
  const running = counts.running > 0 && `${count(counts.running)} running. `;
  if (!wait) return running ? { state: "working", words: [running] } : unattended(queue);
  const words = [running, "The next task waits ", ...waitWords(wait, name), "."];
  if (running || wait.reason === "rate") return { state: "working", words };
  // Time ends a delay, and a task that is under way elsewhere ends by itself.
  const isPassing = wait.until || ["running", "ready", "delayed"].includes(wait.status ?? "");
  return { state: isPassing ? "waiting" : "stuck", words };
}

/**
 * A queue in which nothing runs, and nothing keeps a task back.
 * @param {Queue} queue
 * @returns {Standing}
 */
function unattended({ last_claim_at, oldest_ready_ms }) {
  const quietMs = databaseTime() - (last_claim_at ?? Number.NEGATIVE_INFINITY);
  if (quietMs < UNCLAIMED_MS) return { state: "working", words: ["Between tasks."] };
  const readyMs = oldest_ready_ms ?? 0;
  const since = last_claim_at === null ? "yet" : `for ${duration(quietMs)}`;
  return {
    state: readyMs < UNCLAIMED_MS ? "waiting" : "stuck",
    words: [`No worker has claimed a task ${since}.`],
  };
}
