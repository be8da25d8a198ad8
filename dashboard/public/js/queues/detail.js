import { changesGrantsUnder } from "../history/grants.js";
import { rowsOf } from "../leases/overlap.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_REQUEST } from "../live/pace.js";
import { byId, h, render } from "../page/dom.js";
import { count, note, userText } from "../page/format.js";
import { openPane } from "../page/panes.js";
import { currentRoute, linkTo, linkToLease } from "../page/route.js";
import { queueActions } from "./actions.js";
import { ROWS_A_QUEUE } from "./list.js";
import { STATUSES, total } from "./progress.js";
import { tasksFeed } from "./tasks.js";

/** @import { Api } from "../server/api.js" */
/** @import { Counts, Holder, Overlap, Queue } from "../types.js" */

/** @param {Counts} counts */
function statusLinks(counts) {
  const { task, task_status } = currentRoute();
  /** @type {(status: string, number: number) => HTMLElement} */
  const link = (status, number) =>
    h(
      "a",
      {
        href: linkTo({ task_status: status, task: "" }),
        "data-status": status,
        "aria-current": !task && status === task_status,
      },
      h("strong", {}, count(number)),
      ` ${status || "in all"}`,
    );
  return h(
    "nav",
    { class: "statuses", "aria-label": "Tasks by status" },
    link("", total(counts, STATUSES)),
    STATUSES.map((status) => link(status, counts[status])),
  );
}

/** @param {Holder} grant on the queue's directory, or one above */
function pausedBy({ lease, holder }) {
  const link = h("a", { href: linkToLease(lease) }, userText(lease));
  return h("p", { class: "problem" }, "Paused while ", userText(holder), " holds ", link, ".");
}

/**
 * Shows one queue: its tasks by status, and what holds them up.
 * @param {Api} api
 * @param {string} name
 * @param {boolean} isAdmin
 */
export function showQueueDetail(api, name, isAdmin) {
  const countsFeed = new Feed({
    id: "queue-counts",
    route: ["task", "task_status"],
    isPolled: true,
    concerns: (event) => changesGrantsUnder(name, event),
    async load({ signal }) {
      /** @type {[{queues: Queue[]}, Overlap]} */
      const [{ queues }, overlap] = await Promise.all([
        api.get("/v1/queues", { prefix: name, limit: 1 }, signal),
        // While a directory is held, it is the first of the holders: they go by name from the top.
        api.get("/v1/holders", { lease: name, limit: 1 }, signal),
      ]);
      const queue = queues.find(({ queue }) => queue === name);
      const pause = overlap.holders.find(({ lease }) => name.startsWith(lease));
      const { task, task_status } = currentRoute();
      render(
        byId("queue-counts"),
        pause && pausedBy(pause),
        queue ? statusLinks(queue.counts) : note("This queue has no tasks."),
      );
      render(
        byId("queue-actions"),
        isAdmin && queue && !task && queueActions(api, queue, task_status),
      );
      return { rows: ROWS_A_REQUEST + ROWS_A_QUEUE + rowsOf(overlap) };
    },
  });
  const feeds = [countsFeed, tasksFeed(api, name, isAdmin)];
  const closePane = openPane("queue", name);
  return () => {
    for (const feed of feeds) feed.stop();
    closePane();
  };
}
