/** What the service answers. Field names and units are those of the HTTP API. */
export type Role = "read" | "write" | "admin";
/** One operation's answer. A refusal `may_have_applied` if the batch had to be resent. */
export interface BatchResult {
    status: number;
    body: Record<string, unknown>;
    may_have_applied: boolean;
}
/** A page of a backup. */
export interface BackupPage {
    /** Keep these in order. Each is the `part` of one request to `/v1/restore`. */
    parts: unknown[];
    /** How many values and tasks the page has copied, for a progress bar. */
    copied: number;
    /** About how many the whole service has. */
    estimate: number;
    /** Once the copy is made, how many events are still to be followed. */
    behind: number | null;
    /** The backup of a prefix can go no further until `/v1/close` has closed it. */
    must_close: boolean;
    /** On the last page, the instant whose state the backup holds. */
    taken_at: number | null;
    /** The last page's is the `token_floor` to restore with. */
    token_floor: number;
    /** The `after` of the next page, or null if the backup is whole. */
    next: string | null;
}
/** A task that another must come after. Its status is "purged" if it no longer exists. */
export interface Blocker {
    id: string;
    status: string;
}
/** One step of retrying, cancelling or purging tasks. */
export interface Changed {
    changed: number;
    /** There is more to do: send the same request again. */
    more: boolean;
    /**
     * For a purge: the tasks that were passed over, because an unfinished one may read them or a live
     * grant overlaps them.
     */
    kept?: number;
}
/** The task that a grant is for. */
export interface ClaimedTask {
    id: string;
    payload: unknown;
    /** Which attempt this is, from 1. */
    attempt: number;
    max_attempts: number;
    /** Why the attempt before this one failed. */
    last_error: string | null;
    /**
     * Present if the task was reopened. A value whose token is not above this is from an earlier run.
     */
    reopened_token?: number;
}
/** A prefix that is closed for good. */
export interface Closed {
    closed: boolean;
    /** Grants are left to revoke, or data to discard. Send the same request again. */
    more: boolean;
}
/** Writes that all applied, on this attempt or an earlier one. */
export interface Committed {
    results: Written[];
    /** An earlier attempt had already done this. */
    replayed: boolean;
}
/** How many of a queue's tasks have each status. */
export interface Counts {
    blocked: number;
    delayed: number;
    ready: number;
    running: number;
    completed: number;
    failed: number;
    cancelled: number;
}
/** A key that no longer works. */
export interface Deleted {
    deleted: boolean;
}
/** Tasks that are now on their queue. */
export interface Enqueued {
    added: number;
    /** The ids that were there already, and were left alone. */
    existing: string[];
}
/** Stored values in order of key, or the versions of one key. */
export interface EntryPage {
    entries: Entry[];
    /** The `after` of the next page, or null on the last. An empty page can have one. */
    next: string | null;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** A stored value and the write that put it there. */
export interface Entry<Value = unknown> {
    key: string;
    value: Value;
    token: number;
    seq: number;
    holder: string;
    written_at: number;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
    /** Present in a list, with a null `value`, if what is stored is not JSON. */
    error?: string;
    /** Present in a list of versions if this value has since been replaced or deleted. */
    kept?: boolean;
    /** `value`, byte for byte. */
    raw: string;
}
/** A stored value's size, and the write that put it there. */
export interface EntrySize {
    key: string;
    /** The length of the value's JSON, in bytes. */
    size: number;
    token: number;
    seq: number;
    holder: string;
    written_at: number;
    /** Present in a list of versions if this value has since been replaced or deleted. */
    kept?: boolean;
}
/** How many names were erased, and how many were passed over. */
export interface Erased {
    changed: number;
    /** Names whose values stay: tasks, those in use, and those written too recently. */
    kept: number;
    /** There is more to do: send the request again, with `next` as its `after`. */
    more: boolean;
    /** Present with `more`. */
    next?: string;
}
/** One step in a lease's history. Which optional fields it has depends on its `type`. */
export interface LeaseEvent {
    at: number;
    type: string;
    lease: string;
    token: number;
    holder: string;
    principal: string;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
    attempt?: number;
    concurrency?: number;
    count?: number;
    deleted?: string[];
    error?: string;
    expires_at?: number;
    keep?: number;
    keep_ms?: number;
    keys?: string[];
    mode?: string;
    paused?: boolean;
    rate?: Rate;
    reason?: string;
    reserved_for?: string;
    reserved_until?: number;
    seq?: number;
    status?: string;
}
/** Events, oldest first. */
export interface EventPage {
    events: LeaseEvent[];
    /** The `after` to go on from. */
    next: string;
    /** There are more already: call again at once. */
    more: boolean;
}
/** An attempt at a task that its worker gave up as failed. */
export interface Failed {
    /** "delayed" if the task will be tried again, and otherwise "failed". */
    status: string;
    attempt: number;
    /** An earlier attempt had already done this. */
    replayed: boolean;
}
/** The right to a lease, until it expires or is ended. */
export interface Grant {
    lease: string;
    holder: string;
    principal: string;
    token: number;
    secret: string;
    ttl_ms: number;
    acquired_at: number;
    expires_at: number;
    remaining_ms: number;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    /** The grant before this one. */
    previous: Previous | null;
    /** The other leases that the task needs, under the same token and secret. */
    also?: Grant[];
    /** Present if the grant is shared. */
    mode?: string;
    /**
     * Present if the grant was won after a wait. Renew it at once, to show that you are still there.
     */
    provisional?: boolean;
    /** Present if the lease is a task. */
    task?: ClaimedTask;
}
/** Several leases under one token. */
export interface Grants {
    token: number;
    secret: string;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    grants: Grant[];
}
/** The Worker is up. This says nothing of its database. */
export interface Health {
    status: string;
    version: string;
}
/** A grant as anyone may see it. */
export interface Holder {
    lease: string;
    holder: string;
    principal: string;
    mode: string;
    token: number;
    ttl_ms: number;
    acquired_at: number;
    expires_at: number;
    remaining_ms: number;
    meta: unknown;
}
/** Who holds, and who waits for, the names that were asked about. */
export interface Holders {
    holders: Holder[];
    waiting: Waiting[];
    /** With `holder`: its exclusive grants that ran out, and whose leases nobody has had since. */
    expired: Holder[];
    /** A list was cut short. */
    more: boolean;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** What the caller's key may do. */
export interface Identity {
    name: string;
    role: Role;
    prefixes: string[];
    root: boolean;
    expires_at: number | null;
}
/** A scoped key, without the key itself. */
export interface Key {
    id: string;
    name: string;
    role: Role;
    prefixes: string[];
    created_at: number;
    created_by: string;
    expires_at: number | null;
}
/** Scoped keys in order of name. */
export interface KeyPage {
    keys: Key[];
    /** The `after` of the next page, or null on the last. An empty page can have one. */
    next: string | null;
}
/** Leases in order of name. */
export interface LeasePage {
    leases: LeaseInfo[];
    /** The `after` of the next page, or null on the last. An empty page can have one. */
    next: string | null;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** A lease as anyone may see it. Its queue comes only with a single read. */
export interface LeaseInfo {
    lease: string;
    status: string;
    holder: string;
    principal: string;
    token: number;
    ttl_ms: number;
    acquired_at: number;
    expires_at: number;
    remaining_ms: number;
    meta: unknown;
    reserved_for: string | null;
    reserved_until: number | null;
    waiters: number;
    queue?: Waiter[];
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** Whether there was a place in the queue to give up. */
export interface Left {
    left: boolean;
}
/** A token that was live when the service looked. */
export interface Check {
    live: boolean;
    holder: string;
    remaining_ms: number;
    /** The lease that the grant is on, which with `covering` may be a directory above the name. */
    lease: string;
    mode: string;
}
/** A key just made. */
export interface NewKey {
    /** The service shows it this once. */
    key: string;
    id: string;
    name: string;
    role: Role;
    prefixes: string[];
    created_at: number;
    created_by: string;
    expires_at: number | null;
}
/** The grant before this one. Unless it `ended` as "released", look for half-done work. */
export interface Previous {
    holder: string;
    token: number;
    ended: string;
}
/** A queue that has tasks or settings. */
export interface QueueInfo {
    queue: string;
    counts: Counts;
    paused: boolean;
    /** The most tasks that run at once. */
    concurrency: number | null;
    rate: Rate | null;
    /** How long finished tasks are kept. Null if until they are purged. */
    keep_ms: number | null;
    /** How long the task that has been ready longest has waited. */
    oldest_ready_ms: number | null;
    last_claim_at: number | null;
    /** Why no task can start, if some have yet to. */
    waiting_for: WaitingFor | null;
}
/** Queues in order of name. */
export interface QueuePage {
    queues: QueueInfo[];
    /** The `after` of the next page, or null on the last. An empty page can have one. */
    next: string | null;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** At most `count` tasks start in any `per_ms`. */
export interface Rate {
    count: number;
    per_ms: number;
}
/** How many grants a recovery revoked, and the number that all later tokens exceed. */
export interface Recovered {
    revoked: number;
    token_floor: number;
    /** Present if every earlier grant is fenced, but not all are recorded as ended. Call again. */
    more?: boolean;
}
/** What became of one lease in a release of several. */
export interface ReleaseResult {
    lease: string;
    released: boolean;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    code?: string;
    reserved_for?: string;
    reserved_until?: number;
}
/** A grant that its holder ended. */
export interface Released {
    released: boolean;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    reserved_for?: string;
    reserved_until?: number;
}
/** A release of several leases. `released` is true if each of them was. */
export interface ReleasedEach {
    released: boolean;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    results: ReleaseResult[];
}
/** A completed lease that is free again. */
export interface Reopened {
    reopened: boolean;
    /** An earlier attempt had already done this. */
    replayed: boolean;
}
/** How far a restore has got. */
export interface RestoreProgress {
    /** The part to send next, counted from 0. It means nothing once `done` is true. */
    position: number;
    /** Old data is still being removed. Send the same request again. */
    more: boolean;
    /** The restore has finished, and its names can be acquired. */
    done: boolean;
    /** The part's scoped keys that were left out, because other keys have their names. */
    keys_skipped: string[];
}
/** A grant that an admin ended. */
export interface Revoked {
    revoked: boolean;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    reserved_for?: string;
    reserved_until?: number;
}
/** Figures that only a key for every lease may see. */
export interface ServiceStats {
    events_total: Record<string, number>;
    events_kept: number;
    cleanup_backlog: number;
    cleaned_at: number | null;
    last_token: number;
    /** How far the counter is ahead of the clock that would floor it after a restore. */
    token_lead_ms: number;
    database_bytes: number | null;
}
/** A list of state that was read with `values=false`. */
export interface SizePage {
    entries: EntrySize[];
    /** The `after` of the next page, or null on the last. An empty page can have one. */
    next: string | null;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** Figures within the key's scope. */
export interface Stats {
    now: number;
    leases_held: number;
    leases_overdue: number;
    longest_hold_ms: number;
    waiters: number;
    longest_wait_ms: number;
    writes_fenced: number;
    /** Null unless the key covers every lease. */
    service: ServiceStats | null;
    /** Present if counting stopped at its limit, so that a figure may be too low. */
    more?: boolean;
}
/** A task that its worker has put aside. */
export interface Suspended {
    /**
     * "blocked" or "delayed", or "ready" if there was nothing to wait for. A replay gives the status
     * now.
     */
    status: string;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    /** With `enqueue`: how many tasks this attempt added. */
    added?: number;
    /** With `enqueue`: the ids that were there already, and were left alone. */
    existing?: string[];
}
/** A task as anyone may see it. */
export interface TaskInfo<Value = unknown> {
    id: string;
    status: string;
    /** The attempts used, a running one included. */
    attempt: number;
    max_attempts: number;
    priority: number;
    payload: unknown;
    /** The other leases that it needs, as far as they are within the key's scope. */
    with: string[];
    /** Null if a release that did not record this added it. */
    added_at: number | null;
    /** When its latest attempt started. */
    started_at: number | null;
    finished_at: number | null;
    waiting_for: WaitingFor | null;
    /** Who claimed it last. */
    holder: string | null;
    token: number | null;
    last_error: string | null;
    /** When a delayed task will be ready. */
    ready_at: number | null;
    /** Up to 10 of the tasks that a blocked one waits for. */
    blocked_by: Blocker[];
    /**
     * The task's state under the `key` that was asked for, unless that is from before it was retried
     * or reopened.
     */
    value: Value;
    /** Present if that value cannot be read. */
    error?: string;
    /** `payload`, byte for byte. */
    raw_payload: string;
    /** `value`, byte for byte. */
    raw_value: string;
}
/** Some of a queue's tasks. */
export interface TaskPage {
    tasks: TaskInfo[];
    /** The `after` of the next page, or null on the last. An empty page can have one. */
    next: string | null;
    /** As `after` on `/v1/events`, this gives all that has happened since. */
    cursor: string;
}
/** What came of calling a hand-over off. */
export interface Unreserved {
    /** False if the lease was not, or was no longer, reserved for that holder. */
    unreserved: boolean;
}
/** A place in a lease's queue. */
export interface Waiter {
    holder: string;
    principal: string;
    since: number;
}
/** A request that waits for a lease. */
export interface Waiting {
    lease: string;
    holder: string;
    since: number;
}
/** What keeps a task from starting, other than the lack of a free worker. */
export interface WaitingFor {
    /**
     * "lease": one that it needs, or a directory above its queue, is taken. "task": another task must
     * finish. "completion": a lease must be completed. "cycle": it waits for a task that waits for
     * it. The others are its own delay, and the settings of its queue.
     */
    reason: string;
    /** The lease or the task, if it is within the key's scope. */
    lease: string | null;
    /** Who holds that lease, has it reserved or waits for it. */
    holder: string | null;
    /**
     * That task's status. For a lease that it needs: "held", "reserved", "queued", "completed" or
     * "moved".
     */
    status: string | null;
    /** When the delay or the rate lets it start. */
    until: number | null;
}
/** A write that applied, on this attempt or an earlier one. */
export interface Written {
    token: number;
    seq: number;
    next_seq: number;
    /** An earlier attempt had already done this. */
    replayed: boolean;
    /** The grant still holds. */
    live: boolean;
    remaining_ms: number;
    /** With `enqueue`: how many tasks this attempt added. */
    added?: number;
    /** With `enqueue`: the ids that were there already, and were left alone. */
    existing?: string[];
}
