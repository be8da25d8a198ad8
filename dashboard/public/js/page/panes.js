// The views of leases and of queues are each a list, with one row open in a pane beside it.

import { byId, render } from "./dom.js";
import { userText } from "./format.js";
import { currentRoute, go } from "./route.js";

/** The links of the list that is on screen. */
export const listLinks = () => [
  .../** @type {NodeListOf<HTMLElement>} */ (
    document.querySelectorAll(".view:not([hidden]) .rows td:first-child a")
  ),
];

/** @param {HTMLElement} link */
const nameOf = (link) => link.closest("tr")?.dataset.key;

export function markOpenRow() {
  const { view, lease, queue } = currentRoute();
  const open = view === "queues" ? queue : lease;
  for (const link of listLinks()) link.ariaCurrent = nameOf(link) === open ? "true" : null;
}

/**
 * Opens a pane, and gives the function that takes it away.
 * @param {"lease" | "queue"} kind
 * @param {string} name
 */
export function openPane(kind, name) {
  const [pane, heading] = [byId(`${kind}-pane`), byId(`${kind}-name`)];
  byId(`close-${kind}`).onclick = () => go({ [kind]: "" });
  render(heading, userText(name));
  pane.hidden = false;
  heading.focus();
  return () => {
    pane.hidden = true;
    render(heading);
    render(byId(`${kind}-actions`));
    // Hand the keyboard back to the row that it came from.
    listLinks()
      .find((link) => nameOf(link) === name)
      ?.focus();
  };
}
