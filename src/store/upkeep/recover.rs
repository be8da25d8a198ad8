//! Ending every grant after a restore.

use crate::protocol::answer::{Answer, Recovered, Reply};
use crate::store::generated::recover as sql;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, token_floor: u64) -> Vec<Statement> {
    let recover = sql::Params {
        nonce,
        token_floor,
        step: 2000,
    };
    chain([recover.plan(), steps::after_ends(nonce)])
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
