import { changesGrantsUnder } from "../history/grants.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_QUEUE_REQUEST, ROWS_A_WAIT, ROWS_AN_ITEM } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { badge, note, userText, wrapped } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { Previews } from "../page/previews.js";
import { currentRoute, linkToLease } from "../page/route.js";
import { taskActions } from "./actions.js";
import { taskWaits } from "./task-facts.js";
import { idsFor } from "./task-ids.js";

/** @import { Api } from "../server/api.js" */
/** @import { Task, TaskPage } from "../types.js" */

const PAGE = 25;
const PREVIEW = 240;

/** @param {Task[]} tasks */
export function rowsOfTasks(tasks) {
  const rows = tasks.map((task) =>
    task.finished_at !== null
      ? ROWS_AN_ITEM
      : ROWS_A_WAIT * (1 + task.with.length) + ROWS_AN_ITEM * task.blocked_by.length,
  );
  return rows.reduce((sum, one) => sum + one, ROWS_A_QUEUE_REQUEST);
}

/**
 * @param {Api} api
 * @param {string} queue
 * @param {string} text
 * @param {AbortSignal} signal
 * @returns {Promise<TaskPage>}
 */
async function findTask(api, queue, text, signal) {
  const ids = await idsFor(queue, text);
  const found = await Promise.all(ids.map((id) => api.task(queue, id, signal)));
  return { tasks: found.filter((task) => task !== null), next: null };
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
  /** @type {TaskPage} */
  let page = { tasks: [], next: null };

  /** @param {Task} task */
  function taskRow(task) {
    const { id, payload, last_error } = task;
    return row(
      id,
      h("a", { href: linkToLease(queue + id) }, userText(id)),
      [
        badge(task.status),
        task.status === "running" && wrapped(task.holder ?? ""),
        ...taskWaits(queue, task),
      ],
      `${task.attempt} of ${task.max_attempts}`,
      isAdmin && taskActions(api, queue, task),
      payload !== "null" && previews.of(`payload ${id}`, payload),
      last_error && previews.ofError(`error ${id}`, last_error),
    );
  }

  function draw() {
    const columns = [
      "Task",
      "Status",
      "Attempts",
      isAdmin ? "Action" : "",
      "Payload",
      "Last error",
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
      const { task, task_status } = currentRoute();
      const query = { queue, status: task_status, limit: PAGE, after: pager.after };
      page = await (task
        ? findTask(api, queue, task, signal)
        : api.get("/v1/tasks", query, signal));
      draw();
      return { rows: rowsOfTasks(page.tasks) };
    },
  });
}
