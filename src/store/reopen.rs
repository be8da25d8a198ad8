//! Making a completed lease available again.

use super::generated::reopen as sql;
use super::op::Op;
use super::presented;
use super::rows::{Returned, Unreadable, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Reopened, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Presented;

pub fn plan(nonce: u64, op: &Op, grant: &Presented) -> Vec<Statement> {
    sql::Params {
        nonce,
        presented: presented::rows(op, grant).collect(),
        has_tasks: presented::rows(op, grant).any(|row| presented::may_be_task(&row)),
        secret_hash: None,
        reserve_for: None,
    }
    .plan()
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
    Err(match row.fault {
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
    })
}
