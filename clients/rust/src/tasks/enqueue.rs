//! Adding tasks to a queue.

use std::time::Duration;

use serde::Serialize;

use crate::http::call::millis;
use crate::state::json;
use crate::{Client, Enqueued, Error, Result, wire};

/// This leaves room for the queue's name.
const MAX_BYTES: usize = wire::BODY_BYTES - 4096;

/// A task to add to a queue.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NewTask {
    fields: wire::NewTask,
    /// Why the payload could not be serialised. Sending reports it.
    flaw: Option<String>,
}

/// What to do with a task whose id exists with another payload, `after` or `with`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum IfExists {
    /// Refuse the request, as `task_exists`.
    #[default]
    Refuse,
    /// Keep the old task, and count it as existing.
    Keep,
}

/// The tasks that a write or a suspension adds in its own transaction.
#[derive(Clone, Debug, Default)]
pub(crate) struct FollowUp {
    queue: Option<String>,
    tasks: Vec<NewTask>,
    pub if_exists: IfExists,
    is_of_several_queues: bool,
}

impl FollowUp {
    pub fn add(&mut self, queue: &str, tasks: impl IntoIterator<Item = NewTask>) {
        if self.tasks.is_empty() {
            self.queue = Some(queue.to_owned());
        }
        for task in tasks {
            self.is_of_several_queues |= self.queue.as_deref() != Some(queue);
            self.tasks.push(task);
        }
    }

    /// The request's `enqueue`, if it has one.
    pub fn body(&self) -> Result<Option<wire::Enqueue>> {
        if self.is_of_several_queues {
            return Err(Error::invalid("A request can add tasks to one queue only."));
        }
        let tasks = self.tasks.iter().cloned().map(NewTask::checked);
        let tasks = tasks.collect::<Result<_>>()?;
        let if_exists = Some(self.if_exists);
        Ok((self.queue.clone()).map(|queue| wire::Enqueue {
            queue,
            tasks,
            if_exists,
        }))
    }
}

impl NewTask {
    /// A task with this id, which is unique within its queue and has no `/`.
    pub fn new(id: impl ToString) -> Self {
        let mut task = Self::default();
        task.fields.id = id.to_string();
        task
    }

    /// The id.
    pub fn id(&self) -> &str {
        &self.fields.id
    }

    /// Up to 64 KiB of JSON for the worker. A [`RawValue`](serde_json::value::RawValue) reaches it
    /// byte for byte.
    pub fn payload(mut self, payload: impl Serialize) -> Self {
        match json::exact(&payload) {
            Ok(json) => self.fields.payload = Some(json),
            Err(error) => {
                let id = &self.fields.id;
                self.flaw = Some(format!("The payload of {id:?} is not JSON: {error}."));
            }
        }
        self
    }

    /// Higher goes first. Default: 0.
    pub fn priority(mut self, priority: i64) -> Self {
        self.fields.priority = Some(priority);
        self
    }

    /// How long to wait before it is ready.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.fields.delay_ms = Some(millis(delay));
        self
    }

    /// The ids of tasks that must be completed first. They exist, or are added before this one.
    pub fn after(mut self, ids: impl IntoIterator<Item = impl ToString>) -> Self {
        self.fields
            .after
            .get_or_insert_default()
            .extend(ids.into_iter().map(|id| id.to_string()));
        self
    }

    /// Other leases that it needs, which are granted, renewed and released with it.
    pub fn with(mut self, leases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fields
            .with
            .get_or_insert_default()
            .extend(leases.into_iter().map(Into::into));
        self
    }

    /// How often it may fail or expire before it is `failed`. Default: 5.
    pub fn max_attempts(mut self, attempts: u64) -> Self {
        self.fields.max_attempts = Some(attempts);
        self
    }

    /// The delay after the first failed attempt, which then doubles. Default: 1 s.
    pub fn retry(mut self, delay: Duration) -> Self {
        self.fields.retry_ms = Some(millis(delay));
        self
    }

    fn checked(self) -> Result<wire::NewTask> {
        self.flaw
            .map_or(Ok(self.fields), |flaw| Err(Error::invalid(flaw)))
    }
}

impl Client {
    /// Adds any number of tasks to `queue`, whose name ends in `/`, in as few requests as will
    /// hold them. A task that exists as it is given is left alone, so after an error it is safe to
    /// add all again. An id that exists as another task is refused with `task_exists`.
    pub fn enqueue(
        &self,
        queue: &str,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> Result<Enqueued> {
        self.enqueue_with(queue, tasks, IfExists::Refuse)
    }

    /// As [`enqueue`](Self::enqueue), with a choice for ids that exist as other tasks.
    pub fn enqueue_with(
        &self,
        queue: &str,
        tasks: impl IntoIterator<Item = NewTask>,
        if_exists: IfExists,
    ) -> Result<Enqueued> {
        let mut total = Enqueued {
            added: 0,
            existing: Vec::new(),
        };
        match self.enqueue_in_chunks(queue, tasks.into_iter(), if_exists, &mut total) {
            Ok(()) => Ok(total),
            Err(error) => Err(error.in_doubt(total.added > 0)),
        }
    }

    fn enqueue_in_chunks(
        &self,
        queue: &str,
        tasks: impl Iterator<Item = NewTask>,
        if_exists: IfExists,
        total: &mut Enqueued,
    ) -> Result<()> {
        let mut send = |tasks: Vec<wire::NewTask>| {
            if !tasks.is_empty() {
                let body = wire::Enqueue {
                    queue: queue.into(),
                    tasks,
                    if_exists: Some(if_exists),
                };
                let sent = total.added + total.existing.len() as u64;
                let answer = self.send::<Enqueued>(&body);
                let answer = answer.map_err(|error| renumbered(error, sent))?;
                total.added += answer.added;
                total.existing.extend(answer.existing);
            }
            Ok(())
        };
        let (mut chunk, mut bytes, mut dependencies) = (Vec::new(), 0, 0);
        for task in tasks {
            let task = task.checked()?;
            let size = serde_json::to_vec(&task).map_or(0, |json| json.len()) + 1;
            let its_dependencies = task.after.as_ref().map_or(0, Vec::len);
            if chunk.len() == wire::TASKS_PER_REQUEST
                || bytes + size > MAX_BYTES
                || dependencies + its_dependencies > wire::DEPENDENCIES_PER_REQUEST
            {
                send(std::mem::take(&mut chunk))?;
                (bytes, dependencies) = (0, 0);
            }
            bytes += size;
            dependencies += its_dependencies;
            chunk.push(task);
        }
        send(chunk)
    }
}

/// A refusal names a task by its place in the request. The caller knows it by its place in the whole.
fn renumbered(mut error: Error, sent_before: u64) -> Error {
    if let Error::Refused(problem) = &mut error
        && let Some((start, rest)) = problem.detail.rsplit_once("`tasks[")
        && let Some((place, end)) = rest.split_once(']')
        && let Ok(place) = place.parse::<u64>()
    {
        problem.detail = format!("{start}`tasks[{}]{end}", sent_before + place);
    }
    error
}
