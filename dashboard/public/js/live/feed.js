// One part of the page, read again when the history says that it has changed. Renewals, waiters and
// expiries write no event in time, so a part that shows them is also polled. Whenever a part is not
// known to be current, it shows its age.

import { byId, render } from "../page/dom.js";
import { duration, problem } from "../page/format.js";
import { currentRoute } from "../page/route.js";
import { ApiError, messageOf } from "../server/api.js";
import { pauseAfter } from "./pace.js";

/** @import { Route } from "../page/route.js" */
/** @import { LeaseEvent } from "../types.js" */

/**
 * @typedef {object} Occasion why a part is being read
 * @property {AbortSignal} signal
 * @property {boolean} afresh nothing that was read before can be relied on
 * @property {LeaseEvent[] | null} events those that concern it, or null if some were skipped
 *
 * @typedef {object} Reading
 * @property {number} rows about how many the next read will cost
 * @property {number} [changesInMs] when it will change with no event, as a lease expires
 *
 * @typedef {object} Part
 * @property {string} id of its element. Its age goes in `${id}-age`
 * @property {(occasion: Occasion) => Promise<Reading>} load reads and draws
 * @property {(event: LeaseEvent) => boolean} concerns
 * @property {boolean} isPolled whether it can change with no event
 * @property {(keyof Route)[]} [route] the fields of the URL that choose what it shows
 */

const CURRENT_FOR_MS = 3000;
const AFTER_REFUSAL_MS = 60_000;
const LONGEST_RETRY_MS = 30_000;

/** @type {Set<Feed>} */
export const feeds = new Set();

/** Fires `read` when a feed has been read, or has failed to be. */
export const feedEvents = new EventTarget();

export class Feed {
  #part;
  /** @type {AbortController | null} */
  #reading = null;
  /** @type {LeaseEvent[] | null} */
  #events = [];
  /** @type {string | undefined} */
  #route;
  #rows = 0;
  /** @type {number | undefined} when it was last known to be right */
  #currentAt;
  #readAt = 0;
  #changesAt = Number.POSITIVE_INFINITY;
  #retryAt = 0;
  #failures = 0;
  /** Whether it has yet to be read afresh. */
  isAwaited = true;
  /** What is wrong with the server, if the last read failed. */
  trouble = "";

  /** @param {Part} part */
  constructor(part) {
    this.#part = part;
    feeds.add(this);
  }

  /** Reads afresh, at once. */
  refresh() {
    this.isAwaited = true;
    this.#route = this.#wantedRoute();
    this.#read(true);
  }

  /** Reads afresh if it is new, or the URL asks for something else. */
  followRoute() {
    if (this.#route !== this.#wantedRoute()) this.refresh();
  }

  /**
   * Takes in what has happened, and reads again if that is due.
   * @param {LeaseEvent[] | null} events null if some were skipped
   * @param {number} askedAt when the history was asked
   */
  hear(events, askedAt) {
    this.#events =
      this.#events && events && this.#events.concat(events.filter(this.#part.concerns));
    const now = performance.now();
    if (this.#reading) return;
    if (this.#failures > 0) {
      if (now >= this.#retryAt) this.#read(true);
      return;
    }
    const hasChanged = this.#events?.length !== 0 || now >= this.#changesAt;
    if (!hasChanged && !this.#part.isPolled) this.#currentAt = askedAt;
    else if (now >= this.#readAt + pauseAfter(this.#rows, hasChanged)) this.#read(false);
  }

  drawAge() {
    const ageMs = performance.now() - (this.#currentAt ?? Number.POSITIVE_INFINITY);
    render(byId(`${this.#part.id}-age`), ageMs > CURRENT_FOR_MS && `As of ${duration(ageMs)} ago`);
  }

  /** Stops reading, and clears the part away. */
  stop() {
    this.#reading?.abort();
    feeds.delete(this);
    render(byId(this.#part.id));
    render(byId(`${this.#part.id}-age`));
  }

  #wantedRoute() {
    return JSON.stringify(currentRoute(), this.#part.route ?? []);
  }

  /** @param {boolean} afresh */
  async #read(afresh) {
    this.#reading?.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    // Events heard from here on may be newer than the answer, so they count toward the next read.
    const events = this.#events;
    this.#events = [];
    this.#readAt = performance.now();
    try {
      const reading = await this.#part.load({ signal, afresh, events });
      if (signal.aborted) return;
      this.#succeed(reading);
    } catch (error) {
      if (signal.aborted) return;
      this.#fail(error);
    }
    this.#reading = null;
    this.isAwaited = false;
    feedEvents.dispatchEvent(new Event("read"));
  }

  /** @param {Reading} reading */
  #succeed({ rows, changesInMs = Number.POSITIVE_INFINITY }) {
    this.#rows = rows;
    this.#currentAt = this.#readAt;
    this.#changesAt = this.#readAt + changesInMs;
    this.#failures = 0;
    this.trouble = "";
  }

  /** @param {unknown} error */
  #fail(error) {
    const answer = error instanceof ApiError ? error : null;
    this.#failures += 1;
    if (answer?.isRefusal) {
      render(byId(this.#part.id), problem(answer.message));
      this.#currentAt = undefined;
      this.#retryAt = performance.now() + AFTER_REFUSAL_MS;
      this.trouble = "";
    } else {
      const backoffMs = Math.min(LONGEST_RETRY_MS, 500 * 2 ** this.#failures);
      this.#retryAt = performance.now() + Math.max(backoffMs, answer?.retryAfterMs ?? 0);
      this.trouble = messageOf(error);
    }
  }
}
