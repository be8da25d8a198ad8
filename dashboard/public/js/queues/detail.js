import { changesGrantsUnder } from "../history/grants.js";
import { readDatabaseTime } from "../live/clock.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_QUEUE_REQUEST } from "../live/pace.js";
import { byId, h, render } from "../page/dom.js";
import { badge, count, note } from "../page/format.js";
import { openPane } from "../page/panes.js";
import { currentRoute, linkTo } from "../page/route.js";
import { queueActions } from "./actions.js";
import { STATUSES, total } from "./progress.js";
import { settingsActions, settingsFacts } from "./settings.js";
import { readStanding, rowsOfStanding } from "./standing.js";
import { tasksFeed } from "./tasks.js";

/** @import { Api } from "../server/api.js" */
/** @import { Counts, Queue } from "../types.js" */
/** @import { Standing } from "./standing.js" */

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

/**
 * Shows one queue: what it is doing, its settings, and its tasks by status.
 * @param {Api} api
 * @param {string} name
 * @param {boolean} isAdmin
 */
export function showQueueDetail(api, name, isAdmin) {
  /** @type {{queue: Queue, standing: Standing} | null | undefined} */
  let shown;

  function draw() {
    if (shown === undefined) return;
    if (shown === null) {
      render(byId("queue-counts"), note("This queue has no tasks."));
      return render(byId("queue-actions"));
    }
    const { queue, standing } = shown;
    const { task, task_status } = currentRoute();
    const actions = isAdmin && !task && queueActions(api, queue, task_status);
    render(byId("queue-actions"), isAdmin && settingsActions(api, queue));
    render(
      byId("queue-counts"),
      h("p", { class: "standing" }, badge(standing.state), " ", standing.words),
      settingsFacts(queue),
      statusLinks(queue.counts),
      actions && h("div", { class: "actions" }, actions),
    );
  }

  const countsFeed = new Feed({
    id: "queue-counts",
    route: ["task", "task_status"],
    isPolled: true,
    concerns: (event) => changesGrantsUnder(name, event),
    async load({ signal }) {
      const [queue] = await Promise.all([api.queue(name, signal), readDatabaseTime(api, signal)]);
      shown = queue && { queue, standing: await readStanding(api, queue, signal) };
      draw();
      return { rows: ROWS_A_QUEUE_REQUEST + (queue ? rowsOfStanding(queue) : 0) };
    },
  });
  const feeds = [countsFeed, tasksFeed(api, name, isAdmin)];
  const closePane = openPane("queue", name);
  // The actions follow the chosen status at once, however long the next answer takes.
  window.addEventListener("hashchange", draw);
  return () => {
    window.removeEventListener("hashchange", draw);
    for (const feed of feeds) feed.stop();
    closePane();
  };
}
