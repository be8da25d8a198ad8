//! Queues and their tasks.

use std::collections::{BTreeMap, BTreeSet};

use super::acquire::depth;
use super::grant::{GRANT_FIELDS, TOKEN};
use super::read::{AFTER, LIMIT, PREFIX};
use super::{End, Ending, LEASE, Leases, Mint, Page, Presented, Request, SECRET};
use crate::cursor::TaskCursor;
use crate::digest::digest;
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Flag, Input, Json, Label, List, Nested, Optional, Required, Signed, Text,
    Type, Whole, Word, fields,
};
use crate::limits;
use crate::refusal::{Refusal, Unit, quote};
use crate::terms::TASK_STATUSES;
use crate::text::Name;

fields! {
    /// The queue's name, which ends in `/`. Its task `7` is the lease of that name followed by `7`.
    pub QUEUE: Required<QueueName> = ("queue", QueueName);
    /// The tasks to add, all or none. One that exists with the same `payload`, `after` and `with` is left alone.
    TASKS: Required<List<Nested<NewTask>>> = ("tasks", List::of(Nested(NEW_TASK, new_task), limits::TASKS_PER_REQUEST));
    /// What to do if an id exists with another `payload`, `after` or `with`: refuse all the tasks, or keep the old one.
    IF_EXISTS: Defaulted<Word<&str>> = ("if_exists", Word(&["refuse", "keep"]), "refuse");
    /// Unique within the queue, and without `/`.
    ID: Required<TaskId> = ("id", TaskId);
    /// Any JSON, which the worker gets byte for byte.
    PAYLOAD: Optional<Json> = ("payload", Json(limits::PAYLOAD_BYTES));
    /// Higher goes first.
    PRIORITY: Defaulted<Signed> = ("priority", Signed(limits::PRIORITY), 0);
    /// How long to wait before it is ready.
    DELAY_MS: Defaulted<Whole> = ("delay_ms", Whole(limits::DELAY_MS), 0);
    /// The ids of tasks that must be completed first. They exist, or come earlier in the list.
    PREREQUISITES: Optional<List<TaskId>> = ("after", List::of(TaskId, limits::DEPENDENCIES_PER_REQUEST));
    /// Other leases that the task needs, which are granted with it. For many, name a directory above them.
    WITH: Optional<List<Label>> = ("with", List::of(Label::NAME, limits::LEASES_PER_TASK));
    /// How often it may fail or expire before it is `failed`.
    MAX_ATTEMPTS: Defaulted<Whole> = ("max_attempts", Whole(limits::ATTEMPTS), 5);
    /// The delay after the first failed attempt. It doubles with each further one, up to an hour.
    RETRY_MS: Defaulted<Whole> = ("retry_ms", Whole(limits::DELAY_MS), 1000);

    /// What went wrong. The first 4 KiB are kept.
    ERROR: Required<Text> = ("error", Text::ANY);
    /// The delay before the next attempt, in place of the task's own.
    RETRY_AFTER_MS: Optional<Whole> = ("retry_ms", Whole(limits::DELAY_MS));
    /// Do not try the task again.
    FINAL: Defaulted<Flag> = ("final", Flag, false);

    /// Only tasks with this status.
    STATUS: Optional<Word<&str>> = ("status", Word(TASK_STATUSES));
    /// Only this task.
    ONE_ID: Optional<TaskId> = ("id", TaskId);
    /// The key of each task's state to give as its `value`.
    KEY: Optional<Label> = ("key", Label::NAME);
    /// With `id`: how long to wait for the task to finish.
    WAIT_MS: Defaulted<Whole> = ("wait_ms", Whole(limits::WAIT_MS), 0);
    /// Only tasks that finished at least this long ago.
    OLDER_THAN_MS: Optional<Whole> = ("older_than_ms", Whole(0..=limits::MAX_INTEGER));
    /// Only tasks that had finished by this instant.
    FINISHED_BY: Optional<Whole> = ("finished_by", Whole(0..=limits::MAX_INTEGER));
    /// For each of `ids`, the token of the task's latest grant, or 0 if it has had none. A task that has had another since is skipped.
    TOKENS: Optional<List<Whole>> = ("tokens", List::of(Whole(0..=limits::MAX_INTEGER), limits::TASKS_PER_REQUEST));
    /// Only these tasks, in place of `status`.
    IDS: Optional<List<TaskId>> =
        ("ids", List::not_empty(TaskId, limits::TASKS_PER_REQUEST, "is empty. Name at least one task."));
}

