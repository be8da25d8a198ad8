//! Reading queues and their tasks, and changing many tasks at once.

use std::time::Duration;

use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::answers::{Changed, QueuePage, TaskPage};
use crate::http::call::{Call, millis};
use crate::leases::waiting::pace;
use crate::{Client, Counts, Pages, QueueInfo, RESULT_KEY, Result, TaskInfo, clock};

/// So many ids of the greatest length fit one request, even with every character escaped.
const MAX_IDS: usize = 800;

/// Which tasks to list. The default is all, without values.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskFilter<'a> {
    /// Only `blocked`, `delayed`, `ready`, `running`, `completed`, `failed` or `cancelled`.
    pub status: Option<&'a str>,
    /// The key of each task's state to give as its value.
    pub key: Option<&'a str>,
}

/// Which of a queue's tasks to retry, cancel or purge.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// To retry, the failed ones. To cancel, the unfinished ones. To purge, the finished ones.
    All,
    /// Those with this status.
    Status(&'a str),
    /// Those with these ids. An empty list selects none.
    Ids(&'a [String]),
}

impl Client {
    /// The tasks of `queue`.
    pub fn list_tasks(&self, queue: &str, filter: TaskFilter<'_>) -> Pages<TaskInfo> {
        let query = [
            ("queue", Some(queue)),
            ("status", filter.status),
            ("key", filter.key),
        ];
        self.pages("/v1/tasks", &query)
    }

    /// The completed tasks of `queue`, each with its result as its value.
    pub fn results(&self, queue: &str) -> Pages<TaskInfo> {
        let (status, key) = (Some("completed"), Some(RESULT_KEY));
        self.list_tasks(queue, TaskFilter { status, key })
    }

    /// One task, with its result as its value.
    pub fn get_task(&self, queue: &str, id: &str) -> Result<Option<TaskInfo>> {
        let query = [("queue", queue), ("id", id), ("key", RESULT_KEY)];
        let call = Call::get("/v1/tasks", &query.map(|(name, it)| (name, Some(it))));
        let page = self.find::<TaskPage>(&call)?;
        Ok(page.and_then(|mut page| page.tasks.pop()))
    }

    /// The queues whose names start with `prefix`, with their counts.
    pub fn list_queues(&self, prefix: &str) -> Pages<QueueInfo> {
        self.pages("/v1/queues", &[("prefix", Some(prefix))])
    }

    /// One queue with its counts and settings, or `None` if it has neither tasks nor settings.
    pub fn get_queue(&self, queue: &str) -> Result<Option<QueueInfo>> {
        let query = [("prefix", Some(queue)), ("limit", Some("1"))];
        let page: QueuePage = self.fetch(&Call::get("/v1/queues", &query))?;
        // A queue comes before those under it.
        let first = page.queues.into_iter().next();
        Ok(first.filter(|it| it.queue.chars().eq(queue.nfc())))
    }

    /// How many of the tasks of that queue have each status.
    pub fn counts(&self, queue: &str) -> Result<Option<Counts>> {
        Ok(self.get_queue(queue)?.map(|it| it.counts))
    }

    /// Gives failed or cancelled tasks new attempts, or makes delayed ones ready, and says how
    /// many. For an admin key.
    pub fn retry_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        Ok(self
            .change_tasks("/v1/tasks/retry", json!({"queue": queue}), which)?
            .changed)
    }

    /// Cancels unfinished tasks, fencing those that run, and says how many. For an admin key.
    pub fn cancel_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        Ok(self
            .change_tasks("/v1/tasks/cancel", json!({"queue": queue}), which)?
            .changed)
    }

    /// Removes finished tasks with their leases and state, and says how many. For an admin key.
    pub fn purge_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        Ok(self.purge_older(queue, which, Duration::ZERO)?.changed)
    }

    /// As [`purge_tasks`](Self::purge_tasks), for tasks that finished at least `older_than` ago.
    /// `kept` counts those that were passed over, because an unfinished task or a grant needs them.
    pub fn purge_older(
        &self,
        queue: &str,
        which: Selection<'_>,
        older_than: Duration,
    ) -> Result<Changed> {
        let mut body = json!({"queue": queue});
        if !older_than.is_zero() {
            body["older_than_ms"] = json!(millis(older_than));
        }
        self.change_tasks("/v1/tasks/purge", body, which)
    }

    fn change_tasks(&self, path: &str, mut body: Value, which: Selection<'_>) -> Result<Changed> {
        let selections: Vec<(&str, Value)> = match which {
            Selection::All => vec![("status", Value::Null)],
            Selection::Status(status) => vec![("status", json!(status))],
            Selection::Ids(ids) => Vec::from_iter(ids.chunks(MAX_IDS).map(|it| ("ids", json!(it)))),
        };
        let (mut changed, mut kept) = (0, 0);
        for (field, selection) in selections {
            body[field] = selection;
            loop {
                let began = clock::now();
                let step = self.post::<Changed>(path, &body);
                let step = step.map_err(|error| error.in_doubt(changed > 0))?;
                changed += step.changed;
                match (step.more, step.changed) {
                    // Each step counts again those that the one before it kept.
                    (false, _) => break kept += step.kept.unwrap_or(0),
                    (true, 0) => pace(began),
                    (true, _) => {}
                }
            }
        }
        Ok(Changed {
            changed,
            more: false,
            kept: Some(kept),
        })
    }
}
