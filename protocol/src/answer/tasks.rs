//! Answers about queues and their tasks.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::terms::Counts;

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
    /// Present if the task was reopened. A value whose token is not above this is from an earlier run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reopened_token: Option<u64>,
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

/// A task that its worker has put aside.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Suspended {
    /// "blocked" or "delayed", or "ready" if there was nothing to wait for. A replay gives the status now.
    #[cfg_attr(feature = "schema", schemars(extend("enum" = crate::terms::TASK_STATUSES)))]
    pub status: String,
    /// An earlier attempt had already done this.
    pub replayed: bool,
    /// With `enqueue`: how many tasks this attempt added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    /// With `enqueue`: the ids that were there already, and were left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub existing: Option<Vec<String>>,
}

/// What keeps a task from starting, other than the lack of a free worker.
#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WaitingFor {
    /// "lease": one that it needs, or a directory above its queue, is taken. "task": another task must
    /// finish. "completion": a lease must be completed. "cycle": it waits for a task that waits for it.
    /// The others are its own delay, and the settings of its queue.
    #[cfg_attr(feature = "schema", schemars(extend("enum" = ["lease", "task", "completion", "cycle", "delay", "paused", "concurrency", "rate"])))]
    pub reason: String,
    /// The lease or the task, if it is within the key's scope.
    pub lease: Option<String>,
    /// Who holds that lease, has it reserved or waits for it.
    pub holder: Option<String>,
    /// That task's status. For a lease that it needs: "held", "reserved", "queued", "completed" or "moved".
    pub status: Option<String>,
    /// When the delay or the rate lets it start.
    pub until: Option<u64>,
}

/// A task as anyone may see it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TaskInfo {
    pub id: String,
    #[cfg_attr(feature = "schema", schemars(extend("enum" = crate::terms::TASK_STATUSES)))]
    pub status: String,
    /// The attempts used, a running one included.
    pub attempt: u64,
    pub max_attempts: u64,
    pub priority: i64,
    pub payload: Option<Box<RawValue>>,
    /// The other leases that it needs, as far as they are within the key's scope.
    pub with: Vec<String>,
    /// Null if a release that did not record this added it.
    pub added_at: Option<u64>,
    /// When its latest attempt started.
    pub started_at: Option<u64>,
    pub finished_at: Option<u64>,
    pub waiting_for: Option<WaitingFor>,
    /// Who claimed it last.
    pub holder: Option<String>,
    pub token: Option<u64>,
    pub last_error: Option<String>,
    /// When a delayed task will be ready.
    pub ready_at: Option<u64>,
    /// Up to 10 of the tasks that a blocked one waits for.
    pub blocked_by: Vec<Blocker>,
    /// The task's state under the `key` that was asked for, unless that is from before it was retried or reopened.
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

/// At most `count` tasks start in any `per_ms`.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Rate {
    pub count: u64,
    pub per_ms: u64,
}

/// A queue that has tasks or settings.
#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct QueueInfo {
    pub queue: String,
    pub counts: Counts,
    pub paused: bool,
    /// The most tasks that run at once.
    pub concurrency: Option<u64>,
    pub rate: Option<Rate>,
    /// How long finished tasks are kept. Null if until they are purged.
    pub keep_ms: Option<u64>,
    /// How long the task that has been ready longest has waited.
    pub oldest_ready_ms: Option<u64>,
    pub last_claim_at: Option<u64>,
    /// Why no task can start, if some have yet to.
    pub waiting_for: Option<WaitingFor>,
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
    /// For a purge: the tasks that were passed over, because an unfinished one may read them or a live grant overlaps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<u64>,
    /// There is more to do: send the same request again.
    pub more: bool,
}
