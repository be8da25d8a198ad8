//! Adding tasks to a queue.

use std::collections::BTreeSet;

use crate::protocol::answer::{Answer, Enqueued, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Enqueue;
use crate::protocol::text::Name;
use crate::store::backup::close;
use crate::store::generated::types::Refused;
use crate::store::generated::{check_tasks, enqueue as sql};
use crate::store::op::Op;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

/// A key of the write that tasks follow from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub lease: &'a str,
    pub key: &'a str,
}

pub fn plan(nonce: u64, op: &Op, request: &Enqueue) -> Vec<Statement> {
    chain([
        check(nonce, op, request),
        add(nonce, op, request, None),
        steps::count(nonce),
    ])
}

/// Refuses the tasks if they cannot be added. A write that they follow from comes after this.
pub fn check(nonce: u64, op: &Op, request: &Enqueue) -> Vec<Statement> {
    check_tasks::Params {
        nonce,
        key_id: &op.caller.key_id,
        queue: Some(&request.queue),
        prerequisites: request.prerequisites(),
    }
    .plan()
}

pub fn add(nonce: u64, op: &Op, request: &Enqueue, origin: Option<Origin>) -> Vec<Statement> {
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
        has_dependencies: request.tasks.iter().any(|task| !task.after.is_empty()),
        answers: origin.is_none(),
        write_lease: origin.map(|origin| origin.lease),
        write_key: origin.map(|origin| origin.key),
    }
    .plan()
}

pub fn outcome(returned: &Returned, request: &Enqueue) -> Reply {
    let sql::Rows { decide, answer } = sql::Rows::read(returned)?;
    let row = answer.ok_or(Unreadable)?;
    require_key(row.known || !decide.is_empty())?;
    if let Some(refusal) = refusal(returned)? {
        return Err(refusal);
    }
    if !row.is_whole {
        return Err(Refusal::undecided());
    }
    let ids = decide
        .iter()
        .filter_map(|task| task.lease.strip_prefix(&*request.queue));
    let mut added: BTreeSet<&str> = ids.collect();
    let existing = request.tasks.iter().filter(|task| !added.remove(&*task.id));
    Ok(Answer::Enqueued(Enqueued {
        added: decide.len() as u64,
        existing: existing.map(|task| task.id.to_string()).collect(),
    }))
}

/// Why no task was added, if [`check`] found a reason.
pub fn refusal(returned: &Returned) -> Result<Option<Refusal>, Unreadable> {
    let word = |Refused { code, lease, .. }| match (code, lease.unwrap_or_default()) {
        (Code::InvalidRequest, lease) => unknown_prerequisite(&lease),
        (code, queue) => close::refusal(code == Code::Restoring, &queue),
    };
    Ok(check_tasks::Rows::read(returned)?.refuse.map(word))
}

fn unknown_prerequisite(lease: &str) -> Refusal {
    let problem = format!(
        "names the task {}, which neither exists nor comes earlier in the list. Nothing was changed.",
        quote(lease)
    );
    Refusal::invalid("after", problem)
}
