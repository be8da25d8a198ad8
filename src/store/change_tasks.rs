//! Retry, cancel and purge.

use super::generated::change_tasks as sql;
use super::op::Op;
use super::rows::{Returned, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Changed, Reply};
use crate::protocol::request::{Action, ChangeTasks};

pub fn plan(nonce: u64, op: &Op, request: &ChangeTasks) -> Vec<Statement> {
    sql::Params {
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
        retries: request.action == Action::Retry,
        cancels: request.action == Action::Cancel,
        purges: request.action == Action::Purge,
        reserve_for: None,
        secret_hash: None,
    }
    .plan()
}

pub fn outcome(returned: &Returned) -> Reply {
    let sql::Answer {
        known,
        changed,
        more,
    } = sql::Rows::read(returned)?.answer;
    require_key(known)?;
    Ok(Answer::Changed(Changed { changed, more }))
}
