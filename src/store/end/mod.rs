//! Release and revoke, with their hand-over.

use super::op::Op;
use super::presented::{self, Row, Standing};
use super::rows::{Rows, unreadable};
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::{self, Answer, ReleaseResult, Reply, Reservation};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{End, Ending};

pub fn plan(plan: &mut Plan, op: &Op, request: &End) {
    let rows = presented::rows(op, &request.grant).map(|row| Row {
        ending: Some(request.ending.as_str()),
        ..row
    });
    plan.bind_json("presented", &rows.collect::<Vec<_>>())
        .bind_json("names", &presented::Wanted(request.grant.leases.names()))
        .bind("reason", request.reason.as_deref())
        .bind(
            "reserve_for",
            request.reserve.as_ref().map(|reserve| &*reserve.holder),
        )
        .run(sql!("shared/presented", "end/decide"));
    if let Some(reserve) = &request.reserve {
        plan.bind("reserve_ms", reserve.ms)
            .run(sql!("shared/presented", "end/reserve"));
    }
    if request.ending != Ending::Revoked {
        plan.run(sql!("shared/presented", "shared/given_up"));
    }
    plan.add(
        Yield::Events,
        sql!(
            "shared/presented",
            "shared/ending",
            "end/events",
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
        "end/answer",
        "shared/standing_from"
    ));
}

pub fn outcome(rows: &mut Rows, request: &End) -> Reply {
    let standings: Vec<Standing> = rows.all()?;
    let first = standings.first().ok_or_else(unreadable)?;
    if !standings.iter().any(|standing| standing.applied.0) {
        first.require_key()?;
    }
    let each = request.grant.leases.names().iter().zip(&standings);
    let mut results = each
        .map(|(lease, standing)| result(request, lease, standing))
        .collect::<Result<Vec<_>, _>>()?;
    if request.grant.leases.is_several() {
        let released = results.iter().all(|result| result.released);
        return Ok(Answer::ReleasedEach(answer::ReleasedEach {
            released,
            replayed: results.iter().all(|result| result.replayed),
            results,
        }));
    }
    let ReleaseResult {
        lease,
        replayed,
        code,
        reservation,
        ..
    } = results.pop().ok_or_else(unreadable)?;
    match (code, request.ending) {
        (Some(code), _) => Err(first.refusal(code, &lease)),
        (None, Ending::Revoked) => Ok(Answer::Revoked(answer::Revoked {
            revoked: true,
            replayed,
            reservation,
        })),
        (None, _) => Ok(Answer::Released(answer::Released {
            released: true,
            replayed,
            reservation,
        })),
    }
}

fn result(request: &End, lease: &str, standing: &Standing) -> Result<ReleaseResult, Refusal> {
    let released = standing.applied.0 || standing.done.0;
    let code: Option<Code> = if released {
        None
    } else {
        Some(
            standing
                .fault(request.grant.token)
                .ok_or_else(Refusal::undecided)?,
        )
    };
    let reservation =
        (request.reserve.as_ref().zip(standing.reserved_until)).map(|(reserve, reserved_until)| {
            Reservation {
                reserved_for: reserve.holder.to_string(),
                reserved_until,
            }
        });
    Ok(ReleaseResult {
        lease: lease.into(),
        released,
        replayed: released && !standing.applied.0,
        code,
        reservation,
    })
}
