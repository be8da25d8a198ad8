//! Ending every grant after a restore.

use super::generated::recover as sql;
use super::rows::Returned;
use super::sql::Statement;
use crate::protocol::answer::{Answer, Recovered, Reply};

pub fn plan(nonce: u64, token_floor: u64) -> Vec<Statement> {
    sql::Params {
        nonce,
        token_floor,
        step: 2000,
    }
    .plan()
}

pub fn outcome(returned: &Returned) -> Reply {
    let sql::Answer {
        revoked,
        token_floor,
        more,
    } = sql::Rows::read(returned)?.answer;
    Ok(Answer::Recovered(Recovered {
        revoked,
        token_floor,
        more: more.then_some(true),
    }))
}
