//! The bodies of successful answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::access::{Role, Scope};
use super::refusal::{Code, Refusal};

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
    Left(Left),
    Written(Written),
    Live(Live),
    Lease(LeaseDetail),
    Leases(LeasePage),
    Entry(EntryDetail),
    Entries(EntryPage),
    Events(EventPage),
    NewKey(CreatedKey),
    Keys(KeyPage),
    Deleted(Deleted),
    Identity(Identity),
    Stats(Stats),
    Recovered(Recovered),
    /// One step of clean-up, and whether another would find work.
    CleanedUp(CleanedUp),
}

#[derive(Serialize)]
pub struct Grants {
    pub token: u64,
    pub secret: String,
    pub replayed: bool,
    pub grants: Vec<Grant>,
}

#[derive(Serialize)]
pub struct Released {
    pub released: bool,
    pub replayed: bool,
    #[serde(flatten)]
    pub reservation: Option<Reservation>,
}

#[derive(Serialize)]
pub struct ReleasedEach {
    pub released: bool,
    pub replayed: bool,
    pub results: Vec<ReleaseResult>,
}

#[derive(Serialize)]
pub struct Revoked {
    pub revoked: bool,
    pub replayed: bool,
    #[serde(flatten)]
    pub reservation: Option<Reservation>,
}

#[derive(Serialize)]
pub struct Reopened {
    pub reopened: bool,
    pub replayed: bool,
}

#[derive(Serialize)]
pub struct Left {
    pub left: bool,
}

#[derive(Serialize)]
pub struct Written {
    pub token: u64,
    pub seq: u64,
    pub next_seq: u64,
    pub replayed: bool,
    pub live: bool,
    pub remaining_ms: u64,
}

#[derive(Serialize)]
pub struct Live {
    pub live: bool,
    pub holder: String,
    pub remaining_ms: u64,
}

#[derive(Serialize)]
pub struct LeaseDetail {
    #[serde(flatten)]
    pub lease: Lease,
    pub queue: Vec<Waiter>,
    pub cursor: String,
}

#[derive(Serialize)]
pub struct LeasePage {
    pub leases: Vec<Lease>,
    pub next: Option<String>,
    pub cursor: String,
}

#[derive(Serialize)]
pub struct EntryDetail {
    #[serde(flatten)]
    pub entry: Entry,
    pub cursor: String,
}

#[derive(Serialize)]
pub struct EntryPage {
    pub entries: Vec<Entry>,
    pub next: Option<String>,
    pub cursor: String,
}

#[derive(Serialize)]
pub struct EventPage {
    pub events: Vec<Event>,
    pub next: String,
    pub more: bool,
}

#[derive(Serialize)]
pub struct CreatedKey {
    pub key: String,
    #[serde(flatten)]
    pub record: Key,
}

#[derive(Serialize)]
pub struct KeyPage {
    pub keys: Vec<Key>,
    pub next: Option<String>,
}

#[derive(Serialize)]
pub struct Deleted {
    pub deleted: bool,
}

#[derive(Serialize)]
pub struct Identity {
    pub name: String,
    pub role: Role,
    pub prefixes: Scope,
    pub root: bool,
    pub expires_at: Option<u64>,
}

#[derive(Serialize)]
pub struct Stats {
    #[serde(flatten)]
    pub scoped: ScopedStats,
    pub service: Option<ServiceStats>,
}

#[derive(Serialize)]
pub struct Recovered {
    pub revoked: u64,
    pub token_floor: u64,
}

#[derive(Serialize)]
pub struct CleanedUp {
    pub more: bool,
}

#[derive(Serialize)]
pub struct Grant {
    pub lease: String,
    pub holder: String,
    pub principal: String,
    pub token: u64,
    pub secret: String,
    pub ttl_ms: u64,
    pub acquired_at: u64,
    pub expires_at: u64,
    pub remaining_ms: u64,
    pub replayed: bool,
    /// `{holder, token, ended}` of the grant before this one.
    pub previous: Option<Box<RawValue>>,
}

#[derive(Serialize)]
pub struct Reservation {
    pub reserved_for: String,
    pub reserved_until: u64,
}

/// What became of one lease in a release of several.
#[derive(Serialize)]
pub struct ReleaseResult {
    pub lease: String,
    pub released: bool,
    pub replayed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(flatten)]
    pub reservation: Option<Reservation>,
}

#[derive(Deserialize, Serialize)]
pub struct Lease {
    pub lease: String,
    pub status: String,
    pub holder: String,
    pub principal: String,
    pub token: u64,
    pub ttl_ms: u64,
    pub acquired_at: u64,
    pub expires_at: u64,
    pub remaining_ms: u64,
    #[serde(deserialize_with = "stored::raw")]
    pub meta: Option<Box<RawValue>>,
    pub reserved_for: Option<String>,
    pub reserved_until: Option<u64>,
    pub waiters: u64,
}

#[derive(Deserialize, Serialize)]
pub struct Waiter {
    pub holder: String,
    pub principal: String,
    pub since: u64,
}

#[derive(Deserialize, Serialize)]
pub struct Entry {
    pub key: String,
    #[serde(deserialize_with = "stored::raw")]
    pub value: Option<Box<RawValue>>,
    pub token: u64,
    pub seq: u64,
    pub holder: String,
    pub written_at: u64,
}

#[derive(Serialize)]
pub struct Event {
    pub at: u64,
    pub r#type: String,
    pub lease: String,
    pub token: u64,
    pub holder: String,
    pub principal: String,
    /// The fields that only some types of event have.
    #[serde(flatten)]
    pub detail: serde_json::Map<String, serde_json::Value>,
    pub cursor: String,
}

#[derive(Deserialize, Serialize)]
pub struct Key {
    pub id: String,
    pub name: String,
    pub role: Role,
    #[serde(deserialize_with = "stored::parsed")]
    pub prefixes: Scope,
    pub created_at: u64,
    pub created_by: String,
    pub expires_at: Option<u64>,
}

/// Figures within the caller's prefixes.
#[derive(Deserialize, Serialize)]
pub struct ScopedStats {
    pub now: u64,
    pub leases_held: u64,
    pub leases_overdue: u64,
    pub longest_hold_ms: u64,
    pub waiters: u64,
    pub longest_wait_ms: u64,
    pub writes_fenced: u64,
}

/// Figures that only a key for every lease may see.
#[derive(Deserialize, Serialize)]
pub struct ServiceStats {
    #[serde(deserialize_with = "stored::parsed")]
    pub events_total: BTreeMap<String, u64>,
    pub events_kept: u64,
    pub cleanup_backlog: u64,
    pub cleaned_at: Option<u64>,
    pub last_token: u64,
    /// How far the counter is ahead of the clock that would floor it after a restore.
    pub token_lead_ms: u64,
    pub database_bytes: Option<u64>,
}

/// Reads a column that holds JSON as text.
pub mod stored {
    use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
    use serde_json::value::RawValue;

    /// Keeps the text byte for byte. SQL's NULL is `None`, and JSON's `null` is not.
    pub fn raw<'de, D: Deserializer<'de>>(column: D) -> Result<Option<Box<RawValue>>, D::Error> {
        Option::<String>::deserialize(column)?
            .map(RawValue::from_string)
            .transpose()
            .map_err(Error::custom)
    }

    /// Parses the text. SQL's NULL reads as JSON's `null`.
    pub fn parsed<'de, D: Deserializer<'de>, T: DeserializeOwned>(
        column: D,
    ) -> Result<T, D::Error> {
        let text = Option::<String>::deserialize(column)?;
        serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(Error::custom)
    }
}
