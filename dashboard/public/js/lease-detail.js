import { ApiError } from "./api.js";
import { button, byId, render } from "./dom.js";
import { EventLog } from "./event-log.js";
import { Feed, pauseAfter, ROWS_AN_ITEM } from "./feed.js";
import { count, note, problem, userText } from "./format.js";
import { grantsOf } from "./grants.js";
import { history } from "./history.js";
import { adminAction, leaseFacts } from "./lease-facts.js";
import { go } from "./route.js";
import { StatePanel } from "./state.js";
import { timeline } from "./timeline.js";

/** @import { Api } from "./api.js" */
/** @import { Lease } from "./types.js" */

const HISTORY_ROWS = 25;

/**
 * @param {Api} api
 * @param {string} lease
 * @param {AbortSignal} signal
 * @returns {Promise<Lease | null>}
 */
async function readLease(api, lease, signal) {
  try {
    return await api.get("/v1/lease", { lease }, signal);
  } catch (error) {
    if (error instanceof ApiError && error.code === "not_found") return null;
    throw error;
  }
}

/**
 * Shows one lease: its grant and queue, timeline, stored state and history.
 * @param {Api} api
 * @param {string} name
 * @param {boolean} isAdmin
 */
export function showLeaseDetail(api, name, isAdmin) {
  const span = /** @type {HTMLSelectElement} */ (byId("timeline-span"));
  const log = new EventLog(api, name);
  const state = new StatePanel(api, name, () => feed.refresh());
  /** @type {Lease | null} */
  let lease = null;
  let historyRows = HISTORY_ROWS;

  function drawEvents() {
    const widen = button("Load the whole history", () => {
      log.widen();
      feed.refresh();
    });
    render(
      byId("timeline"),
      timeline(grantsOf(log.events, lease), Number(span.value)),
      log.isPartial && note(`Drawn from the latest ${count(log.events.length)} events. `, widen),
    );
    const showMore = () => {
      historyRows *= 4;
      drawEvents();
    };
    render(byId("history"), history(log.events, historyRows, showMore));
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const { isFollowing } = log;
    lease = await readLease(api, name, signal);
    render(byId("lease-facts"), leaseFacts(lease));
    render(byId("lease-actions"), isAdmin && lease && adminAction(api, lease));
    const events = await log.update(signal);
    if (events > 0) state.invalidate();
    drawEvents();
    const entries = await state.update(signal);
    // Only what recurs sets the pace: a history read from its start is paid for once.
    const recurring = isFollowing ? events + entries : 0;
    return pauseAfter(ROWS_AN_ITEM * recurring + 2 * (lease?.waiters ?? 0));
  }

  const feed = new Feed(load, (message) => render(byId("lease-facts"), problem(message)));
  span.onchange = drawEvents;
  byId("close-detail").onclick = () => go({ lease: "" });
  render(byId("lease-name"), userText(name));
  byId("detail").hidden = false;
  byId("lease-name").focus();

  return () => {
    feed.stop();
    byId("detail").hidden = true;
    for (const id of [
      "lease-name",
      "lease-actions",
      "lease-facts",
      "timeline",
      "state",
      "history",
    ]) {
      render(byId(id));
    }
    // Hand the keyboard back to the row that it came from.
    const rows = [...byId("leases").querySelectorAll("tr")];
    rows
      .find((row) => row.dataset.key === name)
      ?.querySelector("a")
      ?.focus();
  };
}
