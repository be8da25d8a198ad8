//! The bodies of successful answers.
//!
//! OpenAPI and the clients' types are generated from these, so doc comments here are for callers.

mod backup;
mod holding;
mod state;
mod tasks;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;

pub use self::backup::{BackupPage, Closed, RestoreProgress};
pub use self::holding::{Holder, Holders};
pub use self::state::{EntrySize, Erased, SizePage};
pub use self::tasks::{
    Blocker, Changed, ClaimedTask, Enqueued, Failed, QueueInfo, QueuePage, Rate, Suspended,
    TaskInfo, TaskPage, WaitingFor,
};
use super::access::{Role, Scope};
use super::refusal::{Code, Refusal};
pub use crate::terms::{Counts, Mode, Waiting};

pub const EVENT_TYPES: &[&str] = &[
    "acquired",
    "released",
    "completed",
    "reopened",
    "revoked",
    "reserved",
    "unreserved",
    "expired",
    "written",
    "fenced",
    "failed",
    "suspended",
    "configured",
    "enqueued",
    "retried",
    "cancelled",
    "purged",
    "erased",
];

/// What a request comes to.
pub type Reply = Result<Answer, Refusal>;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Grant(Grant),
    Grants(Grants),
    Released(Released),
    ReleasedEach(ReleasedEach),
    Revoked(Revoked),
    Reopened(Reopened),
    Unreserved(Unreserved),
    Left(Left),
    Written(Written),
    Committed(Committed),
    Live(Live),
    Holders(Holders),
    Enqueued(Enqueued),
    Failed(Failed),
    Suspended(Suspended),
    Queue(QueueInfo),
    Tasks(TaskPage),
    Queues(QueuePage),
    Changed(Changed),
    Lease(LeaseDetail),
    Leases(LeasePage),
    Entry(EntryDetail),
    Entries(EntryPage),
    Sizes(SizePage),
    Erased(Erased),
    Events(EventPage),
    NewKey(CreatedKey),
    Keys(KeyPage),
    Deleted(Deleted),
    Identity(Identity),
    Stats(Stats),
    Recovered(Recovered),
    Backup(BackupPage),
    Closed(Closed),
    Restore(RestoreProgress),
    /// One step of clean-up, and whether another would find work.
    CleanedUp(CleanedUp),
}

/// Several leases under one token.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Grants {
    pub token: u64,
    #[cfg_attr(feature = "schema", schemars(extend("format" = "password")))]
    pub secret: String,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    pub grants: Vec<Grant>,
}

/// A grant that its holder ended.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Released {
    pub released: bool,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    #[serde(flatten)]
    pub reservation: Option<Reservation>,
}

/// A release of several leases. `released` is true if each of them was.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ReleasedEach {
    pub released: bool,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    pub results: Vec<ReleaseResult>,
}

/// A grant that an admin ended.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Revoked {
    pub revoked: bool,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    #[serde(flatten)]
    pub reservation: Option<Reservation>,
}

/// A completed lease that is free again.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Reopened {
    pub reopened: bool,
    /// An earlier attempt had already done this.
    pub replayed: bool,
}

/// Whether there was a place in the queue to give up.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Left {
    pub left: bool,
}

/// What came of calling a hand-over off.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Unreserved {
    /// False if the lease was not, or was no longer, reserved for that holder.
    pub unreserved: bool,
}

/// A write that applied, on this attempt or an earlier one.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Written {
    pub token: u64,
    pub seq: u64,
    pub next_seq: u64,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    /// The grant still holds.
    pub live: bool,
    pub remaining_ms: u64,
    /// With `enqueue`: how many tasks this attempt added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    /// With `enqueue`: the ids that were there already, and were left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub existing: Option<Vec<String>>,
}

/// Writes that all applied, on this attempt or an earlier one.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Committed {
    pub results: Vec<Written>,
    /// An earlier attempt had already done this.
    pub replayed: bool,
}

/// A token that was live when the service looked.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Live {
    pub live: bool,
    pub holder: String,
    pub remaining_ms: u64,
    /// The lease that the grant is on, which with `covering` may be a directory above the name.
    pub lease: String,
    pub mode: Mode,
}

/// A lease as anyone may see it. Its queue comes only with a single read.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "LeaseRead"))]
pub struct LeaseDetail {
    #[serde(flatten)]
    pub lease: Lease,
    pub queue: Vec<Waiter>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// Leases in order of name.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LeasePage {
    pub leases: Vec<Lease>,
    /// The `after` of the next page, or null on the last. An empty page can have one.
    pub next: Option<String>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// A stored value and the write that put it there.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "EntryRead"))]
pub struct EntryDetail {
    #[serde(flatten)]
    pub entry: Entry,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// Stored values in order of key, or the versions of one key.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EntryPage {
    pub entries: Vec<Entry>,
    /// The `after` of the next page, or null on the last. An empty page can have one.
    pub next: Option<String>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// Events, oldest first.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EventPage {
    pub events: Vec<Event>,
    /// The `after` to go on from.
    pub next: String,
    /// There are more already: call again at once.
    pub more: bool,
}

/// A key just made.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "NewKey"))]
pub struct CreatedKey {
    /// The service shows it this once.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "password")))]
    pub key: String,
    #[serde(flatten)]
    pub record: Key,
}

/// Scoped keys in order of name.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KeyPage {
    pub keys: Vec<Key>,
    /// The `after` of the next page, or null on the last. An empty page can have one.
    pub next: Option<String>,
}

/// A key that no longer works.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Deleted {
    pub deleted: bool,
}

