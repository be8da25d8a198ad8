//! Adding tasks to a queue.

use std::collections::BTreeSet;

use crate::protocol::answer::{Answer, Enqueued, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Enqueue;
use crate::protocol::text::Name;
use crate::store::backup::close;
use crate::store::generated::types::{NewTask, Refused};
use crate::store::generated::{check_tasks, enqueue as sql};
use crate::store::op::Op;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, op: &Op, request: &Enqueue) -> Vec<Statement> {
    chain([
        check(nonce, op, request),
        add(nonce, op, request, false),
        steps::count(nonce),
    ])
}

/// Each id once.
fn tasks(request: &Enqueue) -> Vec<NewTask<'_>> {
    fn texts(names: &[Name]) -> Vec<&str> {
        names.iter().map(|name| &**name).collect()
    }
    let mut seen = BTreeSet::new();
    let distinct = request.tasks.iter().filter(|task| seen.insert(&task.id));
    let each = distinct.map(|task| NewTask {
        id: &task.id,
        priority: task.priority,
        delay_ms: task.delay_ms,
        max_attempts: task.max_attempts,
        retry_ms: task.retry_ms,
        after: texts(&task.after),
        after_digest: &task.after_digest,
        with: texts(&task.with),
        payload: task.payload.as_deref(),
    });
    each.collect()
}

/// Refuses the tasks if they cannot be added. What they follow from comes after this.
pub fn check(nonce: u64, op: &Op, request: &Enqueue) -> Vec<Statement> {
    check_tasks::Params {
        nonce,
        key_id: &op.caller.key_id,
        queue: Some(&request.queue),
        prerequisites: request.prerequisites(),
        tasks: if request.keeps_existing {
            Vec::new()
        } else {
            tasks(request)
        },
    }
    .plan()
}

pub fn add(nonce: u64, op: &Op, request: &Enqueue, is_follow_up: bool) -> Vec<Statement> {
    sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        queue: Some(&request.queue),
        tasks: tasks(request),
        ids: request.tasks.iter().map(|task| &*task.id).collect(),
        has_dependencies: request.tasks.iter().any(|task| !task.after.is_empty()),
        is_follow_up,
        answers: !is_follow_up,
    }
    .plan()
}

pub fn outcome(returned: &Returned, request: &Enqueue) -> Reply {
    let row = sql::Rows::read(returned)?.answer.ok_or(Unreadable)?;
    let enqueued = enqueued(returned, request)?;
    require_key(row.known || enqueued.added > 0)?;
    match refusal(returned)? {
        Some(refusal) => Err(refusal),
        None if row.is_whole => Ok(Answer::Enqueued(enqueued)),
        None => Err(Refusal::undecided()),
    }
}

/// What came of the tasks, if they were not refused.
pub fn enqueued(returned: &Returned, request: &Enqueue) -> Result<Enqueued, Unreadable> {
    let rows = sql::Rows::read(returned)?.decide;
    let ids = (rows.iter()).filter_map(|task| task.lease.strip_prefix(&*request.queue));
    let mut added: BTreeSet<&str> = ids.collect();
    let existing = request.tasks.iter().filter(|task| !added.remove(&*task.id));
    Ok(Enqueued {
        added: rows.len() as u64,
        existing: existing.map(|task| task.id.to_string()).collect(),
    })
}

/// Why no task was added, if [`check`] found a reason.
pub fn refusal(returned: &Returned) -> Result<Option<Refusal>, Unreadable> {
    let Some(Refused {
        code,
        lease,
        detail,
    }) = check_tasks::Rows::read(returned)?.refuse
    else {
        return Ok(None);
    };
    let lease = lease.ok_or(Unreadable)?;
    Ok(Some(match code {
        Code::TaskExists => {
            let ids = serde_json::from_str(&detail.ok_or(Unreadable)?);
            Refusal::task_exists(ids.map_err(|_| Unreadable)?)
        }
        Code::InvalidRequest => {
            let problem = format!(
                "names the task {}, which neither exists nor comes earlier in the list. Nothing was changed.",
                quote(&lease)
            );
            Refusal::invalid("after", problem)
        }
        code => close::refusal(code == Code::Restoring, &lease),
    }))
}
