//! Putting a task aside until something has happened.

use std::fmt;
use std::time::Duration;

use crate::http::call::millis;
use crate::leases::grant::presenting;
use crate::tasks::enqueue::FollowUp;
use crate::{Client, Credentials, IfExists, NewTask, Result, Suspended};

/// When a task that is put aside becomes ready again. That uses no attempt, and its handler then
/// starts from the top. A handler returns one as its error: `return Err(Suspend::new().delay(d).into())`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Suspend {
    delay_ms: Option<u64>,
    until: Vec<String>,
    follow_up: FollowUp,
}

impl Suspend {
    /// With nothing to wait for yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// After this long at the latest.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay_ms = Some(millis(delay));
        self
    }

    /// Once all these leases are completed or, if they are tasks, have finished in any way.
    pub fn until(mut self, leases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.until.extend(leases.into_iter().map(Into::into));
        self
    }

    /// First adds up to 1,000 tasks to `queue`, if and only if the grant is live.
    pub fn enqueue(mut self, queue: &str, tasks: impl IntoIterator<Item = NewTask>) -> Self {
        self.follow_up.add(queue, tasks);
        self
    }

    /// As [`enqueue`](Self::enqueue), and waits until those tasks have finished.
    pub fn children(self, queue: &str, tasks: impl IntoIterator<Item = NewTask>) -> Self {
        let tasks = Vec::from_iter(tasks);
        let names = tasks.iter().map(|task| format!("{queue}{}", task.id()));
        self.until(names).enqueue(queue, tasks)
    }

    /// What to do if one of those ids exists as another task. Default: refuse to suspend.
    pub fn if_exists(mut self, if_exists: IfExists) -> Self {
        self.follow_up.if_exists = if_exists;
        self
    }
}

impl fmt::Display for Suspend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("The handler asked to suspend its task.")
    }
}

impl std::error::Error for Suspend {}

impl Client {
    /// Ends the grant of a task, and puts the task aside without using an attempt.
    pub fn suspend(&self, grant: &Credentials, how: &Suspend) -> Result<Suspended> {
        self.send(&presenting!(
            grant,
            Suspend {
                delay_ms: how.delay_ms,
                until: Some(how.until.clone()),
                enqueue: how.follow_up.body()?
            }
        ))
    }
}
