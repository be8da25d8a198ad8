//! Whether a standby or an idle worker may go on sleeping.

use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Acquire;
use crate::store::generated::glance as sql;
use crate::store::leases::asking::Asking;
use crate::store::op::{Form, Outcome, Pause};
use crate::store::rows::{Returned, Unreadable};
use crate::store::sql::Statement;

pub fn plan(asking: &Asking) -> Vec<Statement> {
    let request = asking.request;
    sql::Params {
        key_id: asking.key_id(),
        secret_hash: asking.secret_hash(),
        request: &asking.digest,
        lease: request.leases.names().first().map_or("", |name| name),
        stay_ms: asking.stay_ms(),
        until_drained: request.from_queue.is_some_and(|from| from.until_drained),
        is_standby: request.from_queue.is_none(),
        is_worker: request.from_queue.is_some(),
    }
    .plan()
}

/// No caller hears its refusal, because a wait ends with a poll.
pub fn outcome(returned: &Returned, request: &Acquire) -> Result<Outcome, Unreadable> {
    let sql::Rows { standby, worker } = sql::Rows::read(returned)?;
    let (row, code, attempt) = match request.from_queue {
        None => (standby, Code::Held, Form::Full),
        Some(_) => (worker, Code::NoTask, Form::CaughtUp),
    };
    let Some(row) = row.filter(|row| row.clears_at.is_none_or(|at| at > row.now)) else {
        return Ok(Outcome::needs(attempt));
    };
    let pause = Pause {
        ticket: row.ticket,
        clears_in_ms: row.clears_at.map(|at| at - row.now),
        can_glance: true,
        ..Pause::since(row.now)
    };
    Ok(Outcome {
        pause: Some(pause),
        ..Err(Refusal::new(code, "Nothing has changed.")).into()
    })
}
