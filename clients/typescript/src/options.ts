/** What callers pass. */

export interface ClaimOptions {
  holder?: string;
  /** Default: 60,000. */
  ttlMs?: number;
  /** How long to wait in line before HeldError. Default: for ever. */
  waitMs?: number;
  /** After this long the lease counts as lost and is renewed no more. Default: no limit. */
  maxHoldMs?: number;
  /** Any JSON, shown to those who find the lease held. */
  meta?: unknown;
  /** Default: a random one. */
  secret?: string;
  /** Stops the waiting. It has no effect on the lease once that is granted. */
  signal?: AbortSignal;
}

export interface LeaseAllOptions extends ClaimOptions {
  /** Replaces a live grant of the same key and holder. */
  takeover?: boolean;
  /** Shared grants may overlap each other, and allow no write. Default: "exclusive". */
  mode?: "exclusive" | "shared";
}

export interface LeaseOptions extends LeaseAllOptions {
  /** Acquires only if nobody has had the lease since this token. */
  ifToken?: number;
}

export interface ChangeOptions {
  delete?: readonly string[];
  /** Keeps this many of each key's earlier values, up to 100, for `versions`. */
  keep?: number;
  /** Done in the same transaction, and only if the write applies. */
  then?: "renew" | "release" | "complete";
}

export interface WriteOptions extends ChangeOptions {
  /** Tasks to add in the same transaction, and only if the write applies. */
  enqueue?: FollowUp;
}

export interface EnqueueOptions {
  /** What to do if an id exists with another `payload`, `after` or `with`. Default: "refuse". */
  ifExists?: "refuse" | "keep";
}

export interface FollowUp extends EnqueueOptions {
  queue: string;
  tasks: Iterable<NewTask>;
}

export interface SuspendOptions {
  /** The task starts again after this long at the latest. */
  delayMs?: number;
  /** It starts again once all these leases have finished. A task's lease is its queue and its id. */
  until?: readonly string[];
  /** Tasks to add in the same transaction, and only if the grant is live. */
  enqueue?: FollowUp;
}

/** What is left out stays as it is, and 0 lifts a limit. */
export interface QueueSettings {
  /** While it is true, no task starts. */
  paused?: boolean;
  /** The most tasks that run at once, across all workers. */
  concurrency?: number;
  /** The most tasks that start in any `perMs`. */
  rate?: number;
  perMs?: number;
  /** Finished tasks are purged after this long. */
  keepMs?: number;
}

export interface WaitOptions {
  /** How long to wait before HeldError. Default: for ever. */
  waitMs?: number;
  signal?: AbortSignal;
}

export interface ListOptions {
  /** From the last key to the first. */
  reverse?: boolean;
}

export interface EraseOptions {
  /** Only names that have had no write for this long. */
  olderThanMs?: number;
}

export interface CheckOptions {
  /** Must be the grant's own. A token alone proves nothing, since anyone can read it. */
  secret?: string;
  /** Also accepts a grant on a directory above the name. */
  covering?: boolean;
}

export interface NewTask {
  /** Unique within the queue, and without "/". */
  id: string | number;
  /** Any JSON. */
  payload?: unknown;
  /** Higher goes first. Default: 0. */
  priority?: number;
  delayMs?: number;
  /** Tasks that must be completed first. They exist, or come earlier in the list. */
  after?: readonly (string | number)[];
  /** Other leases that the task needs, which are granted with it. */
  with?: readonly string[];
  /** Default: 5. */
  maxAttempts?: number;
  /** The delay after the first failed attempt, which then doubles. Default: 1,000. */
  retryMs?: number;
}

export interface ClaimTaskOptions extends Omit<ClaimOptions, "secret"> {
  /** Throws CompletedError once no task is ready, delayed or running. */
  untilDrained?: boolean;
}

export interface FailOptions {
  /** The delay before the next attempt, in place of the task's own. */
  retryMs?: number;
  /** The task is not tried again. */
  final?: boolean;
}

/** Some of a queue's tasks, by id or else by status. */
export interface TaskSelection {
  ids?: Iterable<string | number>;
  status?: string;
}

export interface PurgeOptions extends TaskSelection {
  /** Only tasks that finished at least this long ago. */
  olderThanMs?: number;
  /** Is told how many were passed over, because an unfinished task or a live grant may need them. */
  onKept?: (kept: number) => void;
}

export interface HandOverOptions {
  /** The only holder who may acquire the lease for the next `reserveMs` (default: 30,000). */
  reserveFor?: string;
  reserveMs?: number;
}

export interface WatchOptions {
  lease?: string;
  prefix?: string;
  /** A cursor, or "now". */
  after?: string;
  signal?: AbortSignal;
}

export interface EventsOptions extends WatchOptions {
  limit?: number;
  /** The newest few events of `lease`, in place of `after`. */
  last?: number;
  /** How long to wait if there is no event yet. Default: 0. */
  waitMs?: number;
}

/** An operation of a batch, with the fields of its route in the HTTP API. */
export interface BatchOp {
  op: string;
  [field: string]: unknown;
}
