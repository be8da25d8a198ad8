// A queue's settings: what they are, and the dialogs that change them.

import { confirmAction, input } from "../page/dialog.js";
import { button, field } from "../page/dom.js";
import { count, duration, fact, facts, userText } from "../page/format.js";

/** @import { Api } from "../server/api.js" */
/** @import { Queue } from "../types.js" */

const HOUR_MS = 3_600_000;
const LONGEST_MS = 366 * 24 * HOUR_MS;

/** @param {Queue} queue */
export const settingsFacts = ({ concurrency, rate, keep_ms }) =>
  facts(
    fact("Running at once", concurrency ? `at most ${count(concurrency)}` : "no limit"),
    fact("Starts", rate ? `at most ${count(rate.count)} in ${duration(rate.per_ms)}` : "no limit"),
    fact("Finished tasks are kept", keep_ms ? `for ${duration(keep_ms)}` : "until purged"),
  );

/**
 * @param {Api} api
 * @param {Queue} queue
 */
function askToPauseOrResume(api, { queue, paused }) {
  const verb = paused ? "Resume" : "Pause";
  const effect = paused ? " can start again." : " will not start. Those that are running go on.";
  confirmAction({
    verb,
    title: `${verb} this queue?`,
    words: ["The tasks of ", userText(queue), effect],
    async run() {
      await api.post("/v1/queues", { queue, paused: !paused });
      return [`${verb}d `, userText(queue), "."];
    },
  });
}

/**
 * @param {Api} api
 * @param {Queue} queue
 */
function askForSettings(api, { queue, concurrency, rate, keep_ms }) {
  const limit = { type: "number", min: 0, max: 10_000 };
  const time = (/** @type {number} */ unitMs, /** @type {number} */ ms) => ({
    type: "number",
    min: 0,
    max: LONGEST_MS / unitMs,
    step: "any",
    value: ms / unitMs || "",
  });
  confirmAction({
    verb: "Save",
    title: "Queue settings",
    words: ["These hold for all workers of ", userText(queue), ". An empty field sets no limit."],
    fields: [
      input("Most tasks running at once", { name: "running", ...limit, value: concurrency || "" }),
      input("Most tasks started in a period", { name: "starts", ...limit, value: rate?.count }),
      input("That period, in seconds", { name: "period", ...time(1000, rate?.per_ms ?? 60_000) }),
      input("Hours until a finished task is purged with its state, those here now included", {
        name: "keep",
        ...time(HOUR_MS, keep_ms ?? 0),
      }),
    ],
    async run(form) {
      const number = (/** @type {string} */ name, unit = 1) => {
        const typed = unit * Number(field(form, name).value);
        return typed > 0 ? Math.max(1, Math.round(typed)) : 0;
      };
      // Only what was edited is sent, so that another admin's change to the rest stands.
      const isEdited = (/** @type {string} */ name) =>
        field(form, name).value !== field(form, name).defaultValue;
      const rate = { count: number("starts"), per_ms: number("period", 1000) };
      if (rate.count > 0 && rate.per_ms === 0) throw new Error("A limit on starts needs a period.");
      const changes = {
        ...(isEdited("running") && { concurrency: number("running") }),
        ...((isEdited("starts") || isEdited("period")) && { rate }),
        ...(isEdited("keep") && { keep_ms: number("keep", HOUR_MS) }),
      };
      if (Object.keys(changes).length === 0) return ["No setting was changed."];
      await api.post("/v1/queues", { queue, ...changes });
      return ["Saved the settings of ", userText(queue), "."];
    },
  });
}

/**
 * @param {Api} api
 * @param {Queue} queue
 */
export const settingsActions = (api, queue) => [
  button(queue.paused ? "Resume…" : "Pause…", () => askToPauseOrResume(api, queue)),
  button("Settings…", () => askForSettings(api, queue)),
];
