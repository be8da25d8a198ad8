//! Answers about queues and their tasks.

use serde::Serialize;
use serde_json::value::RawValue;

/// The task that a grant is for.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ClaimedTask {
    pub id: String,
    pub payload: Option<Box<RawValue>>,
    /// Which attempt this is, from 1.
    pub attempt: u64,
    pub max_attempts: u64,
    /// Why the attempt before this one failed.
    pub last_error: Option<String>,
}

/// Tasks that are now on their queue.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Enqueued {
    pub added: u64,
    /// The ids that were there already, and were left alone.
    pub existing: Vec<String>,
}

/// An attempt at a task that its worker gave up as failed.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Failed {
    /// "delayed" if the task will be tried again, and otherwise "failed".
    #[cfg_attr(feature = "schema", schemars(extend("enum" = ["delayed", "failed"])))]
    pub status: String,
    pub attempt: u64,
    /// An earlier attempt had already done this.
    pub replayed: bool,
}

/// A task as anyone may see it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TaskInfo {
    pub id: String,
    #[cfg_attr(feature = "schema", schemars(extend("enum" = crate::request::TASK_STATUSES)))]
    pub status: String,
    /// The attempts used, a running one included.
    pub attempt: u64,
    pub max_attempts: u64,
    pub priority: i64,
    pub payload: Option<Box<RawValue>>,
    /// Who claimed it last.
    pub holder: Option<String>,
    pub token: Option<u64>,
    pub last_error: Option<String>,
    /// When a delayed task will be ready.
    pub ready_at: Option<u64>,
    /// Up to 10 of the tasks that a blocked one waits for.
    pub blocked_by: Vec<Blocker>,
    /// The task's state under the `key` that was asked for.
    pub value: Option<Box<RawValue>>,
    /// Present if that value cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A task that another must come after. Its status is "purged" if it no longer exists.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Blocker {
    pub id: String,
    pub status: String,
}

/// Some of a queue's tasks.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TaskPage {
    pub tasks: Vec<TaskInfo>,
    /// The `after` of the next page, or null on the last. An empty page can have one.
    pub next: Option<String>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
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

/// A queue that has tasks.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct QueueInfo {
    pub queue: String,
    pub counts: Counts,
}

/// Queues in order of name.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct QueuePage {
    pub queues: Vec<QueueInfo>,
    /// The `after` of the next page, or null on the last. An empty page can have one.
    pub next: Option<String>,
    /// As `after` on `/v1/events`, this gives all that has happened since.
    pub cursor: String,
}

/// One step of retrying, cancelling or purging tasks.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Changed {
    pub changed: u64,
    /// There is more to do: send the same request again.
    pub more: bool,
}