const NEW_TASK: Input = Input::of(&[
    &ID,
    &PAYLOAD,
    &PRIORITY,
    &DELAY_MS,
    &PREREQUISITES,
    &WITH,
    &MAX_ATTEMPTS,
    &RETRY_MS,
]);
pub const ENQUEUE: Input = Input::of(&[&QUEUE, &TASKS, &IF_EXISTS]);
pub const FAIL: Input =
    Input::of(&[&LEASE, &TOKEN, &SECRET, &ERROR, &RETRY_AFTER_MS, &FINAL]).ignoring(GRANT_FIELDS);
pub const LIST: Input = Input::of(&[&QUEUE, &STATUS, &ONE_ID, &KEY, &WAIT_MS, &LIMIT, &AFTER]);
pub const QUEUES: Input = Input::of(&[&PREFIX, &LIMIT, &AFTER]);
pub const CHANGE: Input = Input::of(&[&QUEUE, &IDS, &TOKENS, &STATUS]);
pub const PURGE: Input = Input::of(&[&QUEUE, &IDS, &TOKENS, &STATUS, &OLDER_THAN_MS, &FINISHED_BY]);

pub struct QueueName;

impl Type for QueueName {
    type Value = Name;

    fn parse(&self, field: &str, json: &str) -> Result<Name, Refusal> {
        let name = Label::NAME.parse(field, json)?;
        if !name.ends_with('/') {
            let problem = format!("must end in `/`, as in {}.", quote(&format!("{}/", &*name)));
            return Err(Refusal::invalid(field, problem));
        }
        Ok(name)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> serde_json::Value {
        let pattern = r"^([^\x00-\x20\x7f-\xa0][^\x00-\x1f\x7f-\x9f]*)?/$";
        crate::input::schema::with(Label::NAME.schema(), "pattern", pattern)
    }
}

/// A name without `/`. A whole number stands for its digits.
pub struct TaskId;

impl Type for TaskId {
    type Value = Name;

