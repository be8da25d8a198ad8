//! Queues: bringing them up to date, their settings, and listing them.

use crate::protocol::answer::{Answer, Counts, QueueInfo, QueuePage, Rate, Reply, WaitingFor};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Page, SetQueue};
use crate::store::backup::close;
use crate::store::generated::queues::{self as sql, Queue};
use crate::store::generated::{catch_up, drop_waits, look_again, overdue, set_queue};
use crate::store::leases::asking::Asking;
use crate::store::op::Op;
use crate::store::page;
use crate::store::ranges::Ranges;
use crate::store::rows::{Returned, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

/// The most tasks, and the most dependencies, that one step deals with.
pub fn step(op: &Op) -> u64 {
    1000 / op.batch_size
}

/// Brings the first `limit` queues in `ranges` up to date, except for their counts.
pub fn catch_up(nonce: u64, op: &Op, ranges: &Ranges, limit: u64) -> Vec<Statement> {
    catch_up_with(nonce, op, ranges, limit, None, &[])
}

/// The same for the queues that the full form of a request for tasks depends on: those of the tasks
/// that it names or that its queue is to look at again, and of all that these need.
pub fn catch_up_for(nonce: u64, asking: &Asking) -> Vec<Statement> {
    let queue = asking.request.queue().map(|queue| &**queue);
    let (ranges, names) = (Ranges::exactly(queue), asking.task_names());
    catch_up_with(nonce, asking.op, &ranges, 1, queue, &names)
}

fn catch_up_with(
    nonce: u64,
    op: &Op,
    ranges: &Ranges,
    limit: u64,
    queue: Option<&str>,
    task_names: &[&str],
) -> Vec<Statement> {
    let step = step(op);
    chain([
        overdue::Params {
            nonce,
            ranges: ranges.param(),
            limit,
            queue,
            task_names: task_names.to_vec(),
            step,
        }
        .plan(),
        steps::apply_ends(nonce, false),
        look_again::Params {
            nonce,
            ranges: ranges.param(),
            limit,
            queue,
            task_names: task_names.to_vec(),
            step,
        }
        .plan(),
        catch_up::Params {
            nonce,
            ranges: ranges.param(),
            limit,
            queue,
            task_names: task_names.to_vec(),
            step,
        }
        .plan(),
        drop_waits::Params { nonce }.plan(),
    ])
}

pub fn plan(nonce: u64, op: &Op, prefix: &str, page: &Page) -> Vec<Statement> {
    let (ranges, limit) = (
        Ranges::under(op.caller.scope(), prefix, &page.from),
        page.limit,
    );
    chain([
        catch_up(nonce, op, &ranges, limit),
        steps::count(nonce),
        steps::read(
            op,
            sql::Params {
                ranges: ranges.param(),
                limit,
            }
            .plan(),
        ),
    ])
}

pub fn outcome(returned: &Returned, op: &Op, page: &Page) -> Reply {
    let rows = sql::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    let (page, next) = page::cut(rows.page, page.limit, |_| true);
    let queues = page.into_iter().map(|row| shown(row, op));
    Ok(Answer::Queues(QueuePage {
        queues: queues.collect(),
        next,
        cursor,
    }))
}

pub fn plan_set(nonce: u64, op: &Op, request: &SetQueue) -> Vec<Statement> {
    let set = set_queue::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        queue: Some(&request.queue),
        paused: request.paused.map(u64::from),
        concurrency: request.concurrency,
        rate_count: request.rate.map(|rate| rate.count),
        rate_ms: request.rate.map(|rate| rate.per_ms),
        keep_ms: request.keep_ms,
    };
    let ranges = Ranges::exactly([&*request.queue]);
    let read = sql::Params {
        ranges: ranges.param(),
        limit: 1,
    };
    chain([
        catch_up(nonce, op, &ranges, 1),
        steps::count(nonce),
        set.plan(),
        read.plan(),
    ])
}

pub fn was_set(returned: &Returned, op: &Op, request: &SetQueue) -> Reply {
    let set_queue::Rows { settings, answer } = set_queue::Rows::read(returned)?;
    if settings.is_none() {
        require_key(answer.known)?;
        let closed = |code| close::refusal(code == Code::Restoring, &request.queue);
        return Err(answer.closed.map_or_else(Refusal::undecided, closed));
    }
    // A queue with neither tasks nor settings has no row.
    let row = sql::Rows::read(returned)?.page.pop();
    Ok(Answer::Queue(row.map(|row| shown(row, op)).unwrap_or(
        QueueInfo {
            queue: request.queue.to_string(),
            ..QueueInfo::default()
        },
    )))
}

fn shown(row: Queue, op: &Op) -> QueueInfo {
    let limit = |value: u64| (value > 0).then_some(value);
    QueueInfo {
        counts: counts(&row),
        queue: row.queue,
        paused: row.paused,
        concurrency: limit(row.concurrency),
        rate: limit(row.rate_count).map(|count| Rate {
            count,
            per_ms: row.rate_ms,
        }),
        keep_ms: limit(row.keep_ms),
        oldest_ready_ms: row.oldest_ready_ms,
        last_claim_at: row.last_claim_at,
        waiting_for: waiting_for(row.waiting_for, op),
    }
}

/// Names nothing that is outside the caller's scope.
pub fn waiting_for(json: Option<String>, op: &Op) -> Option<WaitingFor> {
    let found: WaitingFor = serde_json::from_str(&json?).ok()?;
    Some(match &found.lease {
        Some(lease) if !op.caller.scope().covers(lease) => WaitingFor {
            lease: None,
            holder: None,
            status: None,
            ..found
        },
        _ => found,
    })
}

fn counts(row: &Queue) -> Counts {
    Counts {
        blocked: row.blocked,
        delayed: row.delayed,
        ready: row.ready,
        running: row.running,
        completed: row.completed,
        failed: row.failed,
        cancelled: row.cancelled,
    }
}
