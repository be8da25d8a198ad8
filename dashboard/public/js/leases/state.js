import { Feed } from "../live/feed.js";
import { ROWS_AN_ITEM } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { badge, instant, note, userText, wrapped } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { Previews } from "../page/previews.js";
import { currentRoute, linkTo } from "../page/route.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Api } from "../server/api.js" */
/** @import { Entry } from "../types.js" */

const PAGE = 20;
const PREVIEW = 600;

/**
 * @param {string} key
 * @param {Child[]} words
 */
const keptLink = (key, ...words) => h("a", { href: linkTo({ kept: key }) }, words);

/** @param {Entry} entry */
const writer = ({ holder, token, written_at, seq }) => [
  wrapped(holder),
  h("div", { class: "muted", title: `token ${token}` }, instant(written_at), `, seq ${seq}`),
];

/**
 * @param {Entry[]} entries
 * @param {Previews} previews
 * @param {boolean} isPart whether there may be others
 */
function keysTable(entries, previews, isPart) {
  const { key } = currentRoute();
  const rows = entries.map((entry) =>
    row(
      entry.key,
      [h("code", {}, userText(entry.key)), h("div", {}, keptLink(entry.key, "Kept values"))],
      previews.of(entry.key, entry.value),
      writer(entry),
    ),
  );
  const isMissing = key && !entries.some((entry) => entry.key === key);
  return [
    rows.length
      ? table(["Key", "Value", "Written by"], rows)
      : note(isPart ? "No key matches on this page." : "Nothing is stored."),
    // A key that was deleted can still have kept values.
    isMissing && note(keptLink(key, "Look for kept values of ", userText(key))),
  ];
}

/**
 * @param {Entry[]} entries one key's, newest first
 * @param {Previews} previews
 */
function keptTable(entries, previews) {
  const key = h("code", {}, userText(currentRoute().kept));
  const rows = entries.map((entry) => {
    const version = `${entry.token} ${entry.seq}`;
    const value = previews.of(version, entry.value);
    return row(version, badge(entry.kept ? "kept" : "current"), value, writer(entry));
  });
  return [
    note("The values of ", key, ", newest first. ", keptLink("", "Back to the keys")),
    rows.length > 0 && table(["Version", "Value", "Written by"], rows),
    !entries.some(({ kept }) => kept) &&
      note("No earlier value is kept. A writer chooses how many to keep with each write."),
  ];
}

/**
 * A page of one lease's stored state, or of one key's kept values.
 * @param {Api} api
 * @param {string} lease
 */
export function stateFeed(api, lease) {
  const pager = new Pager("key_page");
  const previews = new Previews(PREVIEW, draw);
  /** @type {{entries: Entry[], next: string | null}} */
  let page = { entries: [], next: null };

  function draw() {
    const { key, kept } = currentRoute();
    const isPart = Boolean(key || pager.after || page.next);
    render(
      byId("state"),
      kept ? keptTable(page.entries, previews) : keysTable(page.entries, previews, isPart),
      pager.controls("state", page.next),
    );
  }

  return new Feed({
    id: "state",
    route: ["key", "kept", "key_page"],
    isPolled: false,
    concerns: (event) =>
      event.type === "purged"
        ? lease.startsWith(event.lease)
        : ["written", "erased"].includes(event.type) && event.lease === lease,
    async load({ signal }) {
      const { key, kept } = currentRoute();
      const subject = { prefix: kept ? "" : key, key: kept, versions: kept && "true" };
      const query = { lease, ...subject, limit: PAGE, after: pager.after };
      page = await api.get("/v1/state", query, signal);
      draw();
      return { rows: ROWS_AN_ITEM * page.entries.length };
    },
  });
}
