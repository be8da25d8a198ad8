//! A queue's limits, which hold across all its workers.

use std::time::Duration;

use crate::http::call::millis;
use crate::{Client, QueueInfo, Result, wire};

/// Changes to a queue's settings. What is not set here stays as it is.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct QueueSettings(wire::SetQueue);

impl QueueSettings {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// While a queue is paused, no task starts. Those that run go on.
    pub fn paused(mut self, paused: bool) -> Self {
        self.0.paused = Some(paused);
        self
    }

    /// The most tasks that run at once. 0 lifts the limit.
    pub fn concurrency(mut self, concurrency: u64) -> Self {
        self.0.concurrency = Some(concurrency);
        self
    }

    /// At most `count` tasks start in any `per`. A `count` of 0 lifts the limit.
    pub fn rate(mut self, count: u64, per: Duration) -> Self {
        let per_ms = Some(millis(per));
        self.0.rate = Some(wire::Rate { count, per_ms });
        self
    }

    /// Clean-up purges a task this long after it has finished. Zero keeps it until it is purged.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.0.keep_ms = Some(millis(keep).max(u64::from(!keep.is_zero())));
        self
    }
}

impl Client {
    /// Changes the settings of `queue`, which need have no tasks yet. For an admin key.
    pub fn set_queue(&self, queue: &str, settings: QueueSettings) -> Result<QueueInfo> {
        let queue = queue.into();
        self.send(&wire::SetQueue {
            queue,
            ..settings.0
        })
    }
}
