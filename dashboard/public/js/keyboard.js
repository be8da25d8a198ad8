import { byId, field, formById } from "./dom.js";
import { currentRoute, go } from "./route.js";

/**
 * Moves the focus to a neighbouring lease, or into the list from its filter.
 * @param {Element} from
 * @param {number} step
 */
function moveInList(from, step) {
  const links = [...byId("leases").querySelectorAll("tr a")];
  const index = links.indexOf(from);
  if (index < 0 && from !== field(formById("filters"), "prefix")) return false;
  /** @type {HTMLElement | undefined} */ (links[index + step])?.focus();
  return true;
}

/**
 * @param {string} key
 * @param {Element} target
 * @returns {boolean} whether the key was a shortcut
 */
function shortcut(key, target) {
  if (key === "ArrowDown" || key === "ArrowUp")
    return moveInList(target, key === "ArrowUp" ? -1 : 1);
  if (target.matches("input, textarea, select")) return false;
  if (key === "/") field(formById("filters"), "prefix").focus();
  else if (key === "Escape" && currentRoute().lease) go({ lease: "" });
  else return false;
  return true;
}

/** @param {KeyboardEvent} event */
export function onKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (byId("leases-view").hidden || document.querySelector("dialog")) return;
  if (event.target instanceof Element && shortcut(event.key, event.target)) event.preventDefault();
}
