// A page of leases by holder or status. The server scans for those, which is too dear to repeat at
// each change. So the page is found once, and then its leases and those that the history adds to it
// are read by name.

import { LONGEST_SCAN, pauseAfter } from "../live/pace.js";

/** @import { Api } from "../server/api.js" */
/** @import { Occasion } from "../live/feed.js" */
/** @import { Lease, LeaseEvent, LeasePage } from "../types.js" */
/** @typedef {{prefix: string, holder: string, status: string}} Filters */

const SMALL_RANGE = 200;
const LONGEST_BATCH = 100;

const utf8 = new TextEncoder();

/**
 * The server's order, which is by bytes.
 * @type {(a: string, b: string) => number}
 */
const compareNames = (a, b) => indexedDB.cmp(utf8.encode(a), utf8.encode(b));

/**
 * Whether the server has no index for these filters.
 * @param {Filters} filters
 */
export const needsScan = ({ holder, status }) => holder !== "" || !["", "held"].includes(status);

export class Search {
  #api;
  #filters;
  /** The most leases that a scan can pass. */
  #scanLength = 0;
  /** @type {LeasePage} as the scan found it */
  #found = { leases: [], next: null };
  /** @type {Lease[]} */
  #leases = [];
  /** Whether a match may have been missed, which only a scan can tell. */
  #isInDoubt = false;
  scannedAt = 0;

  /**
   * @param {Api} api
   * @param {Filters} filters
   */
  constructor(api, filters) {
    this.#api = api;
    this.#filters = filters;
  }

  /** Whether leases may have come to match since the scan, unseen. An expiry is recorded late. */
  get mayLackMatches() {
    return this.#isInDoubt || this.#filters.status === "expired";
  }

  /** How long until the next scan. */
  get scansInMs() {
    if (!this.mayLackMatches) return Number.POSITIVE_INFINITY;
    return this.scannedAt + pauseAfter(2 * this.#scanLength, this.#isInDoubt) - performance.now();
  }

  /**
   * @param {{after: string, limit: number}} page
   * @param {Occasion} occasion
   * @returns {Promise<LeasePage>}
   */
  async read(page, { signal, afresh, events }) {
    if (afresh) this.#scanLength = await this.#measureRange(signal);
    const names = afresh ? [] : this.#namesAfter(events, page);
    if (afresh || this.scansInMs <= 0) {
      this.scannedAt = performance.now();
      this.#found = await this.#api.get("/v1/leases", { ...this.#filters, ...page }, signal);
      this.#leases = this.#found.leases;
      this.#isInDoubt = false;
    } else {
      this.#leases = await this.#readMatches(names, signal);
      // The page can be filled from the next one.
      if (this.#found.next && this.#leases.length < this.#found.leases.length)
        this.#isInDoubt = true;
    }
    return { leases: this.#leases, next: this.#found.next };
  }

  /** @param {AbortSignal} signal */
  async #measureRange(signal) {
    const query = { prefix: this.#filters.prefix, limit: SMALL_RANGE };
    const { leases, next } = await this.#api.get("/v1/leases", query, signal);
    return next ? LONGEST_SCAN : leases.length;
  }

  /**
   * The names that may be on the page after these events, in order.
   * @param {LeaseEvent[] | null} events
   * @param {{after: string, limit: number}} page
   */
  #namesAfter(events, page) {
    const { prefix, holder, status } = this.#filters;
    const names = new Set(this.#leases.map(({ lease }) => lease));
    for (const event of events ?? []) {
      // These name a queue, and not the tasks whose leases they changed.
      if (status && ["cancelled", "retried"].includes(event.type)) this.#isInDoubt = true;
      if (!event.lease.startsWith(prefix)) continue;
      const isGrant = event.type === "acquired";
      if (isGrant) this.#scanLength = Math.min(LONGEST_SCAN, this.#scanLength + 1);
      if ((holder && event.holder !== holder) || (status && isGrant !== (status === "held")))
        continue;
      const belongs = this.#belongs(event.lease, page);
      if (belongs) names.add(event.lease);
      else if (belongs === undefined) this.#isInDoubt = true;
    }
    if (!events) this.#scanLength = LONGEST_SCAN;
    if (!events || names.size > 2 * page.limit) this.#isInDoubt = true;
    return [...names].sort(compareNames).slice(0, LONGEST_BATCH);
  }

  /**
   * Whether a name has a place on the page. Only a full page is closed to later names. A cursor is
   * opaque, so for a name before a later page's first this is unknown.
   * @param {string} name
   * @param {{after: string, limit: number}} page
   */
  #belongs(name, { after, limit }) {
    const { leases, next } = this.#found;
    if (after && !leases.some(({ lease }) => compareNames(lease, name) <= 0)) return undefined;
    const isFull = next !== null && leases.length === limit;
    return !isFull || leases.some(({ lease }) => compareNames(lease, name) >= 0);
  }

  /**
   * @param {string[]} names
   * @param {AbortSignal} signal
   */
  async #readMatches(names, signal) {
    const { holder, status } = this.#filters;
    const leases = await this.#api.leases(names, signal);
    return leases.filter(
      (lease) => (!holder || lease.holder === holder) && (!status || lease.status === status),
    );
  }
}
