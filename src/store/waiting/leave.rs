//! Giving up a place in the queue.

use crate::protocol::answer::{Answer, Left, Reply};
use crate::protocol::text::Secret;
use crate::store::generated::{call_next, leave as sql};
use crate::store::op::Op;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, op: &Op, secret: &Secret) -> Vec<Statement> {
    let (key_id, secret_hash) = (&*op.caller.key_id, Some(secret.hash()));
    let scope = || op.caller.scope().within("");
    let withdraw = sql::Params {
        key_id,
        scope: scope(),
        secret_hash,
    };
    // The place is given up like any that was taken for another request.
    let depart = call_next::Params {
        nonce,
        key_id,
        scope: scope(),
        secret_hash,
        request: "",
        departs: true,
        reserve_for: None,
    };
    chain([steps::read(op, Vec::new()), withdraw.plan(), depart.plan()])
}

pub fn outcome(returned: &Returned) -> Reply {
    let place = call_next::Rows::read(returned)?.depart;
    let left = place.is_some_and(|place| place.is_live);
    if !left {
        steps::cursor(returned)?;
    }
    Ok(Answer::Left(Left { left }))
}
