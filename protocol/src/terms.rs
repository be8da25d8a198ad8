//! What requests, answers and refusals all speak of.

use serde::Serialize;

pub const STATUSES: &[&str] = &["held", "released", "expired", "revoked", "completed"];

pub const TASK_STATUSES: &[&str] = &[
    "blocked",
    "delayed",
    "ready",
    "running",
    "completed",
    "failed",
    "cancelled",
];

/// An exclusive grant overlaps no other. Shared grants may overlap each other.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Exclusive,
    Shared,
}

impl Mode {
    pub fn of(is_shared: bool) -> Self {
        if is_shared {
            Self::Shared
        } else {
            Self::Exclusive
        }
    }
}

/// A request that waits for a lease.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Waiting {
    pub lease: String,
    pub holder: String,
    pub since: u64,
}

/// How many of a queue's tasks have each status.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counts {
    pub blocked: u64,
    pub delayed: u64,
    pub ready: u64,
    pub running: u64,
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
}
