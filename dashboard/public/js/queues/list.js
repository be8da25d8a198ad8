import { changesGrantsUnder } from "../history/grants.js";
import { readDatabaseTime } from "../live/clock.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_QUEUE_REQUEST } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { badge, note, userText } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { markOpenRow } from "../page/panes.js";
import { currentRoute, linkTo } from "../page/route.js";
import { directoriesAbove } from "../server/names.js";
import { legend, progress } from "./progress.js";
import { Rate } from "./rate.js";
import { readStanding, rowsOfStanding } from "./standing.js";

/** @import { Api } from "../server/api.js" */
/** @import { Queue } from "../types.js" */
/** @import { Standing } from "./standing.js" */

const PAGE = 25;
const DEEPEST_QUEUE = 8;

/**
 * What to say when no queue starts with some text, which may be a task's whole name.
 * @param {Api} api
 * @param {string} text
 * @param {AbortSignal} signal
 */
async function noQueues(api, text, signal) {
  const names = directoriesAbove(text).filter(api.covers).slice(0, DEEPEST_QUEUE);
  const found = await Promise.all(names.map((name) => api.queue(name, signal)));
  const queue = found.findLast(Boolean)?.queue;
  if (!queue) return note("No queues here. One shows as soon as a task is put on it.");
  const task = text.slice(queue.length);
  const words = ["Look for the task ", userText(task), " in ", userText(queue)];
  return note("No queue starts so. ", h("a", { href: linkTo({ queue, task }) }, words));
}

/**
 * Shows a page of queues, each with its progress and what it is doing.
 * @param {Api} api
 */
export function showQueueList(api) {
  const pager = new Pager("page");
  /** @type {Map<string, Rate>} only while a queue works, so that idle time is not measured */
  const rates = new Map();

  /**
   * @param {Queue} queue
   * @param {Standing} standing
   */
  function queueRow({ queue, counts }, { state, words }) {
    if (state !== "working") rates.delete(queue);
    else if (!rates.has(queue)) rates.set(queue, new Rate());
    const rate = rates.get(queue)?.measure(counts);
    const link = h("a", { href: linkTo({ queue }) }, userText(queue));
    const standing = [badge(state), " ", ...words, rate && h("div", { class: "muted" }, rate)];
    return row(queue, link, progress(counts), standing);
  }

  const feed = new Feed({
    id: "queues",
    route: ["prefix", "page"],
    isPolled: true,
    concerns: (event) => changesGrantsUnder(currentRoute().prefix, event),
    async load({ signal }) {
      const { prefix } = currentRoute();
      const query = { prefix, limit: PAGE, after: pager.after };
      /** @type {{queues: Queue[], next: string | null}} */
      const { queues, next } = await api.get("/v1/queues", query, signal);
      await readDatabaseTime(api, signal);
      const standings = await Promise.all(queues.map((queue) => readStanding(api, queue, signal)));
      const rows = queues.map((queue, index) => queueRow(queue, standings[index]));
      render(
        byId("queues"),
        rows.length
          ? [table(["Queue", "Progress", "State"], rows), legend()]
          : await noQueues(api, prefix, signal),
        pager.controls("queues", next),
      );
      markOpenRow();
      return {
        rows: queues.reduce((sum, queue) => sum + rowsOfStanding(queue), ROWS_A_QUEUE_REQUEST),
      };
    },
  });
  return () => feed.stop();
}
