import { EventLog } from "../history/event-log.js";
import { changesGrantsUnder, grantsOf } from "../history/grants.js";
import { history } from "../history/table.js";
import { timeline } from "../history/timeline.js";
import { Zoom } from "../history/zoom.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_REQUEST } from "../live/pace.js";
import { button, byId, h, render } from "../page/dom.js";
import { count, note } from "../page/format.js";
import { openPane } from "../page/panes.js";
import { adminAction } from "./actions.js";
import { leaseFacts } from "./facts.js";
import { overlapTables, rowsOf } from "./overlap.js";
import { stateFeed } from "./state.js";

/** @import { Api } from "../server/api.js" */
/** @import { Lease, Overlap } from "../types.js" */

const HISTORY_ROWS = 25;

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
  /** @type {Overlap | null} */
  let sharing = null;
  let historyRows = HISTORY_ROWS;

  function drawTimeline() {
    if (!log.isRead) return;
    const widen = button("Load the whole history", () => {
      log.widen();
      historyFeed.refresh();
    });
    render(
      byId("timeline"),
      timeline(grantsOf(log.events, lease, sharing), zoom),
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
    concerns: (event) => changesGrantsUnder(name, event),
    async load({ signal }) {
      /** @type {[Lease | null, Overlap]} */
      const [found, overlap] = await Promise.all([
        api.find("/v1/lease", { lease: name }, signal),
        api.get("/v1/holders", { lease: name }, signal),
      ]);
      const holders = overlap.holders.filter((one) => one.lease === name && one.mode === "shared");
      lease = found;
      sharing = { ...overlap, holders };
      render(
        byId("lease-facts"),
        leaseFacts(lease, sharing),
        h("div", { id: "overlap" }, overlapTables(lease, overlap, isAdmin ? api : null)),
      );
      render(byId("lease-actions"), isAdmin && lease && adminAction(api, lease));
      drawTimeline();
      return {
        rows: ROWS_A_REQUEST + 2 * (lease?.waiters ?? 0) + rowsOf(overlap),
        changesInMs: Math.min(...overlap.holders.map((grant) => grant.remaining_ms)),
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
  const closePane = openPane("lease", name);
  return () => {
    for (const feed of feeds) feed.stop();
    render(byId("timeline"));
    closePane();
  };
}
