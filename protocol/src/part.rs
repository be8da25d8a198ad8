//! A part of a backup: as many records as one request can restore.
//!
//! Files hold these, so a later version must go on reading them. A restore applies the lists in
//! the order of their fields, and a record replaces any earlier one of the same thing.

use serde::{Deserialize, Serialize};

use crate::access::Role;
use crate::limits;
use crate::terms::TASK_STATUSES;

const ENDINGS: [&str; 5] = ["released", "expired", "revoked", "completed", "failed"];

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Part {
    pub purged: Vec<Purged>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cleared: Vec<Cleared>,
    pub removed: Vec<Removed>,
    pub leases: Vec<Lease>,
    pub values: Vec<Value>,
    pub tasks: Vec<Task>,
    pub dependencies: Vec<Dependencies>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub queues: Vec<Queue>,
    pub keys: Vec<Key>,
    /// Prefixes that had moved to another deployment.
    pub moved: Vec<String>,
}

/// A task that was purged while the backup was being taken.
#[derive(Clone, Deserialize, Serialize)]
pub struct Purged {
    pub lease: String,
    /// No task waited for it any longer.
    pub met: bool,
    /// The first key of its state that was left, if any was.
    pub below: Option<String>,
}

/// Keys that were erased, or kept values that were dropped, while the backup was being taken.
#[derive(Clone, Deserialize, Serialize)]
pub struct Cleared {
    pub lease: String,
    pub from: String,
    /// The first key that was left, if any was.
    pub below: Option<String>,
}

/// A value that is gone or, without a key, a lease that is.
#[derive(Clone, Deserialize, Serialize)]
pub struct Removed {
    pub lease: String,
    pub key: Option<String>,
}

/// A lease's last exclusive grant. One that was live counts as revoked.
#[derive(Clone, Deserialize, Serialize)]
pub struct Lease {
    pub lease: String,
    pub token: u64,
    pub secret_hash: String,
    pub holder: String,
    pub principal: String,
    pub ttl_ms: u64,
    pub acquired_at: u64,
    pub expires_at: u64,
    pub ended: String,
    pub previous: Option<String>,
    pub meta: Option<String>,
}

/// A value's JSON text, or a piece of a long one.
#[derive(Clone, Deserialize, Serialize)]
pub struct Value {
    pub lease: String,
    /// That of a kept value is U+0001, the key, U+0001, and its token and `seq` in 16 digits each.
    pub key: String,
    pub token: u64,
    pub seq: u64,
    pub holder: String,
    pub written_at: u64,
    /// The text goes after that of an earlier part.
    pub continues: bool,
    pub text: String,
}

/// A task, which waits for nothing but the [`Dependencies`] that follow it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Task {
    pub lease: String,
    pub status: String,
    pub priority: i64,
    pub due_at: u64,
    pub attempt: u64,
    pub max_attempts: u64,
    pub retry_ms: u64,
    pub token: Option<u64>,
    pub prerequisites: u64,
    /// Its own lease and the others that it needs, if it needs any.
    pub names: Option<Vec<String>>,
    pub last_error: Option<String>,
    pub payload: Option<String>,
    pub after_digest: Option<String>,
    pub added_at: Option<u64>,
    pub started_at: Option<u64>,
    #[serde(default)]
    pub suspended: bool,
    #[serde(default)]
    pub awaited: u64,
    pub earlier_token: Option<u64>,
    pub reopened_token: Option<u64>,
}

/// A queue's settings, of which 0 is none.
#[derive(Clone, Deserialize, Serialize)]
pub struct Queue {
    pub queue: String,
    pub paused: bool,
    pub concurrency: u64,
    pub rate_count: u64,
    pub rate_ms: u64,
    pub keep_ms: u64,
}

/// Some of what a task waits for, or may read.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Dependencies {
    pub lease: String,
    /// The ids of tasks that must still be completed.
    pub after: Vec<String>,
    /// The leases that it is suspended for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub until: Vec<String>,
    /// The leases that it came after, met or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// The other leases that it last waited for, met or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub awaited: Vec<String>,
}

/// A scoped key's record. Its id is a digest, from which the key cannot be had.
#[derive(Clone, Deserialize, Serialize)]
pub struct Key {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub prefixes: Vec<String>,
    pub created_at: u64,
    pub created_by: String,
    pub expires_at: Option<u64>,
}

