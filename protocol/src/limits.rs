//! The limits of the API. `docs/reference/api.md` lists the ones that callers meet.

use std::ops::RangeInclusive;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// Escaping can double a body, which then still fits one D1 parameter.
pub const BODY_BYTES: usize = 900 * 1024;
pub const NESTING: usize = 128;
pub const NAME_BYTES: usize = 512;
pub const HOLDER_BYTES: usize = 256;
pub const META_BYTES: usize = 4096;
pub const REASON_BYTES: usize = 1024;
pub const SECRET_LENGTH: RangeInclusive<usize> = 16..=128;

/// D1 binds numbers as doubles, which are exact up to here.
pub const MAX_INTEGER: u64 = (1 << 53) - 1;
pub const TOKEN: RangeInclusive<u64> = 1..=MAX_INTEGER;
/// Leaves seven trillion tokens above the highest floor.
pub const TOKEN_FLOOR: RangeInclusive<u64> = 0..=9_000_000_000_000_000;
/// Leaves room for `next_seq`.
pub const SEQ: RangeInclusive<u64> = 1..=MAX_INTEGER - 1;

pub const TTL_MS: RangeInclusive<u64> = 1000..=7 * DAY_MS;
pub const DEFAULT_TTL_MS: u64 = 60_000;
pub const DEFAULT_RESERVE_MS: u64 = 30_000;
pub const WAIT_MS: RangeInclusive<u64> = 0..=60_000;
pub const KEY_TTL_MS: RangeInclusive<u64> = 1000..=3653 * DAY_MS;
/// How long a place in the queue outlasts its waiter's call.
pub const LAPSE_MS: u64 = 10_000;
/// How long an ended grant and its secret are remembered.
pub const MEMORY_MS: u64 = DAY_MS;
pub const DEFAULT_RETENTION_MS: u64 = 7 * DAY_MS;

pub const KEYS_PER_WRITE: usize = 500;
pub const KEEP: RangeInclusive<u64> = 0..=100;
pub const AGE_MS: RangeInclusive<u64> = 0..=36_525 * DAY_MS;
pub const LEASES_PER_REQUEST: usize = 256;
/// How many a refusal lists. With the largest `meta`, escaped, they still fit one D1 value.
pub const CONFLICTS: u64 = 128;
/// The levels of all the names that one request acquires, where `a/b/c` has three. Each is a look-up.
pub const DEPTH_PER_REQUEST: usize = 10_000;
pub const DEPTH_PER_BATCH: usize = 65_536;
/// A waiter counts at most this many places ahead of it.
pub const POSITIONS: u64 = 1000;
pub const WRITES_PER_COMMIT: usize = 100;
pub const OPS_PER_BATCH: usize = 100;
pub const PREFIXES_PER_KEY: usize = 16;
/// A key carries its prefixes, and has to fit in a header.
pub const PREFIX_BYTES_PER_KEY: usize = 2048;

pub const DEFAULT_PAGE: u64 = 100;
pub const MAX_PAGE: u64 = 1000;
pub const PAGE_BYTES: u64 = 4 * 1024 * 1024;
/// How many rows a filtered list looks through for one page.
pub const PAGE_SCAN: u64 = 10_000;

pub const TASKS_PER_REQUEST: usize = 1000;
pub const TASKS_PER_CLAIM: u64 = 100;
pub const DEPENDENCIES_PER_REQUEST: usize = 10_000;
pub const LEASES_PER_TASK: usize = 32;
pub const DEPTH_PER_TASK: usize = 256;
pub const PAYLOAD_BYTES: usize = 64 * 1024;
pub const ERROR_BYTES: usize = 4096;
pub const PRIORITY: RangeInclusive<i64> = -1_000_000_000..=1_000_000_000;
pub const ATTEMPTS: RangeInclusive<u64> = 1..=1000;
/// A queue's `concurrency`, and the `count` of its rate. 0 lifts the limit.
pub const QUEUE_LIMIT: RangeInclusive<u64> = 0..=10_000;
pub const DELAY_MS: RangeInclusive<u64> = 0..=366 * DAY_MS;

/// The records in a page of a backup, which also keeps to `PAGE_BYTES`.
pub const BACKUP_PAGE: RangeInclusive<u64> = 1..=5000;
pub const DEFAULT_BACKUP_PAGE: u64 = 2000;
pub const PART_ROWS: usize = 2000;
/// An acquire looks at each of them.
pub const CLOSED_PREFIXES: u64 = 100;
