/** What callers pass. */

export interface Environment {
  FENCEPOST_URL?: string;
  FENCEPOST_KEY?: string;
  FENCEPOST_LEASE?: string;
  FENCEPOST_TOKEN?: string;
  FENCEPOST_SECRET?: string;
}

export interface ClientOptions {
  /** Default: FENCEPOST_URL. */
  url?: string;
  /** Default: FENCEPOST_KEY. */
  key?: string;
  /** Where those variables are read. Default: `process.env`. In a Worker, pass its `env`. */
  env?: Environment;
  /** Labels this client's grants. Default: a random name. */
  holder?: string;
  /** Bounds one attempt. Default: 15,000. */
  timeoutMs?: number;
  /** Bounds the resending that follows a first failure. Default: 30,000. */
  retryForMs?: number;
  /** Sends the requests, for instance through a service binding. Default: the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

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
}

export interface LeaseOptions extends LeaseAllOptions {
  /** Acquires only if nobody has had the lease since this token. */
  ifToken?: number;
}

export interface WriteOptions {
  delete?: readonly string[];
  /** Done in the same transaction, and only if the write applies. */
  then?: "renew" | "release" | "complete";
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
