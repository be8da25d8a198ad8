// Time left is the database's `remaining_ms`, counted down on the monotonic clock. The browser's
// wall clock plays no part, so it may be wrong.

import { h } from "./dom.js";
import { duration } from "./format.js";

/** @param {HTMLElement} element */
function draw(element) {
  const left = Number(element.dataset.deadline) - performance.now();
  const share = Math.min(1, Math.max(0, left / Number(element.dataset.ttl)));
  // Only the server knows whether a lease whose count has run out was renewed meanwhile.
  element.textContent = left > 0 ? duration(Math.max(left, 1000)) : "due";
  element.style.setProperty("--share", share.toFixed(3));
}

/** @param {import("./types.js").Lease} lease as just read */
export function countdown(lease) {
  const element = h("span", {
    class: "countdown",
    "data-deadline": Math.round(performance.now() + lease.remaining_ms),
    "data-ttl": lease.ttl_ms,
  });
  draw(element);
  return element;
}

setInterval(() => {
  if (document.hidden) return;
  for (const element of document.querySelectorAll(".countdown")) {
    draw(/** @type {HTMLElement} */ (element));
  }
}, 1000);
