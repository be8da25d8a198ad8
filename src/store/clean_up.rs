//! One bounded step of clean-up.

use super::generated::clean_up as sql;
use super::rows::Returned;
use super::sql::Statement;
use crate::protocol::answer::{Answer, CleanedUp, Reply};
use crate::protocol::limits;

pub fn plan(nonce: u64, retention_ms: u64) -> Vec<Statement> {
    sql::Params {
        nonce,
        rows: 4000,
        events: 16_000,
        memory_ms: limits::MEMORY_MS,
        retention_ms,
    }
    .plan()
}

pub fn outcome(returned: &Returned) -> Reply {
    let more = sql::Rows::read(returned)?.left.more;
    Ok(Answer::CleanedUp(CleanedUp { more }))
}
