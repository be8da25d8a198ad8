//! The service's answers, under the API's own field names.
//!
//! `*_at` is milliseconds since the epoch on the database's clock, and `*_ms` is a duration.

// The fields are the API's, and its reference describes them.
#![allow(missing_docs)]

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::{Error, Problem, Result, Secret};

/// The grant before this one: if it did not end well, look for half-done work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Previous {
    pub holder: String,
    pub token: u64,
    pub ended: String,
}

/// A write that applied, on this attempt or (`replayed`) an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Written {
    pub token: u64,
    pub seq: u64,
    pub next_seq: u64,
    pub replayed: bool,
    pub live: bool,
    pub remaining_ms: u64,
}

/// A grant that its holder ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Released {
    pub replayed: bool,
    pub reserved_for: Option<String>,
    pub reserved_until: Option<u64>,
}

/// A token that was live when the server looked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    pub holder: String,
    pub remaining_ms: u64,
}

/// A lease as anyone may see it. `queue` and `cursor` come only with a single read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeaseInfo {
    pub lease: String,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Vec<Waiter>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// A place in a lease's queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waiter {
    pub holder: String,
    pub principal: String,
    pub since: u64,
}

/// A stored value and the write that put it there. `cursor` comes only with a single read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    pub key: String,
    value: Box<RawValue>,
    pub token: u64,
    pub seq: u64,
    pub holder: String,
    pub written_at: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

impl Entry {
    /// The value's JSON text, byte for byte as it was written.
    pub fn raw(&self) -> &str {
        self.value.get()
    }

    /// The value as a `T`.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.raw()).map_err(|error| {
            let detail = format!("The value of {:?} does not fit: {error}.", self.key);
            Error::Refused(Problem::local("bad_value", detail))
        })
    }
}

/// One step in a lease's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    pub at: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub lease: String,
    pub token: u64,
    pub holder: String,
    pub principal: String,
    pub cursor: String,
    /// What this kind of event adds, such as `seq`, `keys` or `reason`.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

/// Events, oldest first. Go on from `next`, and at once if there are `more`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventPage {
    pub events: Vec<Event>,
    pub next: String,
    pub more: bool,
}

/// A scoped key, without the key itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Key {
    pub id: String,
    pub name: String,
    pub role: String,
    pub prefixes: Vec<String>,
    pub created_at: u64,
    pub created_by: String,
    pub expires_at: Option<u64>,
}

/// A key just made. The service shows `key` this once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NewKey {
    pub key: Secret,
    #[serde(flatten)]
    pub info: Key,
}

/// What the client's key may do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    pub name: String,
    pub role: String,
    pub prefixes: Vec<String>,
    pub root: bool,
    pub expires_at: Option<u64>,
}

/// Figures within the key's scope. `service` comes only to a key that sees every lease.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    pub now: u64,
    pub leases_held: u64,
    pub leases_overdue: u64,
    pub longest_hold_ms: u64,
    pub waiters: u64,
    pub longest_wait_ms: u64,
    pub writes_fenced: u64,
    pub service: Option<Map<String, Value>>,
}

/// The Worker is up. This says nothing of its database.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Health {
    pub status: String,
    pub version: String,
}

/// How many grants a recovery revoked, and the number that all later tokens exceed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recovered {
    pub revoked: u64,
    pub token_floor: u64,
}
