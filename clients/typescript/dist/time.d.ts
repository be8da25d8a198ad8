/**
 * Monotonic milliseconds, which go on while the machine sleeps. `performance.now` stops then and
 * the wall clock does not, so what the wall clock gains is added. Setting it back changes nothing.
 */
export declare function now(): number;
export declare function sleep(ms: number, signal?: AbortSignal): Promise<void>;
/** Waits for the next turn of the event loop. On Node, a timer would take a millisecond. */
export declare function nextTurn(): Promise<void>;
/** Pauses after a wait that ended at once, so that calling again is never a busy loop. */
export declare function breathe(started: number, signal?: AbortSignal): Promise<void>;
