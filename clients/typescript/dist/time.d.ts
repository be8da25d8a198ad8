/** Monotonic milliseconds. */
export declare function now(): number;
export declare function sleep(ms: number, signal?: AbortSignal): Promise<void>;
/** Pauses after a wait that ended at once, so that calling again is never a busy loop. */
export declare function breathe(started: number, signal?: AbortSignal): Promise<void>;
