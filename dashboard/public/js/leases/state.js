import { Feed } from "../live/feed.js";
import { ROWS_AN_ITEM } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { clipped, instant, note, userText } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { Previews } from "../page/previews.js";
import { currentRoute } from "../page/route.js";

/** @import { Api } from "../server/api.js" */
/** @import { Entry } from "../types.js" */

const PAGE = 20;
const PREVIEW = 600;

/**
 * @param {Entry} entry
 * @param {Previews} previews
 */
function entryRow({ key, value, holder, token, written_at, seq }, previews) {
  return row(key, h("code", {}, userText(key)), previews.of(key, value), [
    clipped(holder),
    h("span", { class: "muted", title: `token ${token}` }, instant(written_at), `, seq ${seq}`),
  ]);
}

/**
 * A page of one lease's stored state.
 * @param {Api} api
 * @param {string} lease
 */
export function stateFeed(api, lease) {
  const pager = new Pager("key_page");
  const previews = new Previews(PREVIEW, draw);
  /** @type {{entries: Entry[], next: string | null}} */
  let page = { entries: [], next: null };

  function draw() {
    const rows = page.entries.map((entry) => entryRow(entry, previews));
    const isPart = currentRoute().key || pager.after || page.next;
    const empty = note(isPart ? "No key matches on this page." : "Nothing is stored.");
    render(
      byId("state"),
      rows.length ? table(["Key", "Value", "Written by"], rows) : empty,
      pager.controls("state", page.next),
    );
  }

  return new Feed({
    id: "state",
    route: ["key", "key_page"],
    isPolled: false,
    concerns: (event) =>
      event.type === "purged"
        ? lease.startsWith(event.lease)
        : ["written", "erased"].includes(event.type) && event.lease === lease,
    async load({ signal }) {
      const query = { lease, prefix: currentRoute().key, limit: PAGE, after: pager.after };
      page = await api.get("/v1/state", query, signal);
      draw();
      return { rows: ROWS_AN_ITEM * page.entries.length };
    },
  });
}
