// Keeps a part of the page fresh at a bounded cost. D1 bills rows read, so a feed that reads more
// waits longer. It polls: a watch would miss renewals and queues, which write no events.

import { ApiError, messageOf } from "./api.js";
import { byId } from "./dom.js";
import { duration } from "./format.js";

/** About how many rows D1 counts for each item of a page, temporary tables included. */
export const ROWS_AN_ITEM = 6;
/** The most rows that the server scans for one request. */
export const LONGEST_SCAN = 10_000;

const ROWS_A_SECOND = 40;
const FASTEST_MS = 3000;
const IDLE_AFTER_MS = 10 * 60_000;
const IDLE_SLOWDOWN = 10;
const AFTER_REFUSAL_MS = 60_000;
const LONGEST_RETRY_MS = 30_000;

/** @type {Set<Feed>} */
const feeds = new Set();
let lastInput = performance.now();
const isIdle = () => performance.now() - lastInput > IDLE_AFTER_MS;

/** Fires `rejected`, with the reason as `detail`, when the server no longer accepts the key. */
export const feedEvents = new EventTarget();

/**
 * How long to wait after reading so many rows.
 * @param {number} rows
 */
export const pauseAfter = (rows) => Math.max(FASTEST_MS, (1000 * rows) / ROWS_A_SECOND);

/**
 * Says so where a part of the page is too dear to refresh often.
 * @param {string} subject
 * @param {number} pauseMs
 */
export const slowNotice = (subject, pauseMs) =>
  pauseMs > 15_000 && `${subject} refreshed every ${duration(pauseMs)}, to spare the database.`;

export class Feed {
  #load;
  #onRefusal;
  #abort = new AbortController();
  #timer = 0;
  #failures = 0;
  #loadedAt = 0;
  #pauseMs = Number.POSITIVE_INFINITY;
  /** What is wrong with the server, if the last load failed. */
  trouble = "";

  /**
   * Loads at once, and then again and again until stopped.
   * @param {(signal: AbortSignal) => Promise<number>} load reads, draws, and returns the pause in ms
   * @param {(message: string) => void} onRefusal shows why the server refused this feed's request
   */
  constructor(load, onRefusal) {
    this.#load = load;
    this.#onRefusal = onRefusal;
    feeds.add(this);
    this.refresh();
  }

  async refresh() {
    if (!feeds.has(this)) return;
    this.#halt();
    const { signal } = this.#abort;
    let pauseMs;
    try {
      pauseMs = await this.#load(signal);
      this.#recover();
    } catch (error) {
      if (signal.aborted) return;
      pauseMs = this.#fail(error);
    }
    if (signal.aborted) return;
    this.#loadedAt = performance.now();
    this.#pauseMs = pauseMs;
    this.schedule();
    drawHealth();
  }

  /** Sets the timer for the next load, or clears it while the tab is hidden. */
  schedule() {
    clearTimeout(this.#timer);
    if (document.hidden || !Number.isFinite(this.#pauseMs)) return;
    const due = this.#loadedAt + this.#pauseMs * (isIdle() ? IDLE_SLOWDOWN : 1);
    this.#timer = window.setTimeout(() => this.refresh(), due - performance.now());
  }

  stop() {
    this.#halt();
    feeds.delete(this);
    drawHealth();
  }

  #halt() {
    clearTimeout(this.#timer);
    this.#pauseMs = Number.POSITIVE_INFINITY;
    this.#abort.abort();
    this.#abort = new AbortController();
  }

  #recover() {
    this.#failures = 0;
    this.trouble = "";
  }

  /**
   * @param {unknown} error
   * @returns {number} the pause before the next try
   */
  #fail(error) {
    const answer = error instanceof ApiError ? error : null;
    if (answer?.isRefusal) {
      this.#recover();
      this.#onRefusal(answer.message);
      return AFTER_REFUSAL_MS;
    }
    this.trouble = messageOf(error);
    this.#failures += 1;
    if (answer?.status === 401) {
      feedEvents.dispatchEvent(new CustomEvent("rejected", { detail: answer.message }));
    }
    const backoff = Math.min(LONGEST_RETRY_MS, 1000 * 2 ** this.#failures);
    return Math.max(backoff, answer?.retryAfterMs ?? 0);
  }
}

export function refreshAll() {
  for (const feed of feeds) feed.refresh();
}

function drawHealth() {
  const trouble = [...feeds].find((feed) => feed.trouble)?.trouble;
  const message = trouble ? `${trouble} What is shown may be out of date. Trying again…` : "";
  // Setting the same text again would make a screen reader repeat it.
  if (byId("trouble").textContent !== message) byId("trouble").textContent = message;
  const health = trouble ? "Stale" : isIdle() ? "Idle" : "Live";
  byId("pulse").textContent = health;
  document.body.dataset.health = health;
}

function rescheduleAll() {
  for (const feed of feeds) feed.schedule();
}

document.addEventListener("visibilitychange", () => {
  lastInput = performance.now();
  rescheduleAll();
});
for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  document.addEventListener(type, () => {
    const wasIdle = isIdle();
    lastInput = performance.now();
    if (wasIdle) rescheduleAll();
  });
}
