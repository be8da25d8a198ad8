//! Adding tasks to a queue.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::http::call::millis;
use crate::state::json;
use crate::{Client, Enqueued, Error, Result};

/// The service's limits for one request. The bytes leave room for the queue's name.
const MAX_TASKS: usize = 1000;
const MAX_DEPENDENCIES: usize = 10_000;
const MAX_BYTES: usize = 896 * 1024;

/// A task to add to a queue.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct NewTask {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delay_ms: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    after: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    with: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_attempts: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_ms: Option<u64>,
    /// Why the payload could not be serialised. Sending reports it.
    #[serde(skip)]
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

#[derive(Serialize)]
struct Enqueue<'a, T> {
    queue: &'a str,
    tasks: &'a [T],
    if_exists: IfExists,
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
    pub fn body(&self) -> Result<Option<impl Serialize>> {
        if self.is_of_several_queues {
            return Err(Error::invalid("A request can add tasks to one queue only."));
        }
        if let Some(flaw) = self.tasks.iter().find_map(|task| task.flaw.as_ref()) {
            return Err(Error::invalid(flaw));
        }
        Ok(self.queue.as_deref().map(|queue| Enqueue {
            queue,
            tasks: &self.tasks,
            if_exists: self.if_exists,
        }))
    }
}

impl NewTask {
    /// A task with this id, which is unique within its queue and has no `/`.
    pub fn new(id: impl ToString) -> Self {
        Self {
            id: id.to_string(),
            ..Self::default()
        }
    }

    /// The id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Up to 64 KiB of JSON for the worker. A [`RawValue`] reaches it byte for byte.
    pub fn payload(mut self, payload: impl Serialize) -> Self {
        match json::exact(&payload) {
            Ok(json) => self.payload = Some(json),
            Err(error) => {
                let id = &self.id;
                self.flaw = Some(format!("The payload of {id:?} is not JSON: {error}."));
            }
        }
        self
    }

    /// Higher goes first. Default: 0.
    pub fn priority(mut self, priority: i64) -> Self {
        self.priority = Some(priority);
        self
    }

    /// How long to wait before it is ready.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay_ms = Some(millis(delay));
        self
    }

    /// The ids of tasks that must be completed first. They exist, or are added before this one.
    pub fn after(mut self, ids: impl IntoIterator<Item = impl ToString>) -> Self {
        self.after.extend(ids.into_iter().map(|id| id.to_string()));
        self
    }

    /// Other leases that it needs, which are granted, renewed and released with it.
    pub fn with(mut self, leases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with.extend(leases.into_iter().map(Into::into));
        self
    }

    /// How often it may fail or expire before it is `failed`. Default: 5.
    pub fn max_attempts(mut self, attempts: u64) -> Self {
        self.max_attempts = Some(attempts);
        self
    }

    /// The delay after the first failed attempt, which then doubles. Default: 1 s.
    pub fn retry(mut self, delay: Duration) -> Self {
        self.retry_ms = Some(millis(delay));
        self
    }

    fn json(&self) -> Result<Box<RawValue>> {
        match &self.flaw {
            Some(flaw) => Err(Error::invalid(flaw)),
            None => to_raw_value(self).map_err(|error| Error::invalid(format!("{error}."))),
        }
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
        let mut send = |tasks: Vec<Box<RawValue>>| {
            if !tasks.is_empty() {
                let body = Enqueue {
                    queue,
                    tasks: &tasks,
                    if_exists,
                };
                let sent = total.added + total.existing.len() as u64;
                let answer = self.post::<Enqueued>("/v1/tasks", &body);
                let answer = answer.map_err(|error| renumbered(error, sent))?;
                total.added += answer.added;
                total.existing.extend(answer.existing);
            }
            Ok(())
        };
        let (mut chunk, mut bytes, mut dependencies) = (Vec::new(), 0, 0);
        for task in tasks {
            let json = task.json()?;
            let size = json.get().len() + 1;
            if chunk.len() == MAX_TASKS
                || bytes + size > MAX_BYTES
                || dependencies + task.after.len() > MAX_DEPENDENCIES
            {
                send(std::mem::take(&mut chunk))?;
                (bytes, dependencies) = (0, 0);
            }
            bytes += size;
            dependencies += task.after.len();
            chunk.push(json);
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
