/** What the service takes, and its limits. */
import type { RawJson } from "./json.js";
export declare const BODY_BYTES = 921600;
export declare const DEFAULT_TTL_MS = 60000;
export declare const DEPENDENCIES_PER_REQUEST = 10000;
export declare const ERROR_BYTES = 4096;
export declare const MAX_PAGE = 1000;
export declare const MAX_WAIT_MS = 60000;
export declare const OPS_PER_BATCH = 100;
export declare const TASKS_PER_CLAIM = 100;
export declare const TASKS_PER_REQUEST = 1000;
export declare const MARKS: Record<string, string>;
export interface Gets {
    "/v1/lease": Lease;
    "/v1/leases": Leases;
    "/v1/holders": Holders;
    "/v1/tasks": Tasks;
    "/v1/queues": Queues;
    "/v1/state": State;
    "/v1/events": Events;
    "/v1/stats": Stats;
    "/v1/whoami": Whoami;
    "/v1/keys": Keys;
    "/v1/backup": Backup;
    "/healthz": Health;
    "/metrics": Metrics;
}
export interface Posts {
    "/v1/acquire": Acquire;
    "/v1/claim": Claim;
    "/v1/renew": Renew;
    "/v1/release": Release;
    "/v1/write": Write;
    "/v1/commit": Commit;
    "/v1/check": Check;
    "/v1/revoke": Revoke;
    "/v1/reopen": Reopen;
    "/v1/unreserve": Unreserve;
    "/v1/leave": Leave;
    "/v1/tasks": Enqueue;
    "/v1/fail": Fail;
    "/v1/suspend": Suspend;
    "/v1/queues": SetQueue;
    "/v1/tasks/retry": RetryTasks;
    "/v1/tasks/cancel": CancelTasks;
    "/v1/tasks/purge": PurgeTasks;
    "/v1/erase": Erase;
    "/v1/keys": CreateKey;
    "/v1/recover": Recover;
    "/v1/close": Close;
    "/v1/restore/start": StartRestore;
    "/v1/restore": Restore;
    "/v1/batch": Batch;
}
/** Acquire one lease, or several at once. */
export interface Acquire {
    confirm_ms?: number;
    holder: string;
    if_token?: number;
    lease?: string;
    leases?: readonly (string | RawJson)[];
    meta?: unknown;
    mode?: string;
    secret?: string;
    takeover?: boolean;
    ttl_ms?: number;
    wait_ms?: number;
}
/** Acquire any one lease of a list, or the next tasks of a queue. */
export interface Claim {
    confirm_ms?: number;
    holder: string;
    leases?: readonly (string | RawJson)[];
    limit?: number;
    meta?: unknown;
    queue?: string;
    secret?: string;
    ttl_ms?: number;
    until_drained?: boolean;
    wait_ms?: number;
}
/** Extend a grant, keeping its token. */
export interface Renew {
    lease?: string;
    leases?: readonly (string | RawJson)[];
    secret: string;
    token: number;
    ttl_ms?: number;
}
/** Give up, finish or hand over a lease. */
export interface Release {
    complete?: boolean;
    lease?: string;
    leases?: readonly (string | RawJson)[];
    reserve_for?: string;
    reserve_ms?: number;
    secret: string;
    token: number;
}
/** Change state under a live grant, all keys or none. */
export interface Write {
    delete?: readonly (string | RawJson)[];
    enqueue?: Enqueue | RawJson;
    keep?: number;
    lease: string;
    secret: string;
    seq?: number;
    set?: Record<string, unknown> | RawJson;
    then?: string;
    token: number;
}
/** Change state under several leases, all or none. */
export interface Commit {
    holds?: readonly (Held | RawJson)[];
    writes: readonly (Write | RawJson)[];
}
/** Ask whether a token is live, as advice only. */
export interface Check {
    covering?: boolean;
    lease: string;
    secret?: string;
    token: number;
}
/** End someone's grant. */
export interface Revoke {
    lease: string;
    reason?: string;
    reserve_for?: string;
    reserve_ms?: number;
    token: number;
}
/** Make a completed lease free again. */
export interface Reopen {
    lease: string;
    token: number;
}
/** End the reservation of a lease. */
export interface Unreserve {
    holder: string;
    lease: string;
}
/** Give up a place in the queue. */
export interface Leave {
    secret: string;
}
/** Read a lease and its queue. */
export interface Lease {
    lease: string;
}
/** List leases by name. */
export interface Leases {
    after?: string;
    holder?: string;
    limit?: number;
    prefix?: string;
    status?: string;
}
/** Read who holds and who waits for the names that overlap one. */
export interface Holders {
    holder?: string;
    lease?: string;
    limit?: number;
    prefix?: string;
}
/** Add tasks to a queue, all or none. */
export interface Enqueue {
    if_exists?: string;
    queue: string;
    tasks: readonly (NewTask | RawJson)[];
}
/** Give up an attempt at a task as failed. */
export interface Fail {
    error: string;
    final?: boolean;
    lease: string;
    retry_ms?: number;
    secret: string;
    token: number;
}
/** Put a task aside, without using an attempt, until a time or until other leases have finished. */
export interface Suspend {
    delay_ms?: number;
    enqueue?: Enqueue | RawJson;
    lease: string;
    secret: string;
    token: number;
    until?: readonly (string | RawJson)[];
}
/** List a queue's tasks, with their results. */
export interface Tasks {
    after?: string;
    id?: string | number;
    key?: string;
    limit?: number;
    queue: string;
    status?: string;
    wait_ms?: number;
}
/** List queues with their counts and settings. */
export interface Queues {
    after?: string;
    limit?: number;
    prefix?: string;
}
/** Pause a queue, limit it, or say how long it keeps finished tasks. */
export interface SetQueue {
    concurrency?: number;
    keep_ms?: number;
    paused?: boolean;
    queue: string;
    rate?: Rate | RawJson;
}
/** Give failed tasks new attempts. */
export interface RetryTasks {
    ids?: readonly (string | RawJson)[];
    queue: string;
    status?: string;
    tokens?: readonly number[];
}
/** Cancel unfinished tasks, fencing those that run. */
export interface CancelTasks {
    ids?: readonly (string | RawJson)[];
    queue: string;
    status?: string;
    tokens?: readonly number[];
}
/** Remove finished tasks with their leases and state. */
export interface PurgeTasks {
    finished_by?: number;
    ids?: readonly (string | RawJson)[];
    older_than_ms?: number;
    queue: string;
    status?: string;
    tokens?: readonly number[];
}
/** Read one key of a lease's state or its versions, or list the keys. */
export interface State {
    after?: string;
    key?: string;
    lease: string;
    limit?: number;
    prefix?: string;
    reverse?: boolean;
    values?: boolean;
    versions?: boolean;
}
/** Delete the values of the names under a prefix that are not in use. */
export interface Erase {
    after?: string;
    older_than_ms?: number;
    prefix: string;
}
/** Read or watch the history, oldest first. */
export interface Events {
    after?: string;
    last?: number;
    lease?: string;
    limit?: number;
    prefix?: string;
    wait_ms?: number;
}
/** Read figures for the key's prefixes. */
export type Stats = Record<string, never>;
/** Describe the caller's key. */
export type Whoami = Record<string, never>;
/** List scoped keys. */
export interface Keys {
    after?: string;
    limit?: number;
}
/** Mint a scoped key. */
export interface CreateKey {
    name: string;
    prefixes: readonly (string | RawJson)[];
    role: string;
    ttl_ms?: number;
}
/** Delete a scoped key, with effect at once. */
export interface DeleteKey {
    id: string;
}
/** After a restore, revoke every grant. */
export interface Recover {
    token_floor?: number;
}
/** Read a page of a backup. */
export interface Backup {
    after?: string;
    copy?: boolean;
    limit?: number;
    prefix?: string;
}
/** Give up a prefix for good, so that another deployment can serve it. */
export interface Close {
    discard?: boolean;
    prefix: string;
}
/** Start a restore, or find where it has got to. */
export interface StartRestore {
    copy?: boolean;
    id: string;
    prefix?: string;
    replace?: boolean;
    token_floor: number;
}
/** Restore one part of a backup, or finish the restore. */
export interface Restore {
    finish?: boolean;
    id: string;
    part?: unknown;
    position: number;
    prefix?: string;
}
/** Run several operations. */
export interface Batch {
    ops: readonly unknown[];
}
/** Ask whether the Worker answers. */
export type Health = Record<string, never>;
/** Read the figures as text. */
export type Metrics = Record<string, never>;
export interface NewTask {
    after?: readonly (string | number)[];
    delay_ms?: number;
    id: string | number;
    max_attempts?: number;
    payload?: unknown;
    priority?: number;
    retry_ms?: number;
    with?: readonly (string | RawJson)[];
}
export interface Held {
    lease?: string;
    leases?: readonly (string | RawJson)[];
    secret: string;
    token: number;
}
export interface Rate {
    count: number;
    per_ms?: number;
}