/// What the caller's key may do.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Identity {
    pub name: String,
    pub role: Role,
    pub prefixes: Scope,
    pub root: bool,
    pub expires_at: Option<u64>,
}

/// Figures within the key's scope.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stats {
    #[serde(flatten)]
    pub scoped: ScopedStats,
    /// Null unless the key covers every lease.
    pub service: Option<ServiceStats>,
}

/// How many grants a recovery revoked, and the number that all later tokens exceed.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Recovered {
    pub revoked: u64,
    pub token_floor: u64,
    /// Present if every earlier grant is fenced, but not all are recorded as ended. Call again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<bool>,
}

#[derive(Serialize)]
pub struct CleanedUp {
    pub more: bool,
    /// Those that have tasks to purge.
    pub queues: Vec<String>,
}

/// The right to a lease, until it expires or is ended.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Grant {
    pub lease: String,
    pub holder: String,
    pub principal: String,
    pub token: u64,
    #[cfg_attr(feature = "schema", schemars(extend("format" = "password")))]
    pub secret: String,
    pub ttl_ms: u64,
    pub acquired_at: u64,
    pub expires_at: u64,
    pub remaining_ms: u64,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    /// The grant before this one.
    #[cfg_attr(feature = "schema", schemars(with = "Option<shapes::Previous>"))]
    pub previous: Option<Box<RawValue>>,
    /// Present if the grant is shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Present if the grant was won after a wait. Renew it at once, to show that you are still there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provisional: Option<bool>,
    /// Present if the lease is a task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<ClaimedTask>,
    /// The other leases that the task needs, under the same token and secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub also: Option<Vec<Grant>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Reservation {
    pub reserved_for: String,
    pub reserved_until: u64,
}

/// What became of one lease in a release of several.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ReleaseResult {
    pub lease: String,
    pub released: bool,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(flatten)]
    pub reservation: Option<Reservation>,
}

/// A lease as a list shows it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lease {
    pub lease: String,
    #[cfg_attr(feature = "schema", schemars(extend("enum" = crate::terms::STATUSES)))]
    pub status: String,
    pub holder: String,
    pub principal: String,
    pub token: u64,
    pub ttl_ms: u64,
    pub acquired_at: u64,
    pub expires_at: u64,
    pub remaining_ms: u64,
    pub meta: Option<Box<RawValue>>,
    pub reserved_for: Option<String>,
    pub reserved_until: Option<u64>,
    pub waiters: u64,
}

/// A place in a lease's queue.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Waiter {
    pub holder: String,
    pub principal: String,
    pub since: u64,
}

/// A stored value as a list shows it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Entry {
    pub key: String,
    pub value: Option<Box<RawValue>>,
    pub token: u64,
    pub seq: u64,
    pub holder: String,
    pub written_at: u64,
    /// Present in a list of versions if this value has since been replaced or deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<bool>,
    /// Present in a list, with a null `value`, if what is stored is not JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One step in a lease's history. Which optional fields it has depends on its `type`.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Event {
    pub at: u64,
    #[cfg_attr(feature = "schema", schemars(extend("enum" = EVENT_TYPES)))]
    pub r#type: String,
    pub lease: String,
    pub token: u64,
    pub holder: String,
    pub principal: String,
    /// The fields that only some types of event have.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(with = "shapes::EventDetail"))]
    pub detail: serde_json::Map<String, serde_json::Value>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// A scoped key, without the key itself.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Key {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub prefixes: Scope,
    pub created_at: u64,
    pub created_by: String,
    pub expires_at: Option<u64>,
}

/// Figures within the caller's prefixes.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ScopedStats {
    pub now: u64,
    pub leases_held: u64,
    pub leases_overdue: u64,
    pub longest_hold_ms: u64,
    pub waiters: u64,
    pub longest_wait_ms: u64,
    pub writes_fenced: u64,
    /// Present if counting stopped at its limit, so that a figure may be too low.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<bool>,
}

/// Figures that only a key for every lease may see.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ServiceStats {
    pub events_total: BTreeMap<String, u64>,
    pub events_kept: u64,
    pub cleanup_backlog: u64,
    pub cleaned_at: Option<u64>,
    pub last_token: u64,
    /// How far the counter is ahead of the clock that would floor it after a restore.
    pub token_lead_ms: u64,
    pub database_bytes: Option<u64>,
}

/// The Worker is up. This says nothing of its database.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Health {
    pub status: &'static str,
    pub version: &'static str,
}

/// The shapes of JSON that SQL builds and the Worker passes on unread.
#[cfg(feature = "schema")]
pub mod shapes {
    use schemars::JsonSchema;

    /// The grant before this one. Unless it `ended` as "released", look for half-done work.
    #[derive(JsonSchema)]
    pub struct Previous {
        pub holder: String,
        pub token: u64,
        #[schemars(extend("enum" = ["released", "expired", "revoked", "failed"]))]
        pub ended: String,
    }

    /// An event has only those of these that apply to it.
    #[derive(JsonSchema)]
    #[schemars(transform = all_optional)]
    pub struct EventDetail {
        pub expires_at: u64,
        pub seq: u64,
        pub keys: Vec<String>,
        pub deleted: Vec<String>,
        pub keep: u64,
        pub reason: String,
        pub reserved_for: String,
        pub reserved_until: u64,
        pub mode: String,
        pub error: String,
        pub status: String,
        pub attempt: u64,
        pub count: u64,
        pub paused: bool,
        pub concurrency: u64,
        pub rate: super::Rate,
        pub keep_ms: u64,
    }

    fn all_optional(schema: &mut schemars::Schema) {
        schema.remove("required");
    }
}
