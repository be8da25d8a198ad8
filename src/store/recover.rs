//! Ending every grant after a restore.

use super::generated::recover as sql;
use super::op::Op;
use super::rows::Returned;
use super::sql::Statement;
use crate::protocol::answer::{Answer, Recovered, Reply};

pub fn plan(nonce: u64, op: &Op, token_floor: u64) -> Vec<Statement> {
    sql::Params {
        nonce,
        principal: op.caller.name(),
        token_floor,
    }
    .plan()
}

pub fn outcome(returned: &Returned) -> Reply {
    let sql::Answer {
        revoked,
        token_floor,
    } = sql::Rows::read(returned)?.answer;
    Ok(Answer::Recovered(Recovered {
        revoked,
        token_floor,
    }))
}
