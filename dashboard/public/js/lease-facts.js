import { countdown } from "./countdown.js";
import { confirmAction } from "./dialog.js";
import { button, field, h } from "./dom.js";
import { badge, clipped, count, instant, note, userText } from "./format.js";

/** @import { Api } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Lease } from "./types.js" */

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

/** @param {Lease | null} lease */
export function leaseFacts(lease) {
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

/**
 * The token is fixed when the dialog opens, so confirming late cannot end a successor's grant.
 * @param {Api} api
 * @param {Lease} grant
 */
function askToRevoke(api, { lease, token, holder }) {
  const optional = (/** @type {string} */ label, /** @type {string} */ name) =>
    h("label", {}, `${label} (optional)`, h("input", { name, autocomplete: "off" }));
  confirmAction({
    verb: "Revoke",
    title: "Revoke this grant?",
    words: [userText(holder), " loses ", userText(lease), ", and its later writes are refused."],
    fields: [optional("Reason", "reason"), optional("Hand over to holder", "reserve_for")],
    run: (form) =>
      api.post("/v1/revoke", {
        lease,
        token,
        reason: field(form, "reason").value.trim() || null,
        reserve_for: field(form, "reserve_for").value.trim() || null,
      }),
    done: ["Revoked ", userText(lease), "."],
  });
}

/**
 * @param {Api} api
 * @param {Lease} grant
 */
function askToReopen(api, { lease, token }) {
  confirmAction({
    verb: "Reopen",
    title: "Reopen this lease?",
    words: [userText(lease), " can be acquired and claimed again. Its state is kept."],
    run: () => api.post("/v1/reopen", { lease, token }),
    done: ["Reopened ", userText(lease), "."],
  });
}

/**
 * What an admin can do to the lease as it stands.
 * @param {Api} api
 * @param {Lease} lease
 */
export function adminAction(api, lease) {
  if (lease.status === "held") return button("Revoke…", () => askToRevoke(api, lease));
  if (lease.status === "completed") return button("Reopen…", () => askToReopen(api, lease));
  return null;
}
