import type * as Answers from "./answers.js";
import { Lease } from "./lease.js";
import { type CommitOptions, LeaseSet, type Write } from "./lease-set.js";
import type * as Options from "./options.js";
import { type ClientOptions } from "./settings.js";
import { Task } from "./task.js";
import type * as wire from "./wire.js";
import { type Worked, type WorkOptions } from "./worker.js";
/** A connection to Fencepost. It holds nothing open but its leases, so there is nothing to close. */
export declare class Client {
    #private;
    constructor(options?: ClientOptions);
    get holder(): string;
    /** Acquires a lease, waiting in line for it, and renews it in the background. */
    lease(name: string, options?: Options.LeaseOptions): Promise<Lease>;
    /** Acquires all of several leases or none, under one token. */
    leaseAll(names: readonly string[], options?: Options.LeaseAllOptions): Promise<LeaseSet>;
    /** Acquires any one free lease of `names`. Throws CompletedError once all are completed. */
    claim(names: readonly string[], options?: Options.ClaimOptions): Promise<Lease>;
    /**
     * Joins a grant acquired elsewhere, by default the one that `fencepost run` exports. The lease is
     * renewed, but leaving its scope does not release it.
     */
    attach(name?: string, token?: number, secret?: string): Promise<Lease>;
    /** Throws FencedError unless `token` is the live one. Advisory: it may end a moment later. */
    check(name: string, token: number, options?: Options.CheckOptions): Promise<Answers.Check>;
    /** Applies all of `writes` or none, and only while every lease of `holds` is live too. */
    commit(writes: readonly Write[], { holds }?: CommitOptions): Promise<Answers.Committed>;
    /** Who holds and who waits for the names that overlap `name`, or that start with `prefix`. */
    holders(name?: string, { prefix, holder, limit }?: Omit<wire.Holders, "lease">): Promise<Answers.Holders>;
    /** Who holds or last held a lease, and who waits for it. Undefined if the name is unknown. */
    getLease(name: string): Promise<Answers.LeaseInfo | undefined>;
    /** Iterates over leases by name, fetching pages as needed. */
    listLeases(filter?: Pick<wire.Leases, "prefix" | "status" | "holder">): AsyncGenerator<Answers.LeaseInfo>;
    /** Reads one key of a lease. `Value` is the caller's word: it is not checked. */
    get<Value = unknown>(name: string, key: string): Promise<Answers.Entry<Value> | undefined>;
    /** Iterates over a lease's keys in order, fetching pages as needed. */
    entries<Value = unknown>(name: string, prefix?: string, options?: Options.ListOptions): AsyncGenerator<Answers.Entry<Value>>;
    /** As `entries`, with each value's size in place of the value. */
    sizes(name: string, prefix?: string, options?: Options.ListOptions): AsyncGenerator<Answers.EntrySize>;
    /** Iterates over a key's value and those that writes with `keep` have kept, newest first. */
    versions<Value = unknown>(name: string, key: string): AsyncGenerator<Answers.Entry<Value>>;
    /** One page of history, oldest first: the events `after` a cursor, or the `last` few. */
    events(options?: Options.EventsOptions): Promise<Answers.EventPage>;
    /** The cursor of this moment. Take it, read, then watch from it to miss nothing. */
    cursor(): Promise<string>;
    /** Iterates over events without end, each once and in order. "now" is when iteration starts. */
    watch(options?: Options.WatchOptions): AsyncGenerator<Answers.LeaseEvent>;
    /**
     * Iterates over a key's current value and each later one, with undefined while it has none. It
     * goes on through outages. A value that is replaced before it can be read is passed over.
     */
    follow<Value = unknown>(name: string, key: string, { signal }?: {
        signal?: AbortSignal;
    }): AsyncGenerator<Answers.Entry<Value> | undefined>;
    /**
     * Adds any number of tasks. An id that exists as other work is refused with `task_exists`, unless
     * `ifExists` is "keep". After an error, calling again adds nothing twice.
     */
    enqueue(queue: string, tasks: Iterable<Options.NewTask> | AsyncIterable<Options.NewTask>, options?: Options.EnqueueOptions): Promise<Answers.Enqueued>;
    /**
     * Calls `handler` for each task of a queue, `concurrency` at a time, and stores what it returns
     * as the task's result. An exception fails the attempt.
     */
    work<Payload = unknown>(queue: string, handler: (task: Task<Payload>) => unknown, options?: WorkOptions): Promise<Worked>;
    /** Acquires the next task of a queue. Throws HeldError if none is ready within `waitMs`. */
    claimTask<Payload = unknown>(queue: string, options?: Options.ClaimTaskOptions): Promise<Task<Payload>>;
    /** As `claimTask`, for as many tasks as are ready, up to `limit`, under one token. */
    claimTasks<Payload = unknown>(queue: string, limit: number, options?: Options.ClaimTaskOptions): Promise<LeaseSet<Task<Payload>>>;
    /** Iterates over a queue's tasks, each with its state under `key` as `value`. */
    listTasks<Value = unknown>(queue: string, { status, key }?: {
        status?: string;
        key?: string;
    }): AsyncGenerator<Answers.TaskInfo<Value>>;
    /** Iterates over the completed tasks, each with its result as `value`. */
    results<Value = unknown>(queue: string): AsyncGenerator<Answers.TaskInfo<Value>>;
    /** Reads one task, with its state under `key` as `value`. Undefined if there is no such task. */
    getTask<Value = unknown>(queue: string, id: string | number, { key }?: {
        key?: string;
    }): Promise<Answers.TaskInfo<Value> | undefined>;
    /** Iterates over queues by name, with how many tasks have each status. */
    listQueues(prefix?: string): AsyncGenerator<Answers.QueueInfo>;
    /** Waits for a task to finish and gives its result, or throws TaskError with its error. */
    waitResult<Value = unknown>(queue: string, id: string | number, options?: Options.WaitOptions): Promise<Value>;
    /** Changes the settings that are given, for all workers. Admin. */
    setQueue(queue: string, settings: Options.QueueSettings): Promise<Answers.QueueInfo>;
    /** Gives tasks new attempts, by default all the failed ones, and returns how many. Admin. */
    retryTasks(queue: string, which?: Options.TaskSelection): Promise<number>;
    /** Cancels tasks, by default all the unfinished ones, and returns how many. Admin. */
    cancelTasks(queue: string, which?: Options.TaskSelection): Promise<number>;
    /** Removes finished tasks with their state, by default all, and returns how many. Admin. */
    purgeTasks(queue: string, which?: Options.PurgeOptions): Promise<number>;
    /** Ends the grant with this token, and keeps the lease for `reserveFor` if given. Admin. */
    revoke(name: string, token: number, options?: Options.HandOverOptions & {
        reason?: string;
    }): Promise<void>;
    /** Calls off the hand-over of a lease to `holder`. False if there was none. Admin. */
    unreserve(name: string, holder: string): Promise<boolean>;
    /** Makes a lease that was completed under `token` available again. Admin. */
    reopen(name: string, token: number): Promise<void>;
    /** Deletes the values of the names under `prefix` that are neither in use nor tasks. Admin. */
    erase(prefix: string, options?: Options.EraseOptions): Promise<Answers.Erased>;
    /** After a restore, revokes every grant. Root key. Not resent: it would end newer grants. */
    recover({ tokenFloor }?: {
        tokenFloor?: number;
    }): Promise<Answers.Recovered>;
    /**
     * A page of a backup. `after` is the `next` of the page before. With `copy`, a prefix is only
     * read. Without it, the prefix must be closed, as for a move. Root key.
     */
    backupPage(query?: wire.Backup): Promise<Answers.BackupPage>;
    /** Closes a directory for good, or discards a closed one's data. Repeat while `more`. Root key. */
    closePrefix(prefix: string, { discard }?: {
        discard?: boolean;
    }): Promise<Answers.Closed>;
    /** Starts a restore, or finds where it has got to. Repeat while `more`. Root key. */
    startRestore(id: string, tokenFloor: number, { prefix, replace }?: {
        prefix?: string;
        replace?: boolean;
    }): Promise<Answers.RestoreProgress>;
    /** Restores one part, or finishes the restore if `part` is null. Repeat while `more`. Root key. */
    restorePart(id: string, position: number, part: unknown, { prefix }?: {
        prefix?: string;
    }): Promise<Answers.RestoreProgress>;
    /** Makes a key for the leases under `prefixes` (`[""]` is all of them). Admin. */
    createKey(name: string, role: Answers.Role, prefixes: readonly string[], { ttlMs }?: {
        ttlMs?: number;
    }): Promise<Answers.NewKey>;
    /** Iterates over the keys within this key's scope. Admin. */
    listKeys(): AsyncGenerator<Answers.Key>;
    /** Deletes a key. False if there was none. Admin. */
    deleteKey(id: string): Promise<boolean>;
    /** The name, role and scope of this client's key. */
    whoami(): Promise<Answers.Identity>;
    /** Leases held, waiters and fenced writes. */
    stats(): Promise<Answers.Stats>;
    /** The same figures as `stats`, in Prometheus' text format. */
    metrics(): Promise<string>;
    /** Whether the Worker answers, and its version. Does not touch the database. */
    health(): Promise<Answers.Health>;
    /**
     * Runs up to 100 operations in one round trip. Refusals are results, not errors. Grants acquired
     * this way are not renewed.
     */
    batch(ops: readonly Options.BatchOp[]): Promise<Answers.BatchResult[]>;
}