    fn parse(&self, field: &str, json: &str) -> Result<Name, Refusal> {
        if json.bytes().all(|byte| byte.is_ascii_digit()) {
            return Name::parse(field, json, limits::NAME_BYTES);
        }
        let id = Label::NAME.parse(field, json)?;
        if id.contains('/') {
            let problem = format!(
                "has a `/` in {}, which a task's id must not. Put a path in the payload.",
                quote(&id)
            );
            return Err(Refusal::invalid(field, problem));
        }
        Ok(id)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> serde_json::Value {
        let pattern = r"^[^/\x00-\x20\x7f-\xa0]([^/\x00-\x1f\x7f-\x9f]*[^/\x00-\x20\x7f-\xa0])?$";
        crate::input::schema::with(Label::NAME.schema(), "pattern", pattern)
    }
}

#[derive(Clone)]
pub struct NewTask {
    pub id: Name,
    /// JSON text.
    pub payload: Option<String>,
    pub priority: i64,
    pub delay_ms: u64,
    pub after: Vec<Name>,
    /// Equal for the same ids in `after`, in whatever order.
    pub after_digest: String,
    pub with: Vec<Name>,
    pub max_attempts: u64,
    pub retry_ms: u64,
}

fn new_task(fields: &Fields) -> Result<NewTask, Refusal> {
    let with: BTreeSet<_> = WITH.read(fields)?.into_iter().flatten().collect();
    let after = PREREQUISITES.read(fields)?.unwrap_or_default();
    let ids: BTreeSet<&str> = after.iter().map(|id| &**id).collect();
    Ok(NewTask {
        after_digest: if ids.is_empty() {
            String::new()
        } else {
            digest(ids)
        },
        id: ID.read(fields)?,
        payload: PAYLOAD.read(fields)?,
        priority: PRIORITY.read(fields)?,
        delay_ms: DELAY_MS.read(fields)?,
        after,
        with: with.into_iter().collect(),
        max_attempts: MAX_ATTEMPTS.read(fields)?,
        retry_ms: RETRY_MS.read(fields)?,
    })
}

impl NewTask {
    fn check(&self, queue: &str) -> Result<(), Refusal> {
        let id = quote(&self.id);
        if queue.len() + self.id.len() > limits::NAME_BYTES {
            let problem = format!(
                "{id} and the queue's name are over the limit of {} bytes together.",
                limits::NAME_BYTES
            );
            return Err(
                Refusal::invalid("id", problem).at_most(limits::NAME_BYTES, Unit::TotalBytes)
            );
        }
        let is_of_queue = |name: &&Name| {
            let is_above = name.ends_with('/') && queue.starts_with(&***name);
            is_above
                || name
                    .strip_prefix(queue)
                    .is_some_and(|rest| !rest.contains('/'))
        };
        if let Some(name) = self.with.iter().find(is_of_queue) {
            let problem = format!(
                "of the task {id} names {}, which covers tasks of its own queue. To order tasks, use `after`.",
                quote(name)
            );
            return Err(Refusal::invalid("with", problem));
        }
        if depth(self.with.iter().map(|name| &**name).chain([queue])) > limits::DEPTH_PER_TASK {
            let problem = format!(
                "and the queue of the task {id} have more than {} levels in all.",
                limits::DEPTH_PER_TASK
            );
            return Err(
                Refusal::invalid("with", problem).at_most(limits::DEPTH_PER_TASK, Unit::Levels)
            );
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Enqueue {
    pub queue: Name,
    pub tasks: Vec<NewTask>,
    /// A task that exists as something else is no reason to refuse.
    pub keeps_existing: bool,
}

pub fn enqueue(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Enqueue::parse(fields).map(Request::Enqueue)
}

impl Enqueue {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let (queue, tasks) = (QUEUE.read(fields)?, TASKS.read(fields)?);
        tasks.iter().try_for_each(|task| task.check(&queue))?;
        let count: usize = tasks.iter().map(|task| task.after.len()).sum();
        if count > limits::DEPENDENCIES_PER_REQUEST {
            let problem = format!(
                "names {count} tasks in all, and the limit for one request is {}.",
                limits::DEPENDENCIES_PER_REQUEST
            );
            return Err(Refusal::invalid("after", problem)
                .at_most(limits::DEPENDENCIES_PER_REQUEST, Unit::Items));
        }
        let keeps_existing = IF_EXISTS.read(fields)? == "keep";
        let mut first = BTreeMap::new();
        let repeated = tasks.iter().filter(|task| {
            let work = (&task.payload, &task.after_digest, &task.with);
            !keeps_existing && *first.entry(&task.id).or_insert(work) != work
        });
        let ids: BTreeSet<_> = repeated.map(|task| task.id.to_string()).collect();
        if !ids.is_empty() {
            return Err(Refusal::task_exists(ids.into_iter().collect()));
        }
        Ok(Self {
            queue,
            tasks,
            keeps_existing,
        })
    }

    /// The ids in `after` that do not come earlier in the list, and so must exist.
    pub fn prerequisites(&self) -> Vec<&str> {
        let (mut earlier, mut needed) = (BTreeSet::new(), BTreeSet::new());
        for task in &self.tasks {
            needed.extend(
                task.after
                    .iter()
                    .filter(|id| !earlier.contains(id))
                    .map(|id| &**id),
            );
            earlier.insert(&task.id);
        }
        needed.into_iter().collect()
    }

    /// The queue, and every other lease that the tasks need.
    pub(crate) fn names(&self) -> Vec<&str> {
        let needed = self.tasks.iter().flat_map(|task| &task.with);
        needed.chain([&self.queue]).map(|name| &**name).collect()
    }

    pub(super) fn digest(&self) -> String {
        let each = self.tasks.iter().map(|task| {
            let NewTask {
                id,
                payload,
                priority,
                delay_ms,
                after,
                after_digest: _,
                with,
                max_attempts,
                retry_ms,
            } = task;
            let numbers = format!(
                "{priority} {delay_ms} {max_attempts} {retry_ms} {}",
                after.len()
            );
            let names = after.iter().chain(with).map(|name| &**name);
            digest(
                [id, payload.as_deref().unwrap_or(""), &numbers]
                    .into_iter()
                    .chain(names),
            )
        });
        let each: Vec<String> = each.collect();
        digest(each.iter().map(String::as_str).chain([&*self.queue]))
    }
}

/// What a fail asks for, besides ending the grant.
#[derive(Clone, Copy, Default)]
pub struct Retry {
    pub is_final: bool,
    pub after_ms: Option<u64>,
}

pub fn fail(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let grant = Presented::with_secret(Leases::One(LEASE.read(fields)?), fields)?;
    let mut error = ERROR.read(fields)?;
    error.truncate(error.floor_char_boundary(limits::ERROR_BYTES));
    Ok(Request::End(End {
        grant,
        ending: Ending::Failed,
        reason: Some(error),
        reserve: None,
        retry: Retry {
            is_final: FINAL.read(fields)?,
            after_ms: RETRY_AFTER_MS.read(fields)?,
        },
        suspension: None,
    }))
}

/// Which of a queue's tasks to list.
#[derive(Clone)]
pub enum Selection {
    /// By name, from this one on.
    All {
        from: String,
    },
    WithStatus(&'static str, TaskCursor),
    One(Name),
}

#[derive(Clone)]
pub struct TaskList {
    pub queue: Name,
    pub selection: Selection,
    pub key: Option<Name>,
    pub limit: u64,
    pub wait_ms: u64,
}

impl TaskList {
    /// The lease of the one task that is waited for.
    pub fn awaited(&self) -> Option<String> {
        match &self.selection {
            Selection::One(id) if self.wait_ms > 0 => Some(format!("{}{}", &*self.queue, &**id)),
            _ => None,
        }
    }
}

pub fn list(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let queue = QUEUE.read(fields)?;
    let Page { from, limit } = Page::parse(fields)?;
    let selection = match (ONE_ID.read(fields)?, STATUS.read(fields)?) {
        (Some(_), Some(_)) => return Err(instead_of_status(&ONE_ID)),
        (Some(id), None) => Selection::One(id),
        (None, Some(status)) => Selection::WithStatus(status, TaskCursor::decode(&from)?),
        (None, None) if from.is_empty() || from.starts_with(&*queue) => Selection::All { from },
        (None, None) => return Err(crate::cursor::not_of_this_list()),
    };
    let wait_ms = WAIT_MS.read(fields)?;
    if wait_ms > 0 && !matches!(selection, Selection::One(_)) {
        return Err(Refusal::invalid(
            "wait_ms",
            "needs `id`, the task to wait for.",
        ));
    }
    Ok(Request::Tasks(TaskList {
        wait_ms,
        queue,
        selection,
        key: KEY.read(fields)?,
        limit,
    }))
}

pub fn queues(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::Queues {
        prefix: PREFIX.read(fields)?.unwrap_or_default(),
        page: Page::parse(fields)?,
    })
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Action {
    Retry,
    Cancel,
    Purge,
}

/// How long ago the tasks that are purged must have finished.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Age {
    Any,
    AtLeast(u64),
    /// As the queue's `keep_ms` says.
    BySetting,
}

const FINISHED: &[&str] = &["completed", "failed", "cancelled"];

#[derive(Clone)]
pub struct ChangeTasks {
    pub age: Age,
    pub action: Action,
    pub queue: Name,
    /// Empty for every task that has one of the statuses.
    pub ids: Vec<Name>,
    /// One for each id, or none.
    pub tokens: Vec<u64>,
    pub finished_by: Option<u64>,
    pub statuses: Vec<&'static str>,
}

impl ChangeTasks {
    /// The purge that clean-up makes.
    pub fn by_setting(queue: &str) -> Self {
        Self {
            age: Age::BySetting,
            action: Action::Purge,
            queue: Name::unchecked(queue.into()),
            ids: Vec::new(),
            tokens: Vec::new(),
            finished_by: None,
            statuses: FINISHED.to_vec(),
        }
    }
}

pub fn change(action: Action, fields: &Fields) -> Result<Request, Refusal> {
    let queue = QUEUE.read(fields)?;
    let possible: &[&str] = match action {
        Action::Retry => &["failed", "cancelled", "delayed"],
        Action::Cancel => &["blocked", "delayed", "ready", "running"],
        Action::Purge => FINISHED,
    };
    let (ids, tokens) = (IDS.read(fields)?.unwrap_or_default(), TOKENS.read(fields)?);
    if tokens
        .as_ref()
        .is_some_and(|tokens| tokens.len() != ids.len() || ids.is_empty())
    {
        return Err(Refusal::invalid(
            "tokens",
            "must have one token for each of `ids`.",
        ));
    }
    let mut each = tokens.into_iter().flatten();
    let ids: BTreeMap<_, _> = ids.into_iter().map(|id| (id, each.next())).collect();
    let statuses = match STATUS.read(fields)? {
        Some(_) if !ids.is_empty() => return Err(instead_of_status(&IDS)),
        Some(status) if possible.contains(&status) => vec![status],
        Some(_) => {
            return Err(Refusal::invalid(
                "status",
                format!("must here be one of: {}.", possible.join(", ")),
            ));
        }
        None if action == Action::Retry && ids.is_empty() => vec!["failed"],
        None => possible.to_vec(),
    };
    Ok(Request::ChangeTasks(ChangeTasks {
        age: OLDER_THAN_MS.read(fields)?.map_or(Age::Any, Age::AtLeast),
        action,
        queue,
        tokens: ids.values().flatten().copied().collect(),
        finished_by: FINISHED_BY.read(fields)?,
        ids: ids.into_keys().collect(),
        statuses,
    }))
}

fn instead_of_status(field: &dyn Field) -> Refusal {
    Refusal::invalid(
        field.name(),
        "goes in place of `status`. Send one or the other.",
    )
}
