//! Ending every grant after a restore, in one transaction.

use serde::Deserialize;

use super::rows::Rows;
use super::sql::{Plan, sql};
use crate::protocol::answer::{self, Answer, Reply};

/// Rings no bell, since there may be any number of events. Waiters and watchers find out at their next poll.
pub fn plan(plan: &mut Plan, token_floor: u64) {
    plan.bind("token_floor", token_floor)
        .run(sql!("recover/decide", "shared/record"))
        .run(sql!("shared/recorded", "shared/end_recorded"))
        .run(sql!("recover/floor"))
        .run(sql!("recover/unreserve"))
        .run(sql!("recover/dequeue"))
        .ask(sql!("shared/recorded", "recover/answer"));
}

pub fn outcome(rows: &mut Rows) -> Reply {
    #[derive(Deserialize)]
    struct Row {
        revoked: u64,
        token_floor: u64,
    }
    let Row {
        revoked,
        token_floor,
    } = rows.one()?;
    Ok(Answer::Recovered(answer::Recovered {
        revoked,
        token_floor,
    }))
}
