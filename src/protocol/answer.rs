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
    Grants {
        token: u64,
        secret: String,
        replayed: bool,
        grants: Vec<Grant>,
    },
    Released {
        released: bool,
        replayed: bool,
        #[serde(flatten)]
        reservation: Option<Reservation>,
    },
    ReleasedEach {
        released: bool,
        replayed: bool,
        results: Vec<ReleaseResult>,
    },
    Revoked {
        revoked: bool,
        replayed: bool,
        #[serde(flatten)]
        reservation: Option<Reservation>,
    },
    Reopened {
        reopened: bool,
        replayed: bool,
    },
    Left {
        left: bool,
    },
    Written {
        token: u64,
        seq: u64,
        next_seq: u64,
        replayed: bool,
        live: bool,
        remaining_ms: u64,
    },
    Live {
        live: bool,
        holder: String,
        remaining_ms: u64,
    },
    Lease {
        #[serde(flatten)]
        lease: Lease,
        queue: Vec<Waiter>,
        cursor: String,
    },
    Leases {
        leases: Vec<Lease>,
        next: Option<String>,
        cursor: String,
    },
    Entry {
        #[serde(flatten)]
        entry: Entry,
        cursor: String,
    },
    Entries {
        entries: Vec<Entry>,
        next: Option<String>,
        cursor: String,
    },
    Events {
        events: Vec<Event>,
        next: String,
        more: bool,
    },
    NewKey {
        key: String,
        #[serde(flatten)]
        record: Key,
    },
    Keys {
        keys: Vec<Key>,
        next: Option<String>,
    },
    Deleted {
        deleted: bool,
    },
    Identity {
        name: String,
        role: Role,
        prefixes: Scope,
        root: bool,
        expires_at: Option<u64>,
    },
    Stats {
        #[serde(flatten)]
        scoped: ScopedStats,
        service: Option<ServiceStats>,
    },
    Recovered {
        revoked: u64,
        token_floor: u64,
    },
    /// One step of clean-up, and whether another would find work.
    CleanedUp {
        more: bool,
    },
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
