//! Answers about who holds a name and who waits for it.

use serde::Serialize;

use crate::terms::{Mode, Waiting};
use serde_json::value::RawValue;

/// A grant as anyone may see it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Holder {
    pub lease: String,
    pub holder: String,
    pub principal: String,
    pub mode: Mode,
    pub token: u64,
    pub ttl_ms: u64,
    pub acquired_at: u64,
    pub expires_at: u64,
    pub remaining_ms: u64,
    pub meta: Option<Box<RawValue>>,
    /// For resuming, in a list by holder: if the grant is on a task, the leases that come with it.
    #[serde(skip)]
    pub needs: Option<Vec<String>>,
}

/// Who holds, and who waits for, the names that were asked about.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Holders {
    pub holders: Vec<Holder>,
    pub waiting: Vec<Waiting>,
    /// With `holder`: its exclusive grants that ran out, and whose leases nobody has had since.
    pub expired: Vec<Holder>,
    /// A list was cut short.
    pub more: bool,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}
