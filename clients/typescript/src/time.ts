/** The two clocks may part by this much unnoticed, which the margin of a deadline covers. */
const TOLERANCE_MS = 20;

let offset: number | undefined;
let slept = 0;

/**
 * Monotonic milliseconds, which go on while the machine sleeps. `performance.now` stops then and
 * the wall clock does not, so what the wall clock gains is added. Setting it back changes nothing.
 */
export function now(): number {
  const awake = performance.now();
  const current = Date.now() - awake;
  offset ??= current;
  if (Math.abs(current - offset) > TOLERANCE_MS) {
    slept += Math.max(0, current - offset);
    offset = current;
  }
  return awake + slept;
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, Math.ceil(ms));
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** Waits for the next turn of the event loop. On Node, a timer would take a millisecond. */
export function nextTurn(): Promise<void> {
  const { setImmediate = setTimeout } = globalThis as { setImmediate?: (run: () => void) => void };
  return new Promise((resolve) => setImmediate(() => resolve()));
}

/** Pauses after a wait that ended at once, so that calling again is never a busy loop. */
export async function breathe(started: number, signal?: AbortSignal): Promise<void> {
  if (now() - started < 1000) await sleep(50 + Math.random() * 200, signal);
}
