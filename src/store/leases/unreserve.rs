//! Calling a hand-over off.

use crate::protocol::answer::{Answer, Reply, Unreserved};
use crate::store::generated::unreserve as sql;
use crate::store::op::Op;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, op: &Op, lease: &str, holder: &str) -> Vec<Statement> {
    let unreserve = sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        lease,
        holder,
    };
    chain([
        unreserve.plan(),
        steps::call_next(nonce, None),
        steps::read(op, steps::ring(nonce)),
    ])
}

pub fn outcome(returned: &Returned) -> Reply {
    let unreserved = sql::Rows::read(returned)?.remove.is_some();
    if !unreserved {
        steps::cursor(returned)?;
    }
    Ok(Answer::Unreserved(Unreserved { unreserved }))
}
