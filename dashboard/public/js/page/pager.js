// Walks a cursor-paged list both ways, by keeping the cursors that it has passed in the URL.

import { button, h } from "./dom.js";
import { currentRoute, go } from "./route.js";

export class Pager {
  #field;

  /** @param {"page" | "key_page" | "task_page"} field of the route */
  constructor(field) {
    this.#field = field;
  }

  get #trail() {
    return currentRoute()[this.#field].split(" ").filter(Boolean);
  }

  /** The cursor of the current page; empty for the first. */
  get after() {
    return this.#trail.at(-1) ?? "";
  }

  /**
   * @param {string} label what is being paged
   * @param {string | null} next
   */
  controls(label, next) {
    const trail = this.#trail;
    if (trail.length === 0 && !next) return null;
    // `aria-disabled`, because a button that becomes `disabled` drops the keyboard's focus.
    const turn = (/** @type {string} */ name, /** @type {string[] | false} */ to) =>
      button(name, () => to && this.#turnTo(to, label), { "aria-disabled": !to });
    return h(
      "nav",
      { class: "pager", "aria-label": `Pages of ${label}` },
      h("span", { class: "muted" }, `Page ${trail.length + 1}`),
      turn("First", trail.length > 0 && []),
      turn("Previous", trail.length > 0 && trail.slice(0, -1)),
      turn("Next", next !== null && [...trail, next]),
    );
  }

  /**
   * @param {string[]} trail
   * @param {string} label
   */
  #turnTo(trail, label) {
    go({ [this.#field]: trail.join(" ") });
    const list = document.querySelector(`[aria-label="Pages of ${label}"]`)?.parentElement;
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  }
}
