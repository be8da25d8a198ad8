// How often the page reads. D1 bills rows, so the pace follows how closely somebody is looking.

/** About how many rows D1 counts for a request, and for each item of a page, temporary tables included. */
export const ROWS_A_REQUEST = 20;
export const ROWS_AN_ITEM = 8;
/** The same for queues, whose reads bring them up to date and work out what each task waits for. */
export const ROWS_A_QUEUE_REQUEST = 60;
export const ROWS_A_WAIT = 28;
/** The most rows that the server scans for one request. */
export const LONGEST_SCAN = 10_000;

// The history is read every `pollMs`. The other two are the rows a second that one part of the page
// may read: when it is known to have changed, and to find changes that write no event.
const IN_USE = { pollMs: 2000, changed: 1000, unchanged: 125 };
const UNTOUCHED = { pollMs: 2000, changed: 1000, unchanged: 10 };
const IDLE = { pollMs: 30_000, changed: 100, unchanged: 2 };

const UNTOUCHED_AFTER_MS = 30_000;
const IDLE_AFTER_MS = 10 * 60_000;

let lastInput = performance.now();

function pace() {
  const quietMs = performance.now() - lastInput;
  if (quietMs > IDLE_AFTER_MS) return IDLE;
  return quietMs > UNTOUCHED_AFTER_MS ? UNTOUCHED : IN_USE;
}

export const isIdle = () => pace() === IDLE;

export const pollMs = () => pace().pollMs;

/**
 * How long after reading so many rows they may be read again.
 * @param {number} rows
 * @param {boolean} hasChanged
 */
export const pauseAfter = (rows, hasChanged) =>
  (1000 * rows) / (hasChanged ? pace().changed : pace().unchanged);

/** @param {() => void} onReturn called when the tab is shown, or touched after being idle */
export function trackInput(onReturn) {
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"]) {
    document.addEventListener(type, () => {
      const wasAway = isIdle() || type === "visibilitychange";
      lastInput = performance.now();
      if (wasAway && !document.hidden) onReturn();
    });
  }
}
