//! A queue's limits, which hold across all its workers.

use std::time::Duration;

use serde::Serialize;

use crate::http::call::millis;
use crate::{Client, QueueInfo, Rate, Result};

/// Changes to a queue's settings. What is not set here stays as it is.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct QueueSettings {
    paused: Option<bool>,
    concurrency: Option<u64>,
    rate: Option<Rate>,
    keep_ms: Option<u64>,
}

impl QueueSettings {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// While a queue is paused, no task starts. Those that run go on.
    pub fn paused(mut self, paused: bool) -> Self {
        self.paused = Some(paused);
        self
    }

    /// The most tasks that run at once. 0 lifts the limit.
    pub fn concurrency(mut self, concurrency: u64) -> Self {
        self.concurrency = Some(concurrency);
        self
    }

    /// At most `count` tasks start in any `per`. A `count` of 0 lifts the limit.
    pub fn rate(mut self, count: u64, per: Duration) -> Self {
        let per_ms = millis(per);
        self.rate = Some(Rate { count, per_ms });
        self
    }

    /// Clean-up purges a task this long after it has finished. Zero keeps it until it is purged.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.keep_ms = Some(millis(keep).max(u64::from(!keep.is_zero())));
        self
    }
}

impl Client {
    /// Changes the settings of `queue`, which need have no tasks yet. For an admin key.
    pub fn set_queue(&self, queue: &str, settings: QueueSettings) -> Result<QueueInfo> {
        #[derive(Serialize)]
        struct Body<'a> {
            queue: &'a str,
            #[serde(flatten)]
            settings: QueueSettings,
        }
        self.post("/v1/queues", &Body { queue, settings })
    }
}
