import { listLinks } from "./panes.js";
import { currentRoute, go } from "./route.js";

/**
 * Moves the focus to a neighbouring row, or into the list from its filter.
 * @param {HTMLElement} from
 * @param {HTMLElement} filter
 * @param {number} step
 */
function moveInList(from, filter, step) {
  const links = listLinks();
  const index = links.indexOf(from);
  if (index < 0 && from !== filter) return false;
  links[index + step]?.focus();
  return true;
}

/**
 * @param {string} key
 * @param {HTMLElement} target
 * @param {HTMLElement} filter
 * @returns {boolean} whether the key was a shortcut
 */
function shortcut(key, target, filter) {
  if (key === "ArrowDown" || key === "ArrowUp")
    return moveInList(target, filter, key === "ArrowUp" ? -1 : 1);
  if (target.matches("input, textarea, select")) return false;
  const { lease, queue } = currentRoute();
  if (key === "/") filter.focus();
  else if (key === "Escape" && (lease || queue)) go({ lease: "", queue: "" });
  else return false;
  return true;
}

/** @param {KeyboardEvent} event */
export function onKeyDown(event) {
  const { key, target } = event;
  /** @type {HTMLElement | null} */
  const filter = document.querySelector(".view:not([hidden]) [name=prefix]");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (!filter || document.querySelector("dialog")) return;
  if (target instanceof HTMLElement && shortcut(key, target, filter)) event.preventDefault();
}
