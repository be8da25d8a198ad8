//! Reading queues and their tasks, and changing many tasks at once.

use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::answers::{Changed, QueuePage, TaskPage};
use crate::http::call::Call;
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

    /// How many of the tasks of `queue` have each status, or `None` if it has no tasks.
    pub fn counts(&self, queue: &str) -> Result<Option<Counts>> {
        let query = [("prefix", Some(queue)), ("limit", Some("1"))];
        let page: QueuePage = self.fetch(&Call::get("/v1/queues", &query))?;
        // A queue comes before those under it.
        let first = page.queues.into_iter().next();
        let found = first.filter(|it| it.queue.chars().eq(queue.nfc()));
        Ok(found.map(|it| it.counts))
    }

    /// Gives failed or cancelled tasks new attempts, or makes delayed ones ready, and says how
    /// many. For an admin key.
    pub fn retry_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        self.change_tasks("/v1/tasks/retry", queue, which)
    }

    /// Cancels unfinished tasks, fencing those that run, and says how many. For an admin key.
    pub fn cancel_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        self.change_tasks("/v1/tasks/cancel", queue, which)
    }

    /// Removes finished tasks with their leases and state, and says how many. For an admin key.
    pub fn purge_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        self.change_tasks("/v1/tasks/purge", queue, which)
    }

    fn change_tasks(&self, path: &str, queue: &str, which: Selection<'_>) -> Result<u64> {
        let bodies: Vec<Value> = match which {
            Selection::All => vec![json!({"queue": queue})],
            Selection::Status(status) => vec![json!({"queue": queue, "status": status})],
            Selection::Ids(ids) => {
                let chunks = ids.chunks(MAX_IDS);
                Vec::from_iter(chunks.map(|ids| json!({"queue": queue, "ids": ids})))
            }
        };
        let mut total = 0;
        for body in bodies {
            loop {
                let began = clock::now();
                let step = self.post::<Changed>(path, &body);
                let step = step.map_err(|error| error.in_doubt(total > 0))?;
                total += step.changed;
                match (step.more, step.changed) {
                    (false, _) => break,
                    (true, 0) => pace(began),
                    (true, _) => {}
                }
            }
        }
        Ok(total)
    }
}
