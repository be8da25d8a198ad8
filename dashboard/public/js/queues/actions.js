// What an admin can do to tasks. A request names each task with the token of its latest grant, so
// confirming late touches neither a task that came later nor another worker's run of one.

import { confirmAction } from "../page/dialog.js";
import { button } from "../page/dom.js";
import { count, userText } from "../page/format.js";
import { messageOf } from "../server/api.js";
import { FINISHED, total, UNFINISHED } from "./progress.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Api } from "../server/api.js" */
/** @import { Queue, Task, TaskPage, TaskStatus } from "../types.js" */

/** @typedef {{verb: string, done: string, statuses: TaskStatus[], effect: string}} Action */
/** @typedef {{queue: string, ids?: string[], tokens?: number[], finished_by?: number}} Change */

/** With the longest ids, this many still fit in one request. */
const TASKS_A_REQUEST = 500;

/** @type {Action[]} */
const ACTIONS = [
  {
    verb: "Retry",
    done: "Retried",
    statuses: ["failed", "cancelled"],
    effect: "A retried task goes back on the queue.",
  },
  {
    verb: "Cancel",
    done: "Cancelled",
    statuses: UNFINISHED,
    effect: "A cancelled task is not handed out, and a worker that runs it has its writes refused.",
  },
  {
    verb: "Purge",
    done: "Purged",
    statuses: FINISHED,
    effect: "A purged task is deleted with its stored state. This cannot be undone.",
  },
];

/** @param {number} number */
const tasks = (number) => `${count(number)} ${number === 1 ? "task" : "tasks"}`;

/**
 * @param {Action} action
 * @param {string} queue
 * @param {Task[]} seen
 * @returns {Change}
 */
const changeOf = ({ verb }, queue, seen) => ({
  queue,
  ids: seen.map(({ id }) => id),
  tokens: seen.map(({ token }) => token ?? 0),
  ...(verb === "Purge" && { finished_by: Math.max(...seen.map((task) => task.finished_at ?? 0)) }),
});

/**
 * Lists as many tasks of each status as were counted. Finished ones come in the order of finishing.
 * @param {Api} api
 * @param {Action} action
 * @param {Queue} queue
 * @param {AbortSignal} signal
 */
async function listChanges(api, action, { queue, counts }, signal) {
  const changes = [];
  for (const status of action.statuses) {
    for (let left = counts[status], after = ""; left > 0; ) {
      const limit = Math.min(left, TASKS_A_REQUEST);
      /** @type {TaskPage} */
      const page = await api.get("/v1/tasks", { queue, status, limit, after }, signal);
      if (page.tasks.length > 0) changes.push(changeOf(action, queue, page.tasks));
      left = page.next ? left - page.tasks.length : 0;
      after = page.next ?? "";
    }
  }
  return changes;
}

/**
 * Sends each request for as long as the server has more to do, and says what came of them.
 * @param {Api} api
 * @param {Action} action
 * @param {Change[]} changes
 */
async function carryOut(api, { verb, done }, changes) {
  let changed = 0;
  let kept = 0;
  try {
    for (const change of changes) {
      let answer;
      do {
        answer = await api.post(`/v1/tasks/${verb.toLowerCase()}`, change);
        changed += answer.changed;
      } while (answer.more);
      kept += answer.kept ?? 0;
    }
  } catch (error) {
    if (changed === 0) throw error;
    throw new Error(`${done} ${tasks(changed)}, and then a request failed. ${messageOf(error)}`);
  }
  const movedOn = changes.reduce((sum, { ids = [] }) => sum + ids.length, 0) - changed - kept;
  const remarks = [
    movedOn > 0 && ` ${tasks(movedOn)} had moved on since you asked.`,
    kept > 0 && ` Kept ${tasks(kept)} that an unfinished task needs or a live grant covers.`,
  ].filter(Boolean);
  if (changed === 0) throw new Error(`Nothing was changed.${remarks.join("")}`);
  return [`${done} ${tasks(changed)}.`, ...remarks];
}

/**
 * @param {Api} api
 * @param {Action} action
 * @param {Child[]} subject the tasks, in words
 * @param {(signal: AbortSignal) => Promise<Change[]>} plan called as the dialog opens
 */
function ask(api, action, subject, plan) {
  const closed = new AbortController();
  const changes = plan(closed.signal);
  // A failure is shown if the action is confirmed.
  changes.catch(() => {});
  const dialog = confirmAction({
    verb: `${action.verb} tasks`,
    dismissal: "Leave them",
    title: `${action.verb} these tasks?`,
    words: [...subject, ". ", action.effect],
    async run() {
      const listed = await changes.catch((error) => {
        throw new Error(`Nothing was changed. Close this and ask again. ${messageOf(error)}`);
      });
      return carryOut(api, action, listed);
    },
  });
  dialog.addEventListener("close", () => closed.abort());
}

/**
 * @param {Api} api
 * @param {string} queue
 * @param {Task} task
 */
export function taskActions(api, queue, task) {
  const subject = [`The ${task.status} task `, userText(task.id), " of ", userText(queue)];
  return ACTIONS.filter(({ statuses }) => statuses.includes(task.status)).map((action) => {
    const onclick = () => ask(api, action, subject, async () => [changeOf(action, queue, [task])]);
    const label = `${action.verb} ${task.id}`;
    return button(`${action.verb}…`, onclick, { "aria-label": label, "data-key": action.verb });
  });
}

/**
 * @param {Api} api
 * @param {Action} action narrowed to the statuses that it is to take
 * @param {Queue} queue
 */
function askForMany(api, action, queue) {
  const name = userText(queue.queue);
  const number = total(queue.counts, action.statuses);
  if (action.statuses.length === UNFINISHED.length) {
    // Tasks move between these statuses and add others, so only the server can catch them all.
    const subject = [
      "Every unfinished task of ",
      name,
      `: ${count(number)} now, and any added meanwhile`,
    ];
    ask(api, action, subject, async () => [{ queue: queue.queue }]);
  } else {
    const present = action.statuses.filter((status) => queue.counts[status] > 0);
    const kinds = present.map((status) => `${count(queue.counts[status])} ${status}`);
    const subject = [
      `${tasks(number)} of `,
      name,
      ` (${kinds.join(", ")}), and none that comes later`,
    ];
    ask(api, action, subject, (signal) => listChanges(api, action, queue, signal));
  }
}

/**
 * @param {Api} api
 * @param {Queue} queue
 * @param {string} shown the status that the list is narrowed to, if any
 */
export function queueActions(api, queue, shown) {
  return ACTIONS.map((action) => {
    const statuses = action.statuses.filter((status) => !shown || status === shown);
    const number = total(queue.counts, statuses);
    const onclick = () => askForMany(api, { ...action, statuses }, queue);
    const label = `${action.verb} ${count(number)}…`;
    return number > 0 && button(label, onclick, { "data-key": action.verb });
  });
}
