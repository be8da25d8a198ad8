import { countdown } from "../live/clock.js";
import { h } from "../page/dom.js";
import { badge, clipped, count, instant, note, userText } from "../page/format.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Lease, Overlap } from "../types.js" */

/**
 * @param {string} label
 * @param {Child[]} value
 */
const fact = (label, ...value) =>
  h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, value));

/** @param {Lease} lease */
function queueOf({ queue = [], waiters }) {
  const places = queue.map(({ holder, since }) =>
    h("li", {}, clipped(holder), h("span", { class: "muted" }, "since ", instant(since))),
  );
  const rest = waiters > queue.length && `and ${count(waiters - queue.length)} more`;
  return fact("Queue", h("ol", { class: "queue" }, places), rest);
}

/**
 * @param {Lease | null} lease
 * @param {Overlap} sharing its shared grants
 */
export function leaseFacts(lease, { holders, more }) {
  if (holders.length > 0) {
    return h(
      "dl",
      { class: "facts" },
      fact("Status", badge("shared")),
      fact("Holders", count(holders.length), more && " or more"),
      lease && lease.waiters > 0 && queueOf(lease),
    );
  }
  if (!lease) {
    return note(
      "No grant on record: this lease was never acquired, or ended long ago. Its state is kept.",
    );
  }
  const held = lease.status === "held";
  const { reserved_for, reserved_until } = lease;
  return h(
    "dl",
    { class: "facts" },
    fact("Status", badge(lease.status)),
    fact(held ? "Holder" : "Last holder", userText(lease.holder)),
    held && fact("Time left", countdown(lease)),
    fact("Acquired", instant(lease.acquired_at)),
    fact("Key", userText(lease.principal)),
    fact("Token", h("code", {}, String(lease.token))),
    reserved_for !== null &&
      reserved_until !== null &&
      fact("Reserved for", userText(reserved_for), " until ", instant(reserved_until)),
    lease.waiters > 0 && queueOf(lease),
    lease.meta !== "null" && fact("Meta", h("pre", {}, userText(lease.meta))),
  );
}
