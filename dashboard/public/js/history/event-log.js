import { ApiError } from "../server/api.js";

/** @import { Api } from "../server/api.js" */
/** @import { EventPage, LeaseEvent } from "../types.js" */

const RECENT = 200;
const PAGE = 1000;

/** One lease's events, oldest first: read once, then followed by cursor. */
export class EventLog {
  /** @type {LeaseEvent[]} */
  events = [];
  isRead = false;
  #api;
  #lease;
  #whole = false;
  /** @type {string | null} */
  #cursor = null;

  /**
   * @param {Api} api
   * @param {string} lease
   */
  constructor(api, lease) {
    this.#api = api;
    this.#lease = lease;
  }

  /** Whether the server may keep events older than these. */
  get isPartial() {
    return !this.#whole && this.events.length >= RECENT;
  }

  /** Makes an `update` afresh read every event kept, and not just the recent ones. */
  widen() {
    this.#whole = true;
  }

  /**
   * @param {AbortSignal} signal
   * @param {boolean} afresh whether to forget what has been read
   */
  async update(signal, afresh) {
    if (afresh) this.#cursor = null;
    try {
      await this.#read(signal);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "cursor_gone")) throw error;
      this.#cursor = null;
      await this.#read(signal);
    }
  }

  /** @param {AbortSignal} signal */
  async #read(signal) {
    /**
     * @param {Record<string, string | number>} query
     * @returns {Promise<EventPage>}
     */
    const get = (query) => this.#api.get("/v1/events", { lease: this.#lease, ...query }, signal);
    let events = this.#cursor === null ? [] : this.events;
    let after = this.#cursor ?? "";
    let read = 0;
    for (let more = true; more; ) {
      // Without the whole history, skip to the newest instead of paging through a backlog.
      const skip = !this.#whole && (after === "" || read > 0);
      const page = await get(
        skip ? { last: RECENT } : { after, limit: this.#whole ? PAGE : RECENT },
      );
      events = skip ? page.events : events.concat(page.events);
      read += page.events.length;
      after = page.next;
      more = page.more && !skip;
    }
    this.events = this.#whole ? events : events.slice(-RECENT);
    this.#cursor = after;
    this.isRead = true;
  }
}
