//! The answers of backup, restore and close.

use serde::Serialize;

use crate::part::Part;

/// A page of a backup.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BackupPage {
    /// Keep these in order. Each is the `part` of one request to `/v1/restore`.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<serde_json::Value>"))]
    pub parts: Vec<Part>,
    /// How many values and tasks the page has copied, for a progress bar.
    pub copied: u64,
    /// About how many the whole service has.
    pub estimate: u64,
    /// Once the copy is made, how many events are still to be followed.
    pub behind: Option<u64>,
    /// The backup of a prefix can go no further until `/v1/close` has closed it.
    pub must_close: bool,
    /// On the last page, the instant whose state the backup holds.
    pub taken_at: Option<u64>,
    /// The last page's is the `token_floor` to restore with.
    pub token_floor: u64,
    /// The `after` of the next page, or null if the backup is whole.
    pub next: Option<String>,
}

/// How far a restore has got.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RestoreProgress {
    /// The part to send next, counted from 0. It means nothing once `done` is true.
    pub position: u64,
    /// Old data is still being removed. Send the same request again.
    pub more: bool,
    /// The restore has finished, and its names can be acquired.
    pub done: bool,
    /// The part's scoped keys that were left out, because other keys have their names.
    pub keys_skipped: Vec<String>,
}

/// A prefix that is closed for good.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Closed {
    pub closed: bool,
    /// Grants are left to revoke, or data to discard. Send the same request again.
    pub more: bool,
}
