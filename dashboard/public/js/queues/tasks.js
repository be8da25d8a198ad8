import { changesGrantsUnder } from "../history/grants.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_REQUEST, ROWS_AN_ITEM } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { badge, clipped, instant, note, userText } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { Previews } from "../page/previews.js";
import { currentRoute, linkTo, linkToLease } from "../page/route.js";
import { taskActions } from "./actions.js";

/** @import { Api } from "../server/api.js" */
/** @import { Task } from "../types.js" */

const PAGE = 25;
const PREVIEW = 160;
const BLOCKERS_NAMED = 5;

/**
 * What a task is waiting for, or who runs it.
 * @param {Task} task
 */
function standing({ status, holder, ready_at, blocked_by }) {
  if (status === "running" && holder) return [clipped(holder)];
  if (status === "delayed" && ready_at) return [h("div", {}, "until ", instant(ready_at))];
  if (status !== "blocked") return [];
  const blockers = blocked_by.slice(0, BLOCKERS_NAMED).map(({ id, status }) => {
    const link = h("a", { href: linkTo({ task: id, task_status: "" }) }, userText(id));
    return h("div", {}, "by ", link, ` (${status})`);
  });
  // The server lists only the first few, so how many more there are is not known.
  return [...blockers, blocked_by.length > blockers.length && "and others"];
}

/**
 * A page of one queue's tasks.
 * @param {Api} api
 * @param {string} queue
 * @param {boolean} isAdmin
 */
export function tasksFeed(api, queue, isAdmin) {
  const pager = new Pager("task_page");
  const previews = new Previews(PREVIEW, draw);
  /** @type {{tasks: Task[], next: string | null}} */
  let page = { tasks: [], next: null };

  /** @param {Task} task */
  function taskRow(task) {
    const { id, payload, last_error } = task;
    return row(
      id,
      h("a", { href: linkToLease(queue + id) }, userText(id)),
      [badge(task.status), ...standing(task)],
      `${task.attempt} of ${task.max_attempts}`,
      payload !== "null" && previews.of(`payload ${id}`, payload),
      last_error && previews.of(`error ${id}`, last_error),
      isAdmin && taskActions(api, queue, task),
    );
  }

  function draw() {
    const columns = [
      "Task",
      "Status",
      "Attempts",
      "Payload",
      "Last error",
      isAdmin ? "Action" : "",
    ];
    render(
      byId("tasks"),
      page.tasks.length ? table(columns, page.tasks.map(taskRow)) : note("No task matches."),
      pager.controls("tasks", page.next),
    );
  }

  return new Feed({
    id: "tasks",
    route: ["task", "task_status", "task_page"],
    isPolled: true,
    concerns: (event) => changesGrantsUnder(queue, event),
    async load({ signal }) {
      const { task: id, task_status } = currentRoute();
      const query = { queue, id, status: id ? "" : task_status, limit: PAGE, after: pager.after };
      page = (await api.find("/v1/tasks", query, signal)) ?? { tasks: [], next: null };
      draw();
      const items = page.tasks.reduce((sum, task) => sum + 1 + task.blocked_by.length, 1);
      return { rows: ROWS_A_REQUEST + ROWS_AN_ITEM * items };
    },
  });
}
