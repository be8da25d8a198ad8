//! Making a completed lease available again.

use super::op::Op;
use super::presented::{self, Standing};
use super::rows::{Rows, unreadable};
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::Presented;

pub fn plan(plan: &mut Plan, op: &Op, grant: &Presented) {
    plan.bind_json("presented", &presented::rows(op, grant).collect::<Vec<_>>())
        .bind_json("names", &presented::Wanted(grant.leases.names()))
        .run(sql!("shared/presented", "reopen/decide"))
        .add(
            Yield::Events,
            sql!(
                "shared/presented",
                "reopen/events",
                "shared/record",
                "shared/watched"
            ),
        )
        .add(
            Yield::Heads,
            sql!("shared/wanted", "shared/span", "shared/heads"),
        )
        .ask(sql!(
            "shared/presented",
            "shared/standing",
            "reopen/answer",
            "shared/standing_from"
        ));
}

pub fn outcome(rows: &mut Rows, grant: &Presented) -> Reply {
    let standing: Standing = rows.one()?;
    if !standing.applied.0 {
        standing.require_key()?;
    }
    if standing.done.0 {
        return Ok(Answer::Reopened(answer::Reopened {
            reopened: true,
            replayed: !standing.applied.0,
        }));
    }
    let lease = grant.leases.names().first().ok_or_else(unreadable)?;
    Err(match standing.fault(grant.token) {
        Some(code @ (Code::UnknownToken | Code::StaleToken)) => standing.refusal(code, lease),
        Some(Code::LeaseCompleted) => Refusal::undecided(),
        _ => Refusal::new(
            Code::NotCompleted,
            format!(
                "Lease {} is not completed, so there is nothing to reopen.",
                quote(lease)
            ),
        )
        .with(|facts| facts.lease = Some(lease.to_string())),
    })
}
