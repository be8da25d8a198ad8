import { button, h } from "./dom.js";

/** Walks a cursor-paged list both ways, by remembering the cursors it has passed. */
export class Pager {
  /** @type {string[]} */
  #trail = [];
  #onTurn;

  /** @param {() => void} onTurn */
  constructor(onTurn) {
    this.#onTurn = onTurn;
  }

  /** The cursor of the current page; empty for the first. */
  get after() {
    return this.#trail.at(-1) ?? "";
  }

  reset() {
    this.#trail = [];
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
      button(
        name,
        () => {
          if (!to) return;
          this.#trail = to;
          this.#onTurn();
        },
        { "aria-disabled": !to },
      );
    return h(
      "nav",
      { class: "pager", "aria-label": `Pages of ${label}` },
      h("span", { class: "muted" }, `Page ${trail.length + 1}`),
      turn("First", trail.length > 0 && []),
      turn("Previous", trail.length > 0 && trail.slice(0, -1)),
      turn("Next", next !== null && [...trail, next]),
    );
  }
}
