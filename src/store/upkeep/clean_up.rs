//! One bounded step of clean-up.

use crate::protocol::answer::{Answer, CleanedUp, Reply};
use crate::store::generated::{clean_up as sql, sweep};
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

pub fn plan(nonce: u64, retention_ms: u64) -> Vec<Statement> {
    let (rows, events) = (4000, 16_000);
    chain([
        sweep::Params {
            nonce,
            rows,
            events,
        }
        .plan(),
        steps::after_ends(nonce),
        sql::Params {
            rows,
            events,
            retention_ms,
        }
        .plan(),
    ])
}

pub fn outcome(returned: &Returned) -> Reply {
    let sql::Rows { keeping, left } = sql::Rows::read(returned)?;
    Ok(Answer::CleanedUp(CleanedUp {
        more: left.more,
        queues: keeping.into_iter().map(|row| row.queue).collect(),
    }))
}
