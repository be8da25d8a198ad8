//! One bounded step of erasing the values under a prefix.

use crate::protocol::answer::{Answer, Erased, Reply};
use crate::protocol::cursor;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::Erase;
use crate::store::generated::{erase as sql, forget_erased};
use crate::store::op::Op;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, op: &Op, request: &Erase) -> Vec<Statement> {
    let erase = sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        prefix: &request.prefix,
        from: request.prefix.as_str().max(&request.from),
        older_than_ms: request.older_than_ms,
        step: 2000,
        max_scan: crate::protocol::limits::PAGE_SCAN,
    };
    chain([
        erase.plan(),
        steps::after_ends(nonce),
        forget_erased::Params { nonce }.plan(),
    ])
}

pub fn outcome(returned: &Returned) -> Reply {
    let decided = sql::Rows::read(returned)?.decide;
    let step = decided.ok_or_else(Refusal::key_gone)?;
    Ok(Answer::Erased(Erased {
        changed: step.changed,
        kept: step.kept,
        more: step.next.is_some(),
        next: step.next.as_deref().map(cursor::after_name),
    }))
}
