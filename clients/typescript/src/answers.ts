/** What the service answers. Field names and units are those of the HTTP API. */

export type Role = "read" | "write" | "admin";

/** The grant before this one. Unless it `ended` as "released", look for half-done work. */
export interface Previous {
  holder: string;
  token: number;
  ended: string;
}

export interface Grant {
  lease: string;
  holder: string;
  token: number;
  secret: string;
  ttl_ms: number;
  remaining_ms: number;
  previous: Previous | null;
}

export interface Written {
  token: number;
  seq: number;
  next_seq: number;
  replayed: boolean;
  live: boolean;
  remaining_ms: number;
}

export interface Check {
  holder: string;
  remaining_ms: number;
}

/** A lease as anyone may see it. */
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
  /** Absent in lists. */
  queue?: { holder: string; principal: string; since: number }[];
  cursor: string;
}

/** A stored value: decoded as `value`, and byte for byte as `raw`. */
export interface Entry<Value = unknown> {
  key: string;
  value: Value;
  raw: string;
  token: number;
  seq: number;
  holder: string;
  written_at: number;
  cursor: string;
}

/** One change to a lease. Which optional fields it has depends on its `type`. */
export interface LeaseEvent {
  at: number;
  type: string;
  lease: string;
  token: number;
  holder: string;
  principal: string;
  cursor: string;
  expires_at?: number;
  seq?: number;
  keys?: string[];
  deleted?: string[];
  reason?: string | null;
  reserved_for?: string;
  reserved_until?: number;
}

export interface EventPage {
  events: LeaseEvent[];
  next: string;
  more: boolean;
}

export interface Key {
  id: string;
  name: string;
  role: Role;
  prefixes: string[];
  created_at: number;
  expires_at: number | null;
  created_by: string;
}

/** A key just made. The service never shows `key` again. */
export interface NewKey extends Key {
  key: string;
}

export interface Identity {
  name: string;
  role: Role;
  prefixes: string[];
  root: boolean;
  expires_at: number | null;
}

export interface Recovered {
  revoked: number;
  token_floor: number;
}

/** Figures within the key's scope. `service` is null unless the key sees every lease. */
export interface Stats {
  now: number;
  leases_held: number;
  leases_overdue: number;
  longest_hold_ms: number;
  waiters: number;
  longest_wait_ms: number;
  writes_fenced: number;
  service: Record<string, unknown> | null;
}

export interface Health {
  status: string;
  version: string;
}

/** One operation's answer. A refusal `may_have_applied` if the batch had to be resent. */
export interface BatchResult {
  status: number;
  body: Record<string, unknown>;
  may_have_applied: boolean;
}
