/** What the service takes, and its limits. */
export const BODY_BYTES = 921600;
export const DEFAULT_TTL_MS = 60000;
export const DEPENDENCIES_PER_REQUEST = 10000;
export const ERROR_BYTES = 4096;
export const MAX_PAGE = 1000;
export const MAX_WAIT_MS = 60000;
export const OPS_PER_BATCH = 100;
export const TASKS_PER_CLAIM = 100;
export const TASKS_PER_REQUEST = 1000;
export const MARKS = {
    "DELETE /v1/keys/{id}": "deleted",
    "GET /v1/backup": "parts",
    "GET /v1/events": "events",
    "GET /v1/holders": "holders",
    "GET /v1/keys": "keys",
    "GET /v1/lease": "queue",
    "GET /v1/leases": "leases",
    "GET /v1/queues": "queues",
    "GET /v1/state": "cursor",
    "GET /v1/stats": "now",
    "GET /v1/tasks": "tasks",
    "GET /v1/whoami": "root",
    "POST /v1/acquire": "secret",
    "POST /v1/batch": "results",
    "POST /v1/check": "live",
    "POST /v1/claim": "secret",
    "POST /v1/close": "closed",
    "POST /v1/commit": "results",
    "POST /v1/erase": "changed",
    "POST /v1/fail": "attempt",
    "POST /v1/keys": "created_at",
    "POST /v1/leave": "left",
    "POST /v1/queues": "counts",
    "POST /v1/recover": "revoked",
    "POST /v1/release": "released",
    "POST /v1/renew": "secret",
    "POST /v1/reopen": "reopened",
    "POST /v1/restore": "position",
    "POST /v1/restore/start": "position",
    "POST /v1/revoke": "revoked",
    "POST /v1/suspend": "status",
    "POST /v1/tasks": "added",
    "POST /v1/tasks/cancel": "changed",
    "POST /v1/tasks/purge": "changed",
    "POST /v1/tasks/retry": "changed",
    "POST /v1/unreserve": "unreserved",
    "POST /v1/write": "next_seq",
    acquire: "secret",
    check: "live",
    claim: "secret",
    fail: "attempt",
    lease: "queue",
    leave: "left",
    release: "released",
    renew: "secret",
    reopen: "reopened",
    revoke: "revoked",
    state: "cursor",
    write: "next_seq",
};
