import { setDatabaseTime } from "../live/clock.js";
import { Feed } from "../live/feed.js";
import { LONGEST_SCAN } from "../live/pace.js";
import { byId, h, render } from "../page/dom.js";
import { count, duration } from "../page/format.js";

const ROWS_AT_LEAST = 40;
const FENCED = "Writes fenced";

/**
 * @param {string} label
 * @param {number} number
 * @param {string} remark
 * @param {boolean} [isFloor] the server stopped counting
 */
const tile = (label, number, remark, isFloor) =>
  h(
    "div",
    { class: "card tile", "data-key": label },
    h("dt", {}, label === FENCED ? h("a", { href: "#view=fenced" }, label) : label),
    h(
      "dd",
      {},
      h("strong", {}, count(number), isFloor && "+"),
      h("span", { class: "muted" }, remark),
    ),
  );

/** @param {import("../types.js").Stats} stats */
function tiles(stats) {
  const longest = (/** @type {number | null} */ ms) => (ms ? `longest for ${duration(ms)}` : "");
  const bytes = stats.service?.database_bytes;
  const size = bytes ? `database of ${(bytes / 1e6).toFixed(1)} MB` : "";
  // `more` does not say which count stopped. One of waiters can stop short, among those who have left.
  const isFloor = (/** @type {number} */ counted) => stats.more && counted >= LONGEST_SCAN;
  const [held, fenced] = [stats.leases_held + stats.leases_overdue, stats.writes_fenced].map(
    isFloor,
  );
  const waiters = isFloor(stats.waiters) || (stats.more && !held && !fenced);
  return h(
    "dl",
    { class: "tiles" },
    tile(
      "Leases held",
      stats.leases_held,
      held ? "counting stops here" : longest(stats.longest_hold_ms),
      held,
    ),
    tile("Waiters", stats.waiters, longest(stats.longest_wait_ms), waiters),
    tile(FENCED, stats.writes_fenced, "refused as stale", fenced),
    stats.service && tile("Events kept", stats.service.events_kept, size),
  );
}

/**
 * The server reads a row for each thing it counts, and for the events that clean-up has yet to tally.
 * @param {import("../types.js").Stats} stats
 */
function rowsCounted({ leases_held, leases_overdue, waiters, writes_fenced, service }) {
  const events = service ? Math.min(service.cleanup_backlog, LONGEST_SCAN) : writes_fenced;
  return ROWS_AT_LEAST + leases_held + leases_overdue + waiters + events;
}

/**
 * Shows the totals within the key's scope.
 * @param {import("../server/api.js").Api} api
 */
export function showStats(api) {
  const feed = new Feed({
    id: "stats",
    isPolled: true,
    concerns: (event) => event.type !== "written",
    async load({ signal }) {
      /** @type {import("../types.js").Stats} */
      const stats = await api.get("/v1/stats", {}, signal);
      setDatabaseTime(stats.now);
      render(byId("stats"), tiles(stats));
      return { rows: rowsCounted(stats) };
    },
  });
  return () => feed.stop();
}
