//! Adding tasks to a queue.

use std::collections::BTreeSet;

use super::close;
use super::generated::enqueue as sql;
use super::op::Op;
use super::rows::{Returned, Unreadable, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Enqueued, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Enqueue;
use crate::protocol::text::Name;

/// The write that tasks follow from: a key of it, and the nonce that it leaves there if it applies.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub lease: &'a str,
    pub key: &'a str,
    pub nonce: u64,
}

pub fn plan(nonce: u64, op: &Op, request: &Enqueue, origin: Option<Origin>) -> Vec<Statement> {
    fn texts(names: &[Name]) -> Vec<&str> {
        names.iter().map(|name| &**name).collect()
    }
    let mut seen = BTreeSet::new();
    let tasks = request
        .tasks
        .iter()
        .filter(|task| seen.insert(&task.id))
        .map(|task| sql::NewTask {
            id: &task.id,
            priority: task.priority,
            delay_ms: task.delay_ms,
            max_attempts: task.max_attempts,
            retry_ms: task.retry_ms,
            after: texts(&task.after),
            with: texts(&task.with),
            payload: task.payload.as_deref(),
        });
    sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        queue: Some(&request.queue),
        tasks: tasks.collect(),
        ids: request.tasks.iter().map(|task| &*task.id).collect(),
        prerequisites: request.prerequisites(),
        has_dependencies: request.tasks.iter().any(|task| !task.after.is_empty()),
        answers: origin.is_none(),
        write_lease: origin.map(|origin| origin.lease),
        write_key: origin.map(|origin| origin.key),
        write_nonce: origin.map(|origin| origin.nonce),
    }
    .plan()
}

pub fn outcome(returned: &Returned, request: &Enqueue) -> Reply {
    let row = sql::Rows::read(returned)?.answer.ok_or(Unreadable)?;
    require_key(row.known || !row.added.is_empty())?;
    if let Some(refusal) = refusal(request, row.closed, row.unknown.as_deref()) {
        return Err(refusal);
    }
    if row.is_undecided {
        return Err(Refusal::undecided());
    }
    let mut added: BTreeSet<&str> = row.added.iter().map(String::as_str).collect();
    let existing = request.tasks.iter().filter(|task| !added.remove(&*task.id));
    Ok(Answer::Enqueued(Enqueued {
        added: row.added.len() as u64,
        existing: existing.map(|task| task.id.to_string()).collect(),
    }))
}

/// Why no task was added: the queue is closed, or a prerequisite is unknown.
pub fn refusal(request: &Enqueue, closed: Option<Code>, unknown: Option<&str>) -> Option<Refusal> {
    let closed = closed.map(|code| close::refusal(code == Code::Restoring, &request.queue));
    closed.or_else(|| unknown.map(unknown_prerequisite))
}

fn unknown_prerequisite(lease: &str) -> Refusal {
    let problem = format!(
        "names the task {}, which neither exists nor comes earlier in the list. Nothing was changed.",
        quote(lease)
    );
    Refusal::invalid("after", problem)
}
