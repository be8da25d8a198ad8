import { refreshAll } from "../live/follow.js";
import { messageOf } from "../server/api.js";
import { button, byId, h, onSubmit, render } from "./dom.js";

/** @import { Child } from "./dom.js" */

let noticeTimer = 0;

/** @param {Child[]} words */
function announce(words) {
  render(byId("notice"), words);
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => render(byId("notice")), 8000);
}

/** Takes every dialog and notice off the screen. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  render(byId("notice"));
}

/** Takes back what has been asked and not confirmed, since it was about another page. */
export function dropQuestions() {
  for (const dialog of document.querySelectorAll("dialog")) {
    if (dialog.querySelector("form:not([aria-busy])")) dialog.close();
  }
}

/**
 * A labelled field of a dialog.
 * @param {string} label
 * @param {Record<string, string | number | boolean | undefined>} attributes
 */
export const input = (label, attributes) =>
  h("label", {}, label, h("input", { autocomplete: "off", ...attributes }));

/**
 * Opens a modal dialog that leaves the page when closed.
 * @param {string} title
 * @param {HTMLElement} content
 */
export function openDialog(title, content) {
  const heading = h("h2", { id: "dialog-title" }, title);
  const dialog = h("dialog", { class: "card", "aria-labelledby": heading.id }, heading, content);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before an action, and stays open with the reason if the action fails.
 * @param {object} action
 * @param {string} action.verb the label of the button that goes ahead
 * @param {string} [action.dismissal] the label of the one that does not
 * @param {string} action.title
 * @param {Child[]} action.words what will happen
 * @param {HTMLElement[]} [action.fields]
 * @param {(form: HTMLFormElement) => Promise<Child[]>} action.run gives what the answer says happened
 */
export function confirmAction({ verb, dismissal = "Cancel", title, words, fields = [], run }) {
  const progress = h("span", { class: "muted", role: "status" });
  const failure = h("p", { class: "problem", role: "alert" });
  const cancel = button(dismissal, () => dialog.close());
  const proceed = h("button", { type: "submit", class: "danger" }, verb);
  const choices = h("div", { class: "choices" }, progress, cancel, proceed);
  const form = h("form", {}, h("p", {}, words), fields, failure, choices);
  const dialog = openDialog(title, form);

  /**
   * A request that has been sent cannot be called back, so nothing offers to.
   * @param {boolean} isSent
   */
  function setSent(isSent) {
    cancel.disabled = isSent;
    dialog.setAttribute("closedby", isSent ? "none" : "closerequest");
    // For browsers that lack `closedby`.
    dialog.oncancel = () => !isSent;
    render(progress, isSent && "Sent. Waiting for the answer…");
  }

  onSubmit(form, async () => {
    setSent(true);
    render(failure);
    try {
      announce(await run(form));
      dialog.close();
    } catch (error) {
      render(failure, messageOf(error));
    }
    setSent(false);
    refreshAll();
  });
  return dialog;
}
