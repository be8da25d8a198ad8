import { countdown } from "./countdown.js";
import { byId, field, formById, h, onSubmit, render, row, table } from "./dom.js";
import { Feed, LONGEST_SCAN, pauseAfter, ROWS_AN_ITEM, slowNotice } from "./feed.js";
import { badge, clipped, count, note, problem, userText } from "./format.js";
import { Pager } from "./pager.js";
import { currentRoute, go, linkTo } from "./route.js";

/** @import { Api } from "./api.js" */
/** @import { Lease } from "./types.js" */
/** @typedef {{prefix: string, holder: string, status: string}} Filters */

const PAGE = 25;
const SMALL_RANGE = 200;

/** @param {Lease} lease */
function leaseRow(lease) {
  const link = h("a", { href: linkTo({ lease: lease.lease }) }, userText(lease.lease));
  return row(
    lease.lease,
    link,
    badge(lease.status),
    clipped(lease.holder),
    lease.status === "held" && countdown(lease),
    lease.waiters > 0 && `${count(lease.waiters)} waiting`,
  );
}

/**
 * @param {Filters} filters
 * @param {string | null} next
 */
function emptyPage({ prefix, holder, status }, next) {
  if (next) return note(`No match among these ${count(LONGEST_SCAN)} leases. Next searches on.`);
  if (!prefix && !holder && !status) {
    return note("No leases yet. One shows here as soon as it is acquired.");
  }
  const byName = h("a", { href: linkTo({ lease: prefix }) }, "Open ", userText(prefix));
  const leftovers = prefix ? [byName, " to see any state it left."] : [];
  return note("No lease matches. ", ...leftovers);
}

/**
 * The most leases that the server may scan for a page of matches. Held ones have an index.
 * @param {Api} api
 * @param {Filters} filters
 * @param {AbortSignal} signal
 */
async function scanLength(api, { prefix, holder, status }, signal) {
  if (!holder && (!status || status === "held")) return 0;
  const { leases, next } = await api.get("/v1/leases", { prefix, limit: SMALL_RANGE }, signal);
  return next ? LONGEST_SCAN : leases.length;
}

/** Marks the open lease's row. */
export function markOpenLease() {
  const { lease } = currentRoute();
  for (const link of byId("leases").querySelectorAll("tr a")) {
    link.ariaCurrent = link.closest("tr")?.dataset.key === lease ? "true" : null;
  }
}

/**
 * Shows one page of leases at a time, so the cost is the same for ten leases and a million.
 * @param {Api} api
 * @param {Filters} filters
 */
export function showLeaseList(api, filters) {
  const root = byId("leases");
  const form = formById("filters");
  const names = Object.keys(filters);
  for (const [name, value] of Object.entries(filters)) field(form, name).value = value;
  const apply = () => go(Object.fromEntries(names.map((name) => [name, field(form, name).value])));
  onSubmit(form, apply);
  field(form, "status").onchange = apply;

  /** @type {number | undefined} */
  let scanLimit;
  const pager = new Pager(() => feed.refresh());
  const feed = new Feed(
    async (signal) => {
      const scanned = scanLimit ?? (await scanLength(api, filters, signal));
      scanLimit = scanned;
      /** @type {{leases: Lease[], next: string | null}} */
      const { leases, next } = await api.get(
        "/v1/leases",
        { ...filters, limit: PAGE, after: pager.after },
        signal,
      );
      const waiters = leases.reduce((sum, lease) => sum + lease.waiters, 0);
      const pauseMs = pauseAfter(ROWS_AN_ITEM * leases.length + waiters + 2 * scanned);
      const slow = slowNotice("This list is", pauseMs);
      const columns = ["Lease", "Status", "Holder", "Time left", "Queue"];
      render(
        root,
        leases.length ? table(columns, leases.map(leaseRow)) : emptyPage(filters, next),
        pager.controls("leases", next),
        slow && note(slow),
      );
      markOpenLease();
      return pauseMs;
    },
    (message) => render(root, problem(message)),
  );
  return () => {
    feed.stop();
    render(root);
  };
}
