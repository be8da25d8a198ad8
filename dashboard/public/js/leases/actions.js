// What an admin can do to a lease. Each action names the token or the holder that was on screen when
// its dialog opened, so confirming late cannot touch a successor's grant or reservation.

import { confirmAction, input } from "../page/dialog.js";
import { button, field, h } from "../page/dom.js";
import { instant, userText } from "../page/format.js";

/** @import { Child } from "../page/dom.js" */
/** @import { Api } from "../server/api.js" */
/** @import { EventPage, Lease } from "../types.js" */
/** @typedef {{lease: string, token: number, holder: string, mode?: string}} Grant */

const AS_TYPED = { autocapitalize: "off", autocorrect: "off", spellcheck: "false" };
const HAND_OVER_SECONDS = { type: "number", value: 30, min: 1, max: 7 * 86_400, required: true };
const WAITERS_OFFERED = 8;
const RECENT_EVENTS = 200;

/** @param {string[]} waiters */
function handOverFields(waiters) {
  const successor = input("Hand over to holder (optional)", { name: "reserve_for", ...AS_TYPED });
  const offers = [...new Set(waiters)].slice(0, WAITERS_OFFERED).map((holder) => {
    const onclick = () => {
      /** @type {HTMLInputElement} */ (successor.control).value = holder;
    };
    return h("button", { type: "button", onclick }, userText(holder));
  });
  return [
    successor,
    h("div", { class: "offers muted" }, offers.length ? "Waiting now:" : "Nobody waits.", offers),
    input("Seconds that holder has to take over, while nobody else can", {
      name: "seconds",
      ...HAND_OVER_SECONDS,
    }),
  ];
}

/**
 * What the history says of a grant: whether a revoke is what ended it, and its hand-over unless
 * that was called off. The answer to a revoke tells neither, if the grant had ended first.
 * @param {Api} api
 * @param {Grant} grant
 */
async function readEnding(api, { lease, token }) {
  /** @type {EventPage} */
  const page = await api.get("/v1/events", { lease, last: RECENT_EVENTS });
  const events = page.events.filter((event) => event.token === token);
  return {
    wasLive: events.some(({ type }) => type === "revoked"),
    hadEnded: events.some(({ type }) => type === "reserved"),
    handOver: events.findLast((event) => event.reserved_for || event.type === "unreserved"),
  };
}

/**
 * @param {Api} api
 * @param {Grant} grant
 * @param {HTMLFormElement} form
 * @returns {Promise<Child[]>}
 */
async function revoke(api, grant, form) {
  const { lease, token } = grant;
  const successor = field(form, "reserve_for")?.value.trim().normalize();
  const answer = await api.post("/v1/revoke", {
    lease,
    token,
    reason: field(form, "reason").value.trim() || null,
    ...(successor && {
      reserve_for: successor,
      reserve_ms: 1000 * field(form, "seconds").valueAsNumber,
    }),
  });
  const name = userText(lease);
  if (!successor && !answer.replayed) return ["Revoked ", name, "."];
  const refusal = "Nothing was changed: this grant had already been revoked.";
  if (!successor) throw new Error(refusal);

  const ending = await readEnding(api, grant).catch(() => null);
  const { reserved_for, reserved_until } = answer.replayed ? (ending?.handOver ?? {}) : answer;
  if (reserved_for !== successor) {
    const other = reserved_for ? ` It was handed over to ${reserved_for}.` : "";
    const own = ending?.wasLive || ending?.hadEnded ? " This request made no hand-over." : "";
    throw new Error(refusal + own + other);
  }
  const reservation = [userText(successor), " until ", instant(reserved_until), "."];
  if (answer.replayed) return [name, " had already been handed over to ", ...reservation];
  if (ending?.wasLive) return ["Revoked ", name, ", and reserved it for ", ...reservation];
  const how = ending?.hadEnded ? "had already ended" : "is over";
  return [`The grant ${how}. Reserved `, name, " for ", ...reservation];
}

/**
 * @param {Api} api
 * @param {Grant} grant
 * @param {string[]} waiters the holders that it could be handed over to
 */
export const revokeButton = (api, grant, waiters) =>
  button("Revoke…", () =>
    confirmAction({
      verb: "Revoke",
      title: "Revoke this grant?",
      words: [
        userText(grant.holder),
        " loses ",
        userText(grant.lease),
        ", and its later writes are refused.",
      ],
      fields: [
        input("Reason (optional)", { name: "reason" }),
        ...(grant.mode === "shared" ? [] : handOverFields(waiters)),
      ],
      run: (form) => revoke(api, grant, form),
    }),
  );

/**
 * @param {Api} api
 * @param {Lease} lease
 */
const reopenButton = (api, { lease, token }) =>
  button("Reopen…", () =>
    confirmAction({
      verb: "Reopen",
      title: "Reopen this lease?",
      words: [userText(lease), " can be acquired and claimed again. Its state is kept."],
      async run() {
        const { replayed } = await api.post("/v1/reopen", { lease, token });
        if (replayed) throw new Error("Nothing was changed: this lease had already been reopened.");
        return ["Reopened ", userText(lease), "."];
      },
    }),
  );

/**
 * @param {Api} api
 * @param {Lease} lease
 */
export const unreserveButton = (api, { lease, reserved_for: holder }) =>
  holder !== null &&
  button("End reservation…", () =>
    confirmAction({
      verb: "End reservation",
      title: "End this reservation?",
      words: [
        userText(lease),
        " is no longer kept for ",
        userText(holder),
        ". Anyone can have it.",
      ],
      async run() {
        const { unreserved } = await api.post("/v1/unreserve", { lease, holder });
        if (!unreserved)
          throw new Error("Nothing was changed: that reservation had already ended.");
        return ["Ended the reservation of ", userText(lease), "."];
      },
    }),
  );

/**
 * The buttons for the lease as it stands.
 * @param {Api} api
 * @param {Lease} lease
 * @param {string[]} waiters
 */
export const leaseActions = (api, lease, waiters) => [
  lease.status === "held" && revokeButton(api, lease, waiters),
  lease.status === "completed" && reopenButton(api, lease),
  unreserveButton(api, lease),
];
