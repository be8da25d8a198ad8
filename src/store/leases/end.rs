//! Release, revoke, fail and suspend, with the hand-over.

use super::presented;
use crate::protocol::answer::{
    Answer, Failed, ReleaseResult, Released, ReleasedEach, Reply, Reservation, Revoked, Suspended,
};
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{End, Ending, Request};
use crate::store::generated::types::Presented;
use crate::store::generated::{end, ended as sql, hand_over, suspend};
use crate::store::op::Op;
use crate::store::ranges::paths;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain, only_if};
use crate::store::tasks::enqueue;

fn ends<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a End)> {
    ops.iter().filter_map(|op| match &op.request {
        Request::End(end) => Some((*op, end)),
        _ => None,
    })
}

/// `ops` are `request` alone, or plain releases of which it is the first.
pub fn plan(nonce: u64, request: &End, ops: &[&Op]) -> Vec<Statement> {
    let presented = || {
        let each = ends(ops).flat_map(|(op, end)| {
            let ending = Some(end.ending.as_str());
            presented::rows(op, &end.grant).map(move |row| Presented { ending, ..row })
        });
        each.collect()
    };
    let (reserve, reason) = (request.reserve.as_ref(), request.reason.as_deref());
    let reserve_for = reserve.map(|reserve| &*reserve.holder);
    let (revokes, fails) = (
        request.ending == Ending::Revoked,
        request.ending == Ending::Failed,
    );
    let decide = end::Params {
        nonce,
        presented: presented(),
        reason,
        reserve_for,
        reserve_ms: reserve.map(|reserve| reserve.ms),
        fails,
        is_final: request.retry.is_final,
        retry_ms: request.retry.after_ms,
    };
    let hand_over = reserve.map(|reserve| {
        let hand_over = hand_over::Params {
            nonce,
            presented: presented(),
            paths: paths(request.grant.leases.names().iter().map(|name| &**name)),
            reason,
            reserve_for: &reserve.holder,
            reserve_ms: reserve.ms,
            revokes,
            by_holder: !revokes,
        };
        hand_over.plan()
    });
    let may_end_pause = ends(ops).any(|(_, end)| {
        end.grant
            .leases
            .names()
            .iter()
            .any(|name| name.ends_with('/'))
    });
    let suspension = request.suspension.as_deref().zip(ops.first());
    let children = suspension.and_then(|(it, op)| Some((it.enqueue.as_ref()?, op)));
    let suspend = suspension.map(|(it, _)| {
        let suspend = suspend::Params {
            nonce,
            lease: request.grant.leases.names().first().map_or("", |name| name),
            until: it.until.iter().map(|name| &**name).collect(),
            waits: !it.until.is_empty(),
            delay_ms: it.delay_ms,
        };
        suspend.plan()
    });
    chain([
        children.map_or(Vec::new(), |(tasks, op)| enqueue::check(nonce, op, tasks)),
        decide.plan(),
        children.map_or(Vec::new(), |(tasks, op)| {
            enqueue::add(nonce, op, tasks, true)
        }),
        suspend.unwrap_or_default(),
        steps::apply_ends(nonce, !revokes),
        hand_over.unwrap_or_default(),
        steps::call_next(nonce, reserve_for),
        steps::follow(nonce),
        steps::count(nonce),
        only_if(may_end_pause || reserve.is_some(), || steps::ring(nonce)),
        sql::Params {
            nonce,
            presented: presented(),
            ends_task: fails || suspension.is_some(),
        }
        .plan(),
    ])
}

pub fn outcomes(returned: &Returned, ops: &[&Op]) -> Result<Vec<Reply>, Unreadable> {
    let sql::Rows {
        answer,
        mut failure,
    } = sql::Rows::read(returned)?;
    let mut rows = answer.into_iter();
    let each = ends(ops).map(|(_, end)| {
        let count = end.grant.leases.names().len();
        reply(
            returned,
            end,
            rows.by_ref().take(count).collect(),
            failure.take(),
        )
    });
    Ok(each.collect())
}

fn reply(
    returned: &Returned,
    request: &End,
    rows: Vec<sql::Answer>,
    failure: Option<sql::Failure>,
) -> Reply {
    let first = rows.first().ok_or(Unreadable)?;
    require_key(first.known || rows.iter().any(|row| row.applied))?;
    if let (None, Some(refusal)) = (fault(request, first), enqueue::refusal(returned)?) {
        return Err(refusal);
    }
    if let (Ending::Failed | Ending::Suspended, None, None, Some(lease)) = (
        request.ending,
        fault(request, first),
        &failure,
        request.grant.leases.names().first(),
    ) {
        let detail = format!(
            "Lease {} was not claimed as a task, so it can neither fail nor be suspended. Release it instead.",
            quote(lease)
        );
        return Err(Refusal::new(Code::NotFound, detail));
    }
    let each = request.grant.leases.names().iter().zip(&rows);
    let mut results = each
        .map(|(lease, row)| result(request, lease, row))
        .collect::<Result<Vec<_>, _>>()?;
    if request.grant.leases.is_several() {
        return Ok(Answer::ReleasedEach(ReleasedEach {
            released: results.iter().all(|result| result.released),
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
    } = results.pop().ok_or(Unreadable)?;
    match (code, request.ending) {
        (Some(code), Ending::Revoked) => Err(presented::refusal_to_admin(
            code,
            &lease,
            first.holder.as_deref(),
        )),
        (Some(code), _) => Err(presented::refusal(code, &lease, first.holder.as_deref())),
        (None, Ending::Revoked) => Ok(Answer::Revoked(Revoked {
            revoked: true,
            replayed,
            reservation,
        })),
        (None, Ending::Failed) => {
            // A purge may have come between a fail and its repeat.
            let sql::Failure { status, attempt } =
                failure.ok_or_else(|| Refusal::of_grant(Code::UnknownToken, &lease))?;
            Ok(Answer::Failed(Failed {
                status,
                attempt,
                replayed,
            }))
        }
        (None, Ending::Suspended) => {
            let task = failure.ok_or_else(|| Refusal::of_grant(Code::UnknownToken, &lease))?;
            let children = request
                .suspension
                .as_ref()
                .and_then(|it| it.enqueue.as_ref());
            let enqueued = children.map(|tasks| enqueue::enqueued(returned, tasks));
            let (added, existing) = enqueued
                .transpose()?
                .map(|it| (it.added, it.existing))
                .unzip();
            Ok(Answer::Suspended(Suspended {
                status: task.status,
                replayed,
                added,
                existing,
            }))
        }
        (None, Ending::Released | Ending::Completed) => Ok(Answer::Released(Released {
            released: true,
            replayed,
            reservation,
        })),
    }
}

fn fault(request: &End, row: &sql::Answer) -> Option<Code> {
    presented::fault(
        request.grant.token,
        row.latest,
        row.is_owner,
        row.ended.as_deref(),
    )
    .or(row.shared.then_some(Code::LeaseShared))
}

fn result(request: &End, lease: &str, row: &sql::Answer) -> Result<ReleaseResult, Refusal> {
    let released = row.applied || row.done;
    let code = (!released).then(|| fault(request, row).ok_or_else(Refusal::undecided));
    let reservation = request.reserve.as_ref().zip(row.reserved_until);
    Ok(ReleaseResult {
        lease: lease.into(),
        released,
        replayed: released && !row.applied,
        code: code.transpose()?,
        reservation: reservation.map(|(reserve, reserved_until)| Reservation {
            reserved_for: reserve.holder.to_string(),
            reserved_until,
        }),
    })
}
