//! Listing a queue's tasks.

use super::queues;
use crate::protocol::answer::{Answer, Blocker, TaskInfo, TaskPage};
use crate::protocol::cursor::TaskCursor;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{Selection, TaskList};
use crate::store::generated::list_tasks as sql;
use crate::store::op::{Op, Outcome, Pause};
use crate::store::page;
use crate::store::ranges::Ranges;
use crate::store::rows::{Returned, raw};
use crate::store::sql::Statement;
use crate::store::state::read::stored_value;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, op: &Op, request: &TaskList) -> Vec<Statement> {
    let (ranges, status, after) = match &request.selection {
        Selection::All { from } => (
            Ranges::under(op.caller.scope(), &request.queue, from),
            None,
            TaskCursor::START,
        ),
        Selection::WithStatus(status, after) => (Ranges::default(), Some(*status), *after),
        Selection::One(id) => (
            Ranges::exactly([format!("{}{}", &*request.queue, &**id)]),
            None,
            TaskCursor::START,
        ),
    };
    let most_tasks = match request.selection {
        Selection::One(_) => 1,
        _ => request.limit,
    };
    let watched = request.awaited();
    let read = sql::Params {
        key_id: &op.caller.key_id,
        waits: watched.is_some(),
        watched: watched.as_deref(),
        queue: Some(&request.queue),
        ranges: ranges.param(),
        status,
        after_rank: after.rank,
        after_due: after.due_at,
        after_id: after.id,
        key: request.key.as_deref(),
        limit: request.limit,
        max_scan: limits::PAGE_SCAN,
        max_prerequisites: limits::DEPENDENCIES_PER_REQUEST as u64 / most_tasks,
        max_bytes: limits::PAGE_BYTES,
    };
    chain([
        queues::catch_up(nonce, op, &Ranges::exactly([&*request.queue]), 1),
        steps::count(nonce),
        steps::read(op, read.plan()),
    ])
}

pub fn outcome(returned: &Returned, op: &Op, request: &TaskList) -> Result<Outcome, Refusal> {
    let rows = sql::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    if let (Selection::One(id), []) = (&request.selection, &rows.page[..]) {
        let detail = format!(
            "The queue {} has no task {}.",
            quote(&request.queue),
            quote(id)
        );
        return Err(Refusal::new(Code::NotFound, detail).with(|facts| facts.cursor = Some(cursor)));
    }
    let unfinished = rows.page.first().filter(|row| row.finished_at.is_none());
    let pause = unfinished.map(|row| Pause::since(row.now));
    let (page, next) = page::cut(rows.page, request.limit, |row| row.fits);
    let tasks = page
        .into_iter()
        .map(|row| shown(row, op, request))
        .collect();
    Ok(Outcome {
        reply: Ok(Answer::Tasks(TaskPage {
            tasks,
            next,
            cursor,
        })),
        pause,
        next: None,
    })
}

fn shown(row: sql::Task, op: &Op, request: &TaskList) -> TaskInfo {
    let (value, error) = stored_value(request.key.as_deref().unwrap_or_default(), row.value);
    let blockers = row
        .blocked_by
        .into_iter()
        .map(|sql::Blocker { id, status }| Blocker { id, status });
    let names = row
        .names
        .and_then(|json| serde_json::from_str::<Vec<String>>(&json).ok());
    TaskInfo {
        with: (names.into_iter().flatten().skip(1))
            .filter(|name| op.caller.scope().covers(name))
            .collect(),
        added_at: row.added_at,
        started_at: row.started_at,
        finished_at: row.finished_at,
        waiting_for: queues::waiting_for(row.waiting_for, op),
        id: row
            .lease
            .strip_prefix(&*request.queue)
            .unwrap_or(&row.lease)
            .into(),
        status: row.status,
        attempt: row.attempt,
        max_attempts: row.max_attempts,
        priority: row.priority,
        payload: raw(row.payload),
        holder: row.holder,
        token: row.token,
        last_error: row.last_error,
        ready_at: row.ready_at,
        blocked_by: blockers.collect(),
        value,
        error,
    }
}
