// What an admin can do to tasks: to one, or to all of a queue's that have some status.

import { confirmAction } from "../page/dialog.js";
import { button } from "../page/dom.js";
import { count, userText } from "../page/format.js";
import { messageOf } from "../server/api.js";
import { FINISHED, total, UNFINISHED } from "./progress.js";

/** @import { Api } from "../server/api.js" */
/** @import { Child } from "../page/dom.js" */
/** @import { Queue, Task, TaskStatus } from "../types.js" */

/** @type {{verb: string, done: string, statuses: TaskStatus[], effect: string}[]} */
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
 * @param {Api} api
 * @param {(typeof ACTIONS)[number]} action
 * @param {Child[]} subject the tasks, in words
 * @param {object[]} requests each is repeated for as long as the server has more to do
 */
function ask(api, { verb, done, effect }, subject, requests) {
  confirmAction({
    verb: `${verb} tasks`,
    dismissal: "Leave them",
    title: `${verb} these tasks?`,
    words: [...subject, ". ", effect],
    async run() {
      let changed = 0;
      try {
        for (const request of requests) {
          for (let more = true; more; ) {
            const answer = await api.post(`/v1/tasks/${verb.toLowerCase()}`, request);
            changed += answer.changed;
            more = answer.more;
          }
        }
      } catch (error) {
        if (changed === 0) throw error;
        throw new Error(
          `${done} ${tasks(changed)}, and then a request failed. ${messageOf(error)}`,
        );
      }
      if (changed === 0) throw new Error("Nothing was changed: no such task is left.");
      return [`${done} ${tasks(changed)}.`];
    },
  });
}

/**
 * @param {Api} api
 * @param {string} queue
 * @param {Task} task
 */
export function taskActions(api, queue, { id, status }) {
  const subject = ["The task ", userText(id), " of ", userText(queue)];
  return ACTIONS.filter(({ statuses }) => statuses.includes(status)).map((action) =>
    button(`${action.verb}…`, () => ask(api, action, subject, [{ queue, ids: [id] }]), {
      "aria-label": `${action.verb} ${id}`,
    }),
  );
}

/**
 * @param {Api} api
 * @param {Queue} queue
 * @param {string} shown the status that the list is narrowed to, if any
 */
export function queueActions(api, { queue, counts }, shown) {
  return ACTIONS.map((action) => {
    const statuses = action.statuses.filter((status) => !shown || status === shown);
    const number = total(counts, statuses);
    const kinds = new Intl.ListFormat("en", { type: "disjunction" }).format(statuses);
    const subject = ["Every task of ", userText(queue), ` that is ${kinds}, now ${count(number)}`];
    const requests = statuses.map((status) => ({ queue, status }));
    const label = `${action.verb} ${count(number)}…`;
    const onclick = () => ask(api, action, subject, requests);
    return number > 0 && button(label, onclick, { "data-key": action.verb });
  });
}
