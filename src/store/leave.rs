//! Giving up a place in the queue.

use super::generated::leave as sql;
use super::op::Op;
use super::rows::{Returned, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Left, Reply};
use crate::protocol::text::Secret;

pub fn plan(op: &Op, secret: &Secret) -> Vec<Statement> {
    sql::Params {
        key_id: &op.caller.key_id,
        scope: op.caller.scope().within(""),
        secret_hash: Some(secret.hash()),
        reserve_for: None,
    }
    .plan()
}

pub fn outcome(returned: &Returned) -> Reply {
    let rows = sql::Rows::read(returned)?;
    let left = rows.decide.is_some();
    require_key(rows.reader.known || left)?;
    Ok(Answer::Left(Left { left }))
}
