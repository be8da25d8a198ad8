import { messageOf } from "./api.js";
import { button, byId, h, onSubmit, render } from "./dom.js";
import { refreshAll } from "./feed.js";

/** @import { Child } from "./dom.js" */

let noticeTimer = 0;

/** @param {Child[]} words */
function announce(words) {
  render(byId("notice"), words);
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => render(byId("notice")), 8000);
}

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
 * @param {string} action.title
 * @param {Child[]} action.words what will happen
 * @param {HTMLElement[]} [action.fields]
 * @param {(form: HTMLFormElement) => Promise<unknown>} action.run
 * @param {Child[]} action.done what to say afterwards
 */
export function confirmAction({ verb, title, words, fields = [], run, done }) {
  const failure = h("p", { class: "problem", role: "alert" });
  const cancel = button("Cancel", () => dialog.close());
  const proceed = h("button", { type: "submit", class: "danger" }, verb);
  const choices = h("div", { class: "choices" }, cancel, proceed);
  const form = h("form", {}, h("p", {}, words), fields, failure, choices);
  const dialog = openDialog(title, form);
  let running = false;
  onSubmit(form, async () => {
    if (running) return;
    running = true;
    try {
      await run(form);
      dialog.close();
      announce(done);
    } catch (error) {
      failure.textContent = messageOf(error);
    }
    running = false;
    refreshAll();
  });
}