impl Part {
    /// About how many rows restoring it writes.
    pub fn rows(&self) -> usize {
        let after = self
            .dependencies
            .iter()
            .map(|it| it.after.len() + it.until.len() + it.inputs.len() + it.awaited.len());
        let lists = [
            self.purged.len(),
            self.cleared.len(),
            self.removed.len(),
            self.leases.len(),
            self.values.len(),
            self.tasks.len(),
            self.queues.len(),
            self.keys.len(),
            self.moved.len(),
        ];
        after.chain(lists).sum()
    }

    pub fn highest_token(&self) -> u64 {
        let leases = self.leases.iter().map(|it| it.token);
        let values = self.values.iter().map(|it| it.token);
        leases.chain(values).max().unwrap_or(0)
    }

    /// The first list with a record that no backup of `prefix` can hold.
    pub fn faulty_list(&self, prefix: &str) -> Option<&'static str> {
        let is_name = |text: &str| {
            (1..=limits::NAME_BYTES).contains(&text.len()) && !text.contains(char::is_control)
        };
        let is_ours = |lease: &str| is_name(lease) && lease.starts_with(prefix);
        let is_task = |lease: &str| is_ours(lease) && lease.contains('/') && !lease.ends_with('/');
        let are_exact = |numbers: &[u64]| numbers.iter().all(|it| *it <= limits::MAX_INTEGER);
        let is_token = |token| limits::TOKEN_FLOOR.contains(&token);
        let lease = |it: &Lease| {
            is_ours(&it.lease)
                && is_token(it.token)
                && ENDINGS.contains(&&*it.ended)
                && are_exact(&[it.ttl_ms, it.acquired_at, it.expires_at])
        };
        let value = |it: &Value| {
            let version = format!("\u{1}{:016}{:016}", it.token, it.seq);
            let kept_key =
                (it.key.strip_prefix('\u{1}')).and_then(|key| key.strip_suffix(&version));
            is_ours(&it.lease)
                && is_name(kept_key.unwrap_or(&it.key))
                && is_token(it.token)
                && are_exact(&[it.seq, it.written_at])
        };
        let task = |it: &Task| {
            let needs = |names: &Vec<String>| {
                names.first() == Some(&it.lease)
                    && names.len() <= limits::LEASES_PER_TASK + 1
                    && names.iter().all(|name| is_name(name))
            };
            is_task(&it.lease)
                && TASK_STATUSES.contains(&&*it.status)
                && limits::PRIORITY.contains(&it.priority)
                && limits::ATTEMPTS.contains(&it.max_attempts)
                && limits::DELAY_MS.contains(&it.retry_ms)
                && it.prerequisites <= limits::DEPENDENCIES_PER_REQUEST as u64
                && are_exact(&[it.due_at, it.attempt, it.token.unwrap_or(0)])
                && it.awaited <= limits::DEPENDENCIES_PER_REQUEST as u64
                && [
                    it.added_at,
                    it.started_at,
                    it.earlier_token,
                    it.reopened_token,
                ]
                .iter()
                .flatten()
                .all(|it| are_exact(&[*it]))
                && it.names.as_ref().is_none_or(needs)
        };
        let dependencies = |it: &Dependencies| {
            let mut names = it
                .after
                .iter()
                .chain(&it.until)
                .chain(&it.inputs)
                .chain(&it.awaited);
            is_task(&it.lease) && names.all(|name| is_name(name))
        };
        let queue = |it: &Queue| {
            is_ours(&it.queue)
                && it.queue.ends_with('/')
                && [it.concurrency, it.rate_count]
                    .iter()
                    .all(|it| limits::QUEUE_LIMIT.contains(it))
                && [it.rate_ms, it.keep_ms]
                    .iter()
                    .all(|it| limits::DELAY_MS.contains(it))
        };
        let key = |it: &Key| {
            it.prefixes.iter().all(|own| own.starts_with(prefix))
                && are_exact(&[it.created_at, it.expires_at.unwrap_or(0)])
        };
        let moved = |it: &String| is_ours(it) && it.ends_with('/') && it != prefix;
        let lists = [
            ("purged", self.purged.iter().all(|it| is_task(&it.lease))),
            ("cleared", self.cleared.iter().all(|it| is_ours(&it.lease))),
            ("removed", self.removed.iter().all(|it| is_ours(&it.lease))),
            ("leases", self.leases.iter().all(lease)),
            ("values", self.values.iter().all(value)),
            ("tasks", self.tasks.iter().all(task)),
            ("dependencies", self.dependencies.iter().all(dependencies)),
            ("queues", self.queues.iter().all(queue)),
            ("keys", self.keys.iter().all(key)),
            ("moved", self.moved.iter().all(moved)),
        ];
        let faulty = lists.into_iter().find(|(_, is_sound)| !is_sound);
        faulty.map(|(name, _)| name)
    }
}
