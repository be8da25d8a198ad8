/** Queues as their owner sees them: adding tasks, reading them, and changing them in bulk. */
import type { Enqueued, QueueInfo, TaskInfo } from "./answers.js";
import { RawJson } from "./json.js";
import type { EnqueueOptions, FollowUp, NewTask, PurgeOptions, QueueSettings, WaitOptions } from "./options.js";
import type { Settings } from "./settings.js";
import * as wire from "./wire.js";
/** The key under which a worker stores what its handler returned. */
export declare const RESULT = "result";
/** An `enqueue` option as it is now: the caller may change its tasks while the call waits. */
export declare function encodeFollowUp({ tasks, ifExists, ...rest }: FollowUp): RawJson;
export declare function enqueue(settings: Settings, queue: string, tasks: Iterable<NewTask> | AsyncIterable<NewTask>, { ifExists }: EnqueueOptions): Promise<Enqueued>;
export declare function listTasks<Value>(settings: Settings, query: wire.Tasks): AsyncGenerator<TaskInfo<Value>>;
export declare function getTask<Value>(settings: Settings, query: wire.Tasks): Promise<TaskInfo<Value> | undefined>;
export declare function waitResult(settings: Settings, queue: string, id: string | number, { waitMs, signal }: WaitOptions): Promise<unknown>;
export declare function setQueue(settings: Settings, queue: string, { paused, concurrency, rate: count, perMs, keepMs, ...rest }: QueueSettings): Promise<QueueInfo>;
export declare function change(settings: Settings, action: "retry" | "cancel" | "purge", queue: string, which: PurgeOptions): Promise<number>;
/** The error of a later request, as one of the whole call, which had `sent` tasks before it. */
export declare function partWay(error: unknown, changed: number, sent?: number): unknown;
