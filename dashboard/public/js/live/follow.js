// Follows the history for the whole page. This one cheap poll tells the feeds what has changed, and
// is how an outage or a restore is noticed. It does not wait on the server as a watcher would,
// because that writes rows, and a server that has gone silent would look like one with no news.

import { byId, render } from "../page/dom.js";
import { ApiError, messageOf } from "../server/api.js";
import { feedEvents, feeds } from "./feed.js";
import { isIdle, pollMs, trackInput } from "./pace.js";

/** @import { Api } from "../server/api.js" */
/** @import { EventPage } from "../types.js" */

const MOST_EVENTS = 1000;
const TIMEOUT_MS = 6000;
const LIVE_FOR_MS = 4000;

/** @type {{api: Api, onRejected: (reason: string) => void} | null} */
let session = null;
/**
 * Null when changes may have been missed. It is set before the feeds are read, so that a change
 * is either in what they read or in the events after it.
 * @type {string | null}
 */
let cursor = null;
let polling = new AbortController();
let timer = 0;
let heardAt = 0;
let trouble = "";

/**
 * Tells the feeds what has happened since the cursor. Without one, they all read afresh.
 * @param {Api} api
 * @param {AbortSignal} signal
 */
async function readHistory(api, signal) {
  /** @type {(after: string) => Promise<EventPage>} */
  const read = (after) => api.get("/v1/events", { after, limit: MOST_EVENTS }, signal, TIMEOUT_MS);
  const askedAt = performance.now();
  const { events, more, next } = await read(cursor ?? "now");
  const wasFollowing = cursor !== null;
  cursor = more ? (await read("now")).next : next;
  heardAt = askedAt;
  for (const feed of feeds) {
    if (wasFollowing) feed.hear(more ? null : events, askedAt);
    else feed.refresh();
  }
}

async function poll() {
  clearTimeout(timer);
  polling.abort();
  if (!session || document.hidden) return;
  polling = new AbortController();
  const { signal } = polling;
  let dueAt = performance.now() + pollMs();
  drawHealth();
  try {
    await readHistory(session.api, signal);
    trouble = "";
  } catch (error) {
    if (signal.aborted) return;
    const answer = error instanceof ApiError ? error : null;
    if (answer?.status === 401) return session.onRejected(answer.message);
    if (answer?.code === "cursor_gone") return refreshAll();
    cursor = null;
    trouble = messageOf(error);
    dueAt = Math.max(dueAt, performance.now() + (answer?.retryAfterMs ?? 0));
  }
  timer = window.setTimeout(poll, dueAt - performance.now());
  drawHealth();
}

/** Reads everything again, relying on nothing that was read before. */
export function refreshAll() {
  cursor = null;
  poll();
}

/**
 * Keeps the feeds current under a key, or with null stops.
 * @param {typeof session} next
 */
export function follow(next) {
  session = next;
  trouble = "";
  refreshAll();
}

/** Reads the feeds that the URL has added or changed. */
export function followRoute() {
  if (cursor !== null) for (const feed of feeds) feed.followRoute();
  drawHealth();
}

function drawHealth() {
  const cause = trouble || [...feeds].find((feed) => feed.trouble)?.trouble;
  const isBehind =
    cursor === null ||
    performance.now() - heardAt > LIVE_FOR_MS ||
    [...feeds].some((feed) => feed.isAwaited);
  const health = cause ? "Stale" : isIdle() ? "Idle" : isBehind ? "Updating" : "Live";
  render(byId("trouble"), cause && `${cause} What is shown may be out of date. Trying again…`);
  render(byId("pulse"), health);
  document.body.dataset.health = health;
  for (const feed of feeds) feed.drawAge();
}

feedEvents.addEventListener("read", drawHealth);
setInterval(drawHealth, 1000);
trackInput(poll);
