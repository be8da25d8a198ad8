import { ApiError } from "./api.js";
import { button, byId, render } from "./dom.js";
import { EventLog } from "./event-log.js";
import { Feed } from "./feed.js";
import { count, note, userText } from "./format.js";
import { grantsOf } from "./grants.js";
import { history } from "./history.js";
import { adminAction } from "./lease-actions.js";
import { leaseFacts } from "./lease-facts.js";
import { ROWS_AN_ITEM } from "./pace.js";
import { go } from "./route.js";
import { stateFeed } from "./state.js";
import { timeline } from "./timeline.js";
import { Zoom } from "./zoom.js";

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
  const log = new EventLog(api, name);
  const zoom = new Zoom(drawTimeline);
  /** @type {Lease | null} */
  let lease = null;
  let historyRows = HISTORY_ROWS;

  function drawTimeline() {
    if (!log.isRead) return;
    const widen = button("Load the whole history", () => {
      log.widen();
      historyFeed.refresh();
    });
    render(
      byId("timeline"),
      timeline(grantsOf(log.events, lease), zoom),
      log.isPartial && note(`Drawn from the latest ${count(log.events.length)} events. `, widen),
    );
  }

  function drawHistory() {
    const showMore = () => {
      historyRows *= 4;
      drawHistory();
    };
    render(byId("history"), history(log.events, historyRows, showMore));
  }

  const factsFeed = new Feed({
    id: "lease-facts",
    isPolled: true,
    concerns: (event) => event.lease === name,
    async load({ signal }) {
      lease = await readLease(api, name, signal);
      render(byId("lease-facts"), leaseFacts(lease));
      render(byId("lease-actions"), isAdmin && lease && adminAction(api, lease));
      drawTimeline();
      return {
        rows: ROWS_AN_ITEM + 2 * (lease?.waiters ?? 0),
        changesInMs: lease?.remaining_ms || undefined,
      };
    },
  });
  const historyFeed = new Feed({
    id: "history",
    isPolled: false,
    concerns: (event) => event.lease === name,
    async load({ signal, afresh }) {
      await log.update(signal, afresh);
      drawTimeline();
      drawHistory();
      // Only new events are read, and each costs less than the change that wrote it.
      return { rows: 0 };
    },
  });
  const feeds = [factsFeed, historyFeed, stateFeed(api, name)];

  byId("close-detail").onclick = () => go({ lease: "" });
  render(byId("lease-name"), userText(name));
  byId("detail").hidden = false;
  byId("lease-name").focus();

  return () => {
    for (const feed of feeds) feed.stop();
    byId("detail").hidden = true;
    for (const id of ["lease-name", "lease-actions", "timeline"]) render(byId(id));
    // Hand the keyboard back to the row that it came from.
    const rows = [...byId("leases").querySelectorAll("tr")];
    rows
      .find((row) => row.dataset.key === name)
      ?.querySelector("a")
      ?.focus();
  };
}
