import { changesGrantsUnder } from "../history/grants.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_REQUEST } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { note, userText } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { markOpenRow } from "../page/panes.js";
import { currentRoute, linkTo } from "../page/route.js";
import { progress, Rate } from "./progress.js";

/** @import { Api } from "../server/api.js" */
/** @import { Queue } from "../types.js" */

const PAGE = 25;
export const ROWS_A_QUEUE = 10;

/**
 * Shows a page of queues, each with its progress and rate.
 * @param {Api} api
 */
export function showQueueList(api) {
  const pager = new Pager("page");
  /** @type {Map<string, Rate>} */
  const rates = new Map();

  /** @param {Queue} queue */
  function queueRow({ queue, counts }) {
    const rate = rates.get(queue) ?? new Rate();
    rates.set(queue, rate);
    const link = h("a", { href: linkTo({ queue }) }, userText(queue));
    return row(queue, link, progress(counts), rate.measure(counts));
  }

  const feed = new Feed({
    id: "queues",
    route: ["prefix", "page"],
    isPolled: true,
    concerns: (event) => changesGrantsUnder(currentRoute().prefix, event),
    async load({ signal }) {
      const query = { prefix: currentRoute().prefix, limit: PAGE, after: pager.after };
      /** @type {{queues: Queue[], next: string | null}} */
      const { queues, next } = await api.get("/v1/queues", query, signal);
      const empty = note("No queues here. One shows as soon as a task is put on it.");
      render(
        byId("queues"),
        queues.length ? table(["Queue", "Progress", "Rate"], queues.map(queueRow)) : empty,
        pager.controls("queues", next),
      );
      markOpenRow();
      return { rows: ROWS_A_REQUEST + ROWS_A_QUEUE * queues.length };
    },
  });
  return () => feed.stop();
}
