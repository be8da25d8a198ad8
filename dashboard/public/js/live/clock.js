// Time is the database's, carried forward on the monotonic clock. The browser's wall clock only
// shows that the machine has slept, so it may be wrong.

import { h } from "../page/dom.js";
import { duration } from "../page/format.js";

const DRIFT_MS = 5000;

let offsetMs = Number.NEGATIVE_INFINITY;
let wallOffsetMs = Number.NEGATIVE_INFINITY;

/** @param {number} now the database's time, as just read */
export function setDatabaseTime(now) {
  offsetMs = now - performance.now();
  wallOffsetMs = Date.now() - performance.now();
}

/** The database's time, or minus infinity until that has been read. */
export const databaseTime = () => performance.now() + offsetMs;

/**
 * Reads the database's time, unless it is known. The totals are the only answer that has it.
 * @param {import("../server/api.js").Api} api
 * @param {AbortSignal} signal
 */
export async function readDatabaseTime(api, signal) {
  // The monotonic clock may stand still while the machine sleeps, and the wall clock does not.
  if (Math.abs(Date.now() - performance.now() - wallOffsetMs) < DRIFT_MS) return;
  setDatabaseTime((await api.get("/v1/stats", {}, signal)).now);
}

/** @param {HTMLElement} element */
function drawCountdown(element) {
  const left = Number(element.dataset.deadline) - performance.now();
  const share = Math.min(1, Math.max(0, left / Number(element.dataset.ttl)));
  // Only the server knows whether a lease whose count has run out was renewed meanwhile.
  element.textContent = left > 0 ? duration(Math.max(left, 1000)) : "due";
  element.style.setProperty("--share", share.toFixed(3));
}

/** @param {{remaining_ms: number, ttl_ms?: number}} grant as just read */
export function countdown({ remaining_ms, ttl_ms = Number.POSITIVE_INFINITY }) {
  const element = h("span", {
    class: "countdown",
    "data-deadline": Math.round(performance.now() + remaining_ms),
    "data-ttl": ttl_ms,
  });
  drawCountdown(element);
  return element;
}

/** @param {HTMLElement} element */
function drawElapsed(element) {
  element.textContent = duration(Math.max(performance.now() - Number(element.dataset.since), 1000));
}

/** @param {number} since on the monotonic clock */
export function elapsed(since) {
  const element = h("span", { class: "elapsed", "data-since": Math.round(since) });
  drawElapsed(element);
  return element;
}

setInterval(() => {
  if (document.hidden) return;
  const all = (/** @type {string} */ selector) =>
    /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector));
  all(".countdown").forEach(drawCountdown);
  all(".elapsed").forEach(drawElapsed);
}, 1000);
