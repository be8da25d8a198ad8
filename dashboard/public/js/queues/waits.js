// What keeps a task back, in words.

import { h } from "../page/dom.js";
import { instant, userText } from "../page/format.js";
import { linkToLease } from "../page/route.js";

/** @import { Child } from "../page/dom.js" */
/** @import { WaitingFor } from "../types.js" */

/** @type {Record<string, string>} the statuses of something awaited that only an admin can change */
const DEAD_ENDS = {
  failed: "has failed",
  cancelled: "was cancelled",
  purged: "was purged",
  completed: "is completed and must be reopened",
  moved: "has moved to another server",
};

/** @type {Record<string, string>} */
const TAKEN = { held: "holds", reserved: "has reserved", queued: "is in line for" };

/**
 * Whether waiting will not help.
 * @param {WaitingFor | null | undefined} wait
 */
export const isDeadEnd = (wait) => wait?.reason === "cycle" || (wait?.status ?? "") in DEAD_ENDS;

/**
 * The words that follow "waits".
 * @param {WaitingFor} wait
 * @param {string} queue whose own tasks go by their ids
 * @returns {Child[]}
 */
export function waitWords({ reason, lease, holder, status, until }, queue) {
  const isSibling = lease?.startsWith(queue) && lease !== queue && reason !== "lease";
  const name = lease
    ? h("a", { href: linkToLease(lease) }, userText(lease.slice(isSibling ? queue.length : 0)))
    : "a name that this key cannot see";
  const time = until ? [" until ", instant(until)] : [];
  const deadEnd = DEAD_ENDS[status ?? ""];
  if (deadEnd) return ["for ", name, `, which ${deadEnd}`];
  switch (reason) {
    case "lease": {
      const verb = TAKEN[status ?? ""] ?? "has taken";
      return ["for ", name, ", which ", holder ? userText(holder) : "another", ` ${verb}`];
    }
    case "task":
      return ["for ", name, `, which is ${status ?? "unfinished"}`];
    case "completion":
      return ["for ", name, " to be completed"];
    case "cycle":
      return ["for ", name, ", which waits for it in turn"];
    case "paused":
      return ["for the queue to be resumed"];
    case "concurrency":
      return ["for a running task to end, as the queue is at its limit"];
    case "rate":
      return ["for the queue's rate limit", ...time];
    default:
      return until ? ["until ", instant(until)] : ["for its delay"];
  }
}
