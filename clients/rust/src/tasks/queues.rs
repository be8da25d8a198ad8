//! Reading queues and their tasks, and changing many tasks at once.

use std::time::Duration;

use unicode_normalization::UnicodeNormalization;

use crate::answers::{Changed, QueuePage, TaskPage};
use crate::http::call::millis;
use crate::leases::waiting::pace;
use crate::wire::{self, Request};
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
        self.pages(wire::Tasks {
            queue: queue.into(),
            status: filter.status.map(Into::into),
            key: filter.key.map(Into::into),
            ..Default::default()
        })
    }

    /// The completed tasks of `queue`, each with its result as its value.
    pub fn results(&self, queue: &str) -> Pages<TaskInfo> {
        let (status, key) = (Some("completed"), Some(RESULT_KEY));
        self.list_tasks(queue, TaskFilter { status, key })
    }

    /// One task, with its result as its value.
    pub fn get_task(&self, queue: &str, id: &str) -> Result<Option<TaskInfo>> {
        let page = self.find::<TaskPage>(&one_task(queue, id))?;
        Ok(page.and_then(|mut page| page.tasks.pop()))
    }

    /// The queues whose names start with `prefix`, with their counts.
    pub fn list_queues(&self, prefix: &str) -> Pages<QueueInfo> {
        let prefix = Some(prefix.into());
        self.pages(wire::Queues {
            prefix,
            ..Default::default()
        })
    }

    /// One queue with its counts and settings, or `None` if it has neither tasks nor settings.
    pub fn get_queue(&self, queue: &str) -> Result<Option<QueueInfo>> {
        let (prefix, limit) = (Some(queue.into()), Some(1));
        let page: QueuePage = self.send(&wire::Queues {
            prefix,
            limit,
            after: None,
        })?;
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
        let request = |ids, status| wire::RetryTasks {
            queue: queue.into(),
            ids,
            status,
            tokens: None,
        };
        Ok(self.change_tasks(which, request)?.changed)
    }

    /// Cancels unfinished tasks, fencing those that run, and says how many. For an admin key.
    pub fn cancel_tasks(&self, queue: &str, which: Selection<'_>) -> Result<u64> {
        let request = |ids, status| wire::CancelTasks {
            queue: queue.into(),
            ids,
            status,
            tokens: None,
        };
        Ok(self.change_tasks(which, request)?.changed)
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
        self.change_tasks(which, |ids, status| wire::PurgeTasks {
            queue: queue.into(),
            ids,
            status,
            older_than_ms: (!older_than.is_zero()).then(|| millis(older_than)),
            ..Default::default()
        })
    }

    /// `request` is given the `ids` and the `status` of each part of the selection.
    fn change_tasks<R: Request>(
        &self,
        which: Selection<'_>,
        request: impl Fn(Option<Vec<String>>, Option<String>) -> R,
    ) -> Result<Changed> {
        let requests = match which {
            Selection::All => vec![request(None, None)],
            Selection::Status(status) => vec![request(None, Some(status.into()))],
            Selection::Ids(ids) => {
                Vec::from_iter(ids.chunks(MAX_IDS).map(|it| request(Some(it.into()), None)))
            }
        };
        let (mut changed, mut kept) = (0, 0);
        for request in requests {
            loop {
                let began = clock::now();
                let step = self.send::<Changed>(&request);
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

/// The read of one task, with its result.
pub(crate) fn one_task(queue: &str, id: &str) -> wire::Tasks {
    wire::Tasks {
        queue: queue.into(),
        id: Some(id.into()),
        key: Some(RESULT_KEY.into()),
        ..Default::default()
    }
}
