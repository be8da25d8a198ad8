// The answers of the HTTP API, as far as the dashboard reads them. Types only: never loaded.

/**
 * @typedef {object} Identity
 * @property {string} name
 * @property {"read" | "write" | "admin"} role
 * @property {string[]} prefixes
 */

/**
 * @typedef {object} Lease
 * @property {string} lease
 * @property {string} status
 * @property {string} holder
 * @property {string} principal
 * @property {number} token
 * @property {number} acquired_at
 * @property {number} expires_at
 * @property {number} remaining_ms
 * @property {number} ttl_ms
 * @property {string} meta JSON source text
 * @property {number} waiters
 * @property {string | null} reserved_for
 * @property {number | null} reserved_until
 * @property {{holder: string, principal: string, since: number}[]} [queue]
 */

/** @typedef {{leases: Lease[], next: string | null}} LeasePage */

/**
 * @typedef {object} LeaseEvent
 * @property {number} at
 * @property {string} type
 * @property {string} lease
 * @property {number} token
 * @property {string} holder
 * @property {string} principal
 * @property {string} cursor
 * @property {number} [expires_at]
 * @property {number} [seq]
 * @property {string[]} [keys]
 * @property {string[]} [deleted]
 * @property {string | null} [reason]
 * @property {string} [error]
 * @property {string | null} [reserved_for]
 * @property {number | null} [reserved_until]
 */

/** @typedef {{events: LeaseEvent[], next: string, more: boolean}} EventPage */

/**
 * @typedef {object} Holder
 * @property {string} lease
 * @property {string} holder
 * @property {"exclusive" | "shared"} mode
 * @property {number} token
 * @property {number} expires_at
 * @property {number} remaining_ms
 */

/** @typedef {{lease: string, holder: string, since: number}} Waiter */
/** @typedef {{holders: Holder[], waiting: Waiter[], expired?: Holder[], more: boolean}} Overlap */

/** @typedef {"blocked" | "delayed" | "ready" | "running" | "completed" | "failed" | "cancelled"} TaskStatus */
/** @typedef {Record<TaskStatus, number>} Counts */

/**
 * @typedef {object} WaitingFor
 * @property {string} reason
 * @property {string | null} [lease]
 * @property {string | null} [holder]
 * @property {string | null} [status]
 * @property {number | null} [until]
 */

/**
 * @typedef {object} Queue
 * @property {string} queue
 * @property {Counts} counts
 * @property {boolean} paused
 * @property {number | null} concurrency
 * @property {{count: number, per_ms: number} | null} rate
 * @property {number | null} keep_ms
 * @property {number | null} last_claim_at
 * @property {number | null} oldest_ready_ms
 * @property {WaitingFor | null} waiting_for
 */

/**
 * @typedef {object} Task
 * @property {string} id
 * @property {TaskStatus} status
 * @property {number} attempt
 * @property {number} max_attempts
 * @property {string} payload JSON source text
 * @property {string | null} holder
 * @property {string | null} last_error
 * @property {number} priority
 * @property {number | null} token
 * @property {string[]} with
 * @property {number | null} added_at
 * @property {number | null} finished_at
 * @property {WaitingFor | null} waiting_for
 * @property {{id: string, status: TaskStatus}[]} blocked_by
 */

/** @typedef {{tasks: Task[], next: string | null}} TaskPage */

/**
 * @typedef {object} Entry
 * @property {string} key
 * @property {string} value JSON source text
 * @property {number} token
 * @property {number} seq
 * @property {string} holder
 * @property {number} written_at
 * @property {boolean} [kept] it has since been replaced or deleted
 */

/**
 * @typedef {Identity & {id: string, created_at: number, created_by: string, expires_at: number | null}} Key
 */

/**
 * @typedef {object} Stats
 * @property {number} now
 * @property {number} leases_held
 * @property {number} leases_overdue
 * @property {number | null} longest_hold_ms
 * @property {number} waiters
 * @property {number | null} longest_wait_ms
 * @property {number} writes_fenced
 * @property {boolean} [more] counting stopped at its limit
 * @property {{events_kept: number, cleanup_backlog: number, database_bytes: number | null} | null} service
 */

export {};
