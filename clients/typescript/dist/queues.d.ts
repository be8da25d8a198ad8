/** Queues as their owner sees them: adding tasks, reading them, and changing them in bulk. */
import type { Enqueued, TaskInfo } from "./answers.js";
import { type Query } from "./call.js";
import type { NewTask, TaskSelection } from "./options.js";
import type { Settings } from "./settings.js";
/** The key under which a worker stores what its handler returned. */
export declare const RESULT = "result";
export declare function onTheWire({ delayMs, maxAttempts, retryMs, ...rest }: NewTask): object;
export declare function enqueue(settings: Settings, queue: string, tasks: Iterable<NewTask> | AsyncIterable<NewTask>): Promise<Enqueued>;
export declare function listTasks<Value>(settings: Settings, query: Query): AsyncGenerator<TaskInfo<Value>>;
export declare function getTask<Value>(settings: Settings, query: Query): Promise<TaskInfo<Value> | undefined>;
export declare function change(settings: Settings, action: "retry" | "cancel" | "purge", queue: string, which: TaskSelection): Promise<number>;
/** The error of a later request, as one of the whole call, which had `sent` tasks before it. */
export declare function partWay(error: unknown, changed: number, sent?: number): unknown;
