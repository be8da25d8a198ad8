// What an admin can do to a lease. Each action names the token that was on screen when its dialog
// opened, so confirming late cannot touch a successor's grant.

import { confirmAction } from "../page/dialog.js";
import { button, field, h } from "../page/dom.js";
import { instant, userText } from "../page/format.js";

/** @import { Api } from "../server/api.js" */
/** @import { Lease } from "../types.js" */

const AS_TYPED = { autocapitalize: "off", autocorrect: "off", spellcheck: "false" };
const HAND_OVER_SECONDS = { type: "number", value: 30, min: 1, max: 7 * 86_400, required: true };

/**
 * @param {string} label
 * @param {Record<string, string | number | boolean>} attributes
 */
const input = (label, attributes) =>
  h("label", {}, label, h("input", { autocomplete: "off", ...attributes }));

/**
 * @param {Api} api
 * @param {{lease: string, token: number, holder: string}} grant
 */
function askToRevoke(api, { lease, token, holder }) {
  confirmAction({
    verb: "Revoke",
    title: "Revoke this grant?",
    words: [userText(holder), " loses ", userText(lease), ", and its later writes are refused."],
    fields: [
      input("Reason (optional)", { name: "reason" }),
      input("Hand over to holder (optional)", { name: "reserve_for", ...AS_TYPED }),
      input("Seconds that holder has to take over", { name: "seconds", ...HAND_OVER_SECONDS }),
    ],
    async run(form) {
      const successor = field(form, "reserve_for").value.trim();
      const reserve_ms = 1000 * field(form, "seconds").valueAsNumber;
      const { replayed, reserved_for, reserved_until } = await api.post("/v1/revoke", {
        lease,
        token,
        reason: field(form, "reason").value.trim() || null,
        ...(successor && { reserve_for: successor, reserve_ms }),
      });
      if (reserved_for) {
        const reservation = [userText(reserved_for), " until ", instant(reserved_until)];
        return ["Revoked ", userText(lease), ", and reserved it for ", ...reservation, "."];
      }
      if (!replayed) return ["Revoked ", userText(lease), "."];
      const dropped = successor ? " This request made no hand-over." : "";
      throw new Error(`Nothing was changed: this grant had already been revoked.${dropped}`);
    },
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
    async run() {
      const { replayed } = await api.post("/v1/reopen", { lease, token });
      if (replayed) throw new Error("Nothing was changed: this lease had already been reopened.");
      return ["Reopened ", userText(lease), "."];
    },
  });
}

/**
 * @param {Api} api
 * @param {{lease: string, token: number, holder: string}} grant
 */
export const revokeButton = (api, grant) => button("Revoke…", () => askToRevoke(api, grant));

/**
 * The button for the lease as it stands.
 * @param {Api} api
 * @param {Lease} lease
 */
export function adminAction(api, lease) {
  if (lease.status === "held") return revokeButton(api, lease);
  if (lease.status === "completed") return button("Reopen…", () => askToReopen(api, lease));
  return null;
}
