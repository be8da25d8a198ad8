//! Making a completed lease available again.

use super::presented;
use crate::protocol::answer::{Answer, Reopened, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Presented;
use crate::store::generated::reopen as sql;
use crate::store::op::Op;
use crate::store::ranges::Ranges;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};
use crate::store::tasks::queues;

pub fn plan(nonce: u64, op: &Op, grant: &Presented) -> Vec<Statement> {
    let reopen = sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        lease: grant.leases.names().first().map_or("", |name| name),
        token: grant.token,
    };
    chain([
        // The tasks that were suspended until this completion hear of it first.
        queues::catch_up(nonce, op, &Ranges::default(), 0),
        reopen.plan(),
        steps::call_next(nonce, None),
        steps::follow(nonce),
        steps::count(nonce),
        steps::ring(nonce),
    ])
}

pub fn outcome(returned: &Returned, grant: &Presented) -> Reply {
    let row = sql::Rows::read(returned)?.answer;
    require_key(row.known || row.applied)?;
    if row.done {
        return Ok(Answer::Reopened(Reopened {
            reopened: true,
            replayed: !row.applied,
        }));
    }
    let lease = grant.leases.names().first().ok_or(Unreadable)?;
    Err(
        match presented::fault(grant.token, row.latest, true, row.ended.as_deref()) {
            Some(code @ (Code::UnknownToken | Code::StaleToken)) => {
                presented::refusal_to_admin(code, lease, row.holder.as_deref())
            }
            Some(Code::LeaseCompleted) => Refusal::undecided(),
            _ => {
                let detail = format!(
                    "Lease {} is not completed, so there is nothing to reopen.",
                    quote(lease)
                );
                Refusal::new(Code::NotCompleted, detail)
                    .with(|facts| facts.lease = Some(lease.to_string()))
            }
        },
    )
}
