import { countdown } from "../live/clock.js";
import { h } from "../page/dom.js";
import { badge, count, fact, facts, instant, note, userText } from "../page/format.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Lease, Overlap } from "../types.js" */

/**
 * Who is to have the lease next.
 * @param {Lease} lease
 */
function successors({ queue = [], waiters, reserved_for, reserved_until }) {
  const places = queue.map(({ holder, since }) =>
    h("li", {}, userText(holder), h("span", { class: "muted" }, "since ", instant(since))),
  );
  const rest = waiters > queue.length && `and ${count(waiters - queue.length)} more`;
  return [
    reserved_for !== null &&
      reserved_until !== null &&
      fact("Reserved for", userText(reserved_for), " until ", instant(reserved_until)),
    waiters > 0 && fact("Waiters", h("ol", { class: "queue" }, places), rest),
  ];
}

/** @param {Lease} lease */
function grantFacts(lease) {
  const held = lease.status === "held";
  return [
    fact(held ? "Holder" : "Last holder", userText(lease.holder)),
    held && fact("Time left", countdown(lease)),
    fact("Acquired", instant(lease.acquired_at)),
    lease.principal && fact("Key", userText(lease.principal)),
    fact("Token", h("code", {}, String(lease.token))),
    lease.meta !== "null" && fact("Meta", h("pre", {}, userText(lease.meta))),
  ];
}

/**
 * @param {Lease | null} lease its record
 * @param {Lease | null} grant that record, unless its grant was an earlier task's
 * @param {Overlap} sharing its shared grants
 * @param {{first: Child[], last: Child[]} | null} task what goes around these facts, if it is a task
 */
export function leaseFacts(lease, grant, { holders, more }, task) {
  const isShared = holders.length > 0;
  const status = isShared ? "shared" : grant?.status;
  if (!task && !status) {
    return note(
      "No grant on record: this lease was never acquired, or ended long ago. Its state is kept.",
    );
  }
  return facts(
    ...(task?.first ?? [status && fact("Status", badge(status))]),
    isShared && fact("Holders", count(holders.length), more && " or more"),
    ...(grant && !isShared ? grantFacts(grant) : []),
    ...(lease ? successors(lease) : []),
    ...(task?.last ?? []),
  );
}
