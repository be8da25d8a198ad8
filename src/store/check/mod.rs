//! Whether a token is live. It changes nothing, so an expiry it reports is provisional.

use super::op::Op;
use super::presented::{self, Standing};
use super::rows::Rows;
use super::sql::{Plan, sql};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::request::Presented;

pub fn plan(plan: &mut Plan, op: &Op, grant: &Presented) {
    plan.bind_json("presented", &presented::rows(op, grant).collect::<Vec<_>>())
        .ask(sql!(
            "shared/presented",
            "shared/standing",
            "check/answer",
            "shared/standing_from"
        ));
}

pub fn outcome(rows: &mut Rows, grant: &Presented) -> Reply {
    let mut standing: Standing = rows.one()?;
    standing.require_key()?;
    let remaining_ms = standing.remaining_ms.unwrap_or(0);
    if remaining_ms == 0 {
        standing.ended.get_or_insert_with(|| "expired".into());
    }
    presented::require_held(&grant.leases, grant.token, std::slice::from_ref(&standing))?;
    Ok(Answer::Live(answer::Live {
        live: true,
        holder: standing.holder.unwrap_or_default(),
        remaining_ms,
    }))
}
