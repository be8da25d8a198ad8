//! Retry, cancel and purge.

use super::queues;
use crate::protocol::answer::{Answer, Changed, Reply};
use crate::protocol::limits;
use crate::protocol::request::{Action, Age, ChangeTasks};
use crate::store::backup::close;
use crate::store::generated::{change_tasks as sql, drop_waits, remove_purged};
use crate::store::op::Op;
use crate::store::ranges::{Ranges, path};
use crate::store::rows::{Returned, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(next_nonce: &mut dyn FnMut() -> u64, op: &Op, request: &ChangeTasks) -> Vec<Statement> {
    // The change goes by its marks, so bringing the queue up to date must leave others.
    let (before, nonce) = (next_nonce(), next_nonce());
    let change = sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        queue: Some(&request.queue),
        ids: request.ids.iter().map(|id| &**id).collect(),
        statuses: request.statuses.clone(),
        action: match request.action {
            Action::Retry => "retried",
            Action::Cancel => "cancelled",
            Action::Purge => "purged",
        },
        older_than_ms: match request.age {
            Age::AtLeast(ms) => Some(ms),
            Age::Any | Age::BySetting => None,
        },
        tokens: request.tokens.clone(),
        finished_by: request.finished_by,
        by_setting: request.age == Age::BySetting,
        above: path(&request.queue).collect(),
        max_scan: 2 * limits::PAGE_SCAN,
        cancels: request.action == Action::Cancel,
        purges: request.action == Action::Purge,
    };
    chain([
        queues::catch_up(before, op, &Ranges::exactly([&*request.queue]), 1),
        steps::count(before),
        change.plan(),
        match request.action {
            Action::Cancel => steps::after_ends(nonce),
            Action::Retry => chain([
                drop_waits::Params { nonce }.plan(),
                steps::count(nonce),
                steps::ring(nonce),
            ]),
            Action::Purge => chain([
                steps::count(nonce),
                steps::ring(nonce),
                remove_purged::Params { nonce }.plan(),
            ]),
        },
    ])
}

pub fn outcome(returned: &Returned, request: &ChangeTasks) -> Reply {
    let sql::Answer {
        known,
        is_restoring,
        changed,
        kept,
        more,
    } = sql::Rows::read(returned)?.answer;
    require_key(known)?;
    if is_restoring {
        return Err(close::refusal(true, &request.queue));
    }
    let kept = (request.action == Action::Purge).then_some(kept);
    Ok(Answer::Changed(Changed {
        changed,
        kept,
        more,
    }))
}
