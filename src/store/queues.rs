//! Queues: bringing them up to date, and listing them.

use super::generated::shared::Queue;
use super::generated::{queues as sql, settle};
use super::op::Op;
use super::page;
use super::ranges::Ranges;
use super::rows::Returned;
use super::sql::Statement;
use crate::protocol::answer::{Answer, Counts, QueueInfo, QueuePage, Reply};
use crate::protocol::request::Page;

/// The statements that bring the first `limit` queues in `ranges` up to date.
pub fn settle(nonce: u64, op: &Op, ranges: &Ranges, limit: u64) -> Vec<Statement> {
    settle::Params {
        nonce,
        key_id: &op.caller.key_id,
        ranges: ranges.param(),
        limit,
        step: 1000 / op.batch_size,
    }
    .plan()
}

pub fn plan(nonce: u64, op: &Op, prefix: &str, page: &Page) -> Vec<Statement> {
    let ranges = Ranges::under(op.caller.scope(), prefix, &page.from);
    let mut statements = settle(nonce, op, &ranges, page.limit);
    statements.extend(
        sql::Params {
            key_id: &op.caller.key_id,
            ranges: ranges.param(),
            limit: page.limit,
        }
        .plan(),
    );
    statements
}

pub fn outcome(returned: &Returned, page: &Page) -> Reply {
    let rows = sql::Rows::read(returned)?;
    let cursor = rows.reader.cursor()?;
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

pub fn counts(row: &Queue) -> Counts {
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
