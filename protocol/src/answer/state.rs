//! Lists of state without the values, and erasing.

use serde::Serialize;

/// A stored value's size, and the write that put it there.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EntrySize {
    pub key: String,
    /// The length of the value's JSON, in bytes.
    pub size: u64,
    pub token: u64,
    pub seq: u64,
    pub holder: String,
    pub written_at: u64,
    /// Present in a list of versions if this value has since been replaced or deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<bool>,
}

/// A list of state that was read with `values=false`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SizePage {
    pub entries: Vec<EntrySize>,
    /// The `after` of the next page, or null on the last. An empty page can have one.
    pub next: Option<String>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// How many names were erased, and how many were passed over.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Erased {
    pub changed: u64,
    /// Names whose values stay: tasks, those in use, and those written too recently.
    pub kept: u64,
    /// There is more to do: send the request again, with `next` as its `after`.
    pub more: bool,
    /// Present with `more`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
