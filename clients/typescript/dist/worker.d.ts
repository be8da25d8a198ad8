/** A queue's worker: it claims a task for each free slot, and counts how the attempts end. */
import type { Holds } from "./acquire.js";
import type { ClaimOptions } from "./options.js";
import type { Settings } from "./settings.js";
import type { Task } from "./task.js";
export interface WorkOptions extends Pick<ClaimOptions, "holder" | "ttlMs" | "maxHoldMs"> {
    /** How many tasks to run at once. Default: 1. */
    concurrency?: number;
    /** Returns once no task is ready, delayed or running. */
    untilDrained?: boolean;
    /** Stops claiming. The worker returns when its running handlers have finished. */
    signal?: AbortSignal;
    /** Is told of each attempt that fails or is lost. Default: `console.error`. */
    onError?: (error: unknown, task: Task) => void;
}
/** How many of a worker's attempts ended each way. */
export interface Worked {
    completed: number;
    failed: number;
    lost: number;
}
type Claim = (via: Settings, limit: number, patient: boolean, stop: AbortSignal) => Promise<Holds>;
export declare function work<Payload>(settings: Settings, claim: Claim, handler: (task: Task<Payload>) => unknown, { concurrency, maxHoldMs, onError, signal: given }: WorkOptions): Promise<Worked>;
export {};
