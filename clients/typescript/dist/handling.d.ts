/** One attempt at a task: running its handler, and recording how that ended. */
import type { Ending, Hold } from "./hold.js";
import type { Settings } from "./settings.js";
import { Task } from "./task.js";
export interface Job<Payload> {
    handler: (task: Task<Payload>) => unknown;
    onError: (error: unknown, task: Task<Payload>) => void;
    maxHoldMs: number;
    /** The worker's stop. */
    signal: AbortSignal;
}
/** Calls the handler at once. The ending is sent with the settings `finishing`. */
export declare function attemptTask<Payload>(settings: Settings, finishing: Settings, hold: Hold, job: Job<Payload>): Promise<Ending | "lost">;
