/** A queue's worker: it claims a task for each free slot, and records how each one went. */
import type { WorkOptions } from "./options.js";
import type { Task } from "./task.js";
/** How many of a worker's attempts ended each way. */
export interface Worked {
    completed: number;
    failed: number;
    lost: number;
}
export declare function work<Payload>(claim: (limit: number, patient: boolean) => Promise<Task<Payload>[]>, handler: (task: Task<Payload>) => unknown, { concurrency, signal }: WorkOptions): Promise<Worked>;
