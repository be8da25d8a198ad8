// What a list of leases leaves out, since it has only names that were granted exclusively: shared
// grants, and waiters for a name that is behind a directory or behind its readers.

import { changesGrantsUnder } from "../history/grants.js";
import { Feed } from "../live/feed.js";
import { byId, h, render } from "../page/dom.js";
import { note } from "../page/format.js";
import { holdersTable, rowsOf, waitersTable } from "./overlap.js";

/** @import { Api } from "../server/api.js" */
/** @import { Filters } from "./search.js" */
/** @import { Holder, Overlap } from "../types.js" */

// The server fills the limit with exclusive grants once the shared ones run out, so it starts small.
const LIMITS = [1, 10, 100];
// Nor does it put one holder's shared grants first, so all of that holder's are looked through.
const HOLDER_LIMITS = [10, 100, 1000];
const SHOWN = 25;

/**
 * @param {string} title
 * @param {HTMLElement | false} table
 */
const titled = (title, table) => table && [h("h3", {}, title), table];

export class Unlisted {
  /** @type {Holder[]} */
  #shared = [];
  /** @type {Overlap["waiting"]} */
  #waiting = [];
  #isCutShort = false;
  #isRead = false;
  #limit = 0;
  #filters;
  #feed;

  /**
   * @param {Api} api
   * @param {Filters} filters
   * @param {() => void} onRead
   */
  constructor(api, filters, onRead) {
    this.#filters = filters;
    this.#feed = new Feed({
      id: "unlisted",
      isPolled: true,
      concerns: (event) => changesGrantsUnder(filters.prefix, event),
      load: async ({ signal }) => {
        const rows = await this.#read(api, signal);
        onRead();
        return { rows, changesInMs: Math.min(...this.#shared.map((one) => one.remaining_ms)) };
      },
    });
  }

  /**
   * @param {Api} api
   * @param {AbortSignal} signal
   */
  async #read(api, signal) {
    const { prefix, holder, status } = this.#filters;
    // A shared grant is held, and a waiter has no status.
    const limits = ["", "held"].includes(status) ? (holder ? HOLDER_LIMITS : LIMITS) : [];
    let rows = 0;
    for (const limit of limits.filter((limit) => limit >= this.#limit)) {
      /** @type {Overlap} */
      const overlap = await api.get("/v1/holders", { prefix, holder, limit }, signal);
      const { holders, waiting, expired = [], more } = overlap;
      this.#shared = holders.filter(({ mode }) => mode === "shared");
      this.#waiting = status ? [] : waiting;
      const counted = holder ? holders.length + expired.length : this.#shared.length;
      const needed = Math.max(counted, this.#waiting.length);
      this.#isCutShort = more && needed === limit;
      this.#limit = Math.min(needed + 1, limit);
      rows = rowsOf(overlap);
      if (!this.#isCutShort) break;
    }
    this.#isRead = true;
    return rows;
  }

  /** Whether it is known that no shared grant or waiter matches the filters. */
  get isEmpty() {
    return this.#isRead && !this.#isCutShort && this.#shared.length + this.#waiting.length === 0;
  }

  /**
   * A list by holder or status shows the exclusive grants that matched, and so names no sharers.
   * @param {string} lease
   */
  sharersOf(lease) {
    const { holder, status } = this.#filters;
    return holder || status ? [] : this.#shared.filter((grant) => grant.lease === lease);
  }

  /** @param {Set<string>} listed the names that the list shows, with their waiters */
  draw(listed) {
    const waiting = this.#waiting.filter(({ lease }) => !listed.has(lease));
    const hasMore = Math.max(this.#shared.length, waiting.length) > SHOWN;
    render(
      byId("unlisted"),
      titled("Held shared", holdersTable(this.#shared.slice(0, SHOWN), null)),
      titled("Waiting for other names", waitersTable(waiting.slice(0, SHOWN))),
      (hasMore || this.#isCutShort) &&
        note(
          `There ${hasMore ? "are" : "may be"} more shared grants or waiters, on the names above too. `,
          "Narrow the filters to see them.",
        ),
    );
  }

  stop() {
    this.#feed.stop();
  }
}
