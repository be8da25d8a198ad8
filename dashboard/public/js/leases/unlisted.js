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
    const known = Math.max(this.#shared.length, this.#waiting.length);
    let rows = 0;
    for (const limit of LIMITS.filter((limit) => limit > known || limit === LIMITS.at(-1))) {
      /** @type {Overlap} */
      const overlap = await api.get("/v1/holders", { prefix: this.#filters.prefix, limit }, signal);
      this.#shared = overlap.holders.filter(({ mode }) => mode === "shared");
      this.#waiting = overlap.waiting;
      this.#isCutShort =
        overlap.more && Math.max(this.#shared.length, this.#waiting.length) === limit;
      rows = rowsOf(overlap);
      if (!this.#isCutShort) break;
    }
    return rows;
  }

  /** @param {string} lease */
  sharersOf(lease) {
    return this.#shared.filter((grant) => grant.lease === lease);
  }

  /** @param {Set<string>} listed the names that the list shows, with their waiters */
  draw(listed) {
    const { holder, status } = this.#filters;
    const shared = this.#shared.filter(
      (grant) => ["", "held"].includes(status) && ["", grant.holder].includes(holder),
    );
    const waiting = this.#waiting.filter(({ lease }) => !listed.has(lease));
    const hasMore = this.#isCutShort || Math.max(shared.length, waiting.length) > SHOWN;
    render(
      byId("unlisted"),
      titled("Held shared", holdersTable(shared.slice(0, SHOWN), null)),
      titled("Waiting for other names", waitersTable(waiting.slice(0, SHOWN))),
      hasMore && note("There are more shared grants or waiters. Filter by name to see them."),
    );
  }

  stop() {
    this.#feed.stop();
  }
}
