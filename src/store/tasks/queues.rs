//! Queues: bringing them up to date, and listing them.

use crate::protocol::answer::{Answer, Counts, QueueInfo, QueuePage, Reply};
use crate::protocol::request::Page;
use crate::store::generated::queues::{self as sql, Queue};
use crate::store::generated::{catch_up, follow, overdue};
use crate::store::op::Op;
use crate::store::page;
use crate::store::ranges::Ranges;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

/// The most tasks, and the most dependencies, that one step deals with.
pub fn step(op: &Op) -> u64 {
    1000 / op.batch_size
}

/// Brings the first `limit` queues in `ranges` up to date, except for their counts.
pub fn catch_up(nonce: u64, op: &Op, ranges: &Ranges, limit: u64) -> Vec<Statement> {
    let step = step(op);
    chain([
        overdue::Params {
            nonce,
            ranges: ranges.param(),
            limit,
            step,
        }
        .plan(),
        steps::apply_ends(nonce, false),
        follow::Params {
            nonce,
            ranges: ranges.param(),
            limit,
            step,
        }
        .plan(),
        catch_up::Params {
            nonce,
            ranges: ranges.param(),
            limit,
            step,
        }
        .plan(),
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

pub fn outcome(returned: &Returned, page: &Page) -> Reply {
    let rows = sql::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    let (page, next) = page::cut(rows.page, page.limit, |_| true);
    let queues = page.into_iter().map(|row| QueueInfo {
        counts: counts(&row),
        queue: row.queue,
    });
    Ok(Answer::Queues(QueuePage {
        queues: queues.collect(),
        next,
        cursor,
    }))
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
