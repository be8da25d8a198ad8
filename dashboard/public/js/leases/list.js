import { changesGrantsUnder } from "../history/grants.js";
import { countdown, elapsed } from "../live/clock.js";
import { Feed } from "../live/feed.js";
import { LONGEST_SCAN, ROWS_A_REQUEST, ROWS_AN_ITEM } from "../live/pace.js";
import { byId, h, render, row, table } from "../page/dom.js";
import { badge, count, note, userText, wrapped } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { markOpenRow } from "../page/panes.js";
import { linkTo } from "../page/route.js";
import { needsScan, Search } from "./search.js";
import { Unlisted } from "./unlisted.js";

/** @import { Api } from "../server/api.js" */
/** @import { Filters } from "./search.js" */
/** @import { Holder, Lease, LeasePage } from "../types.js" */

const PAGE = 25;
const SHARERS_NAMED = 3;
const COLUMNS = ["Lease", "Status", "Holder", "Time left", "Waiters"];

/** @param {Holder[]} sharers */
function namesOf(sharers) {
  const named = sharers.slice(0, SHARERS_NAMED).map(({ holder }) => holder);
  return `${named.join(", ")}${sharers.length > named.length ? " and others" : ""}`;
}

/**
 * @param {Lease} lease its latest exclusive grant
 * @param {Holder[]} sharers
 */
function leaseRow(lease, sharers) {
  const isShared = lease.status !== "held" && sharers.length > 0;
  const link = h("a", { href: linkTo({ lease: lease.lease }) }, userText(lease.lease));
  return row(
    lease.lease,
    link,
    badge(isShared ? "shared" : lease.status),
    wrapped(isShared ? namesOf(sharers) : lease.holder),
    lease.status === "held" && countdown(lease),
    [
      lease.reserved_for !== null && wrapped(`for ${lease.reserved_for}`),
      lease.waiters > 0 && `${count(lease.waiters)} waiting`,
    ],
  );
}

/**
 * @param {Filters} filters
 * @param {string | null} next
 * @param {boolean} isAll whether the tables under the list are known to be empty too
 */
function emptyPage({ prefix, holder, status }, next, isAll) {
  if (next) return note(`No match among up to ${count(LONGEST_SCAN)} leases. Next searches on.`);
  if (!prefix && !holder && !status) {
    return note("No exclusive leases yet. One shows here as soon as it is acquired.");
  }
  const byName = h("a", { href: linkTo({ lease: prefix }) }, "Open ", userText(prefix));
  const leftovers = prefix ? [byName, " to see its task, or any state it left."] : [];
  return note(isAll ? "No lease matches. " : "No exclusive grant matches. ", ...leftovers);
}

/**
 * Shows one page of leases at a time, so the cost is the same for ten leases and a million.
 * @param {Api} api
 * @param {Filters} filters
 */
export function showLeaseList(api, filters) {
  const pager = new Pager("page");
  const search = needsScan(filters) ? new Search(api, filters) : null;
  const unlisted = new Unlisted(api, filters, draw);
  /** @type {LeasePage | null} */
  let shown = null;

  function draw() {
    if (!shown) return;
    const { leases, next } = shown;
    const rows = leases.map((lease) => leaseRow(lease, unlisted.sharersOf(lease.lease)));
    render(
      byId("leases"),
      search?.mayLackMatches &&
        note("Searched ", elapsed(search.scannedAt), " ago. Newer matches may be missing."),
      rows.length ? table(COLUMNS, rows) : emptyPage(filters, next, unlisted.isEmpty),
      pager.controls("leases", next),
    );
    markOpenRow();
    unlisted.draw(new Set(leases.map(({ lease }) => lease)));
  }

  const feed = new Feed({
    id: "leases",
    route: ["page"],
    isPolled: true,
    concerns: (event) => changesGrantsUnder(filters.prefix, event),
    async load(occasion) {
      const page = { limit: PAGE, after: pager.after };
      // Until this read works, the list keeps what it shows, or the refusal that takes its place.
      shown = null;
      /** @type {LeasePage} */
      const read = await (search?.read(page, occasion) ??
        api.get("/v1/leases", { ...filters, ...page }, occasion.signal));
      shown = read;
      draw();
      const { leases } = read;
      const deadlines = leases.map((lease) => lease.remaining_ms).filter(Boolean);
      return {
        rows: leases.reduce((sum, lease) => sum + ROWS_AN_ITEM + lease.waiters, ROWS_A_REQUEST),
        changesInMs: Math.min(...deadlines, search?.scansInMs ?? Number.POSITIVE_INFINITY),
      };
    },
  });
  return () => {
    feed.stop();
    unlisted.stop();
  };
}
