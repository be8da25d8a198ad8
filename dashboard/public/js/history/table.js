import { button, row, table } from "../page/dom.js";
import { badge, count, instant, note, userText, userTexts, wrapped } from "../page/format.js";

/** @import { Child } from "../page/dom.js" */
/** @import { LeaseEvent } from "../types.js" */

const KEYS_NAMED = 4;

/**
 * @param {LeaseEvent} event
 * @returns {Child[]}
 */
function details(event) {
  const { type, keys = [], deleted = [], principal, reason, expires_at } = event;
  const { reserved_for, reserved_until } = event;
  const handOver =
    reserved_for && reserved_until
      ? [" for ", userText(reserved_for), " to take over by ", instant(reserved_until)]
      : [];
  switch (type) {
    case "written": {
      const set = keys.filter((key) => !deleted.includes(key));
      const sets = set.length ? ["set ", ...userTexts(set, KEYS_NAMED)] : [];
      const deletes = deleted.length ? ["deleted ", ...userTexts(deleted, KEYS_NAMED)] : [];
      return [...sets, sets.length > 0 && deletes.length > 0 && "; ", ...deletes];
    }
    case "fenced":
      return ["stale write to ", ...userTexts(keys, KEYS_NAMED), " refused"];
    case "failed":
      return event.error ? [userText(event.error)] : [];
    case "expired":
      return expires_at ? ["ran out at ", instant(expires_at)] : [];
    case "revoked":
    case "reopened":
    case "erased":
    case "enqueued":
    case "retried":
    case "cancelled":
    case "purged":
    case "configured":
    case "unreserved":
      return ["by ", userText(principal), ...handOver, ...(reason ? [": ", userText(reason)] : [])];
    default:
      return handOver;
  }
}

/**
 * The newest events as a table: the timeline in words.
 * @param {LeaseEvent[]} events oldest first
 * @param {number} shown
 * @param {() => void} showMore
 */
export function history(events, shown, showMore) {
  if (events.length === 0) return [note("No events are kept for this lease.")];
  const rows = events
    .slice(-shown)
    .reverse()
    .map((event) =>
      row(
        event.cursor,
        instant(event.at),
        badge(event.type),
        event.holder && wrapped(event.holder),
        event.token > 0 && String(event.token),
        details(event),
      ),
    );
  const hidden = events.length - shown;
  return [
    table(["When", "Event", "Holder", "Token", "Details"], rows),
    hidden > 0 && note(`${count(hidden)} earlier. `, button("Show more events", showMore)),
  ];
}
