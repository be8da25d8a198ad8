//! The words for an acquire or claim that got nothing.

use crate::protocol::refusal::{Code, Conflict, Reason, Refusal, quote};
use crate::protocol::request::Acquire;
use crate::store::generated::acquire as sql;
use crate::store::op::{Op, Outcome, Pause};
use crate::store::rows::{Unreadable, raw, require_key};

pub fn outcome(row: sql::Refusal, op: &Op, request: &Acquire) -> Result<Outcome, Refusal> {
    require_key(row.known)?;
    match row.final_code {
        Some(Code::AllCompleted) => {
            let detail = "Every one of these leases is completed. There is no work left: stop.";
            return Err(Refusal::new(Code::AllCompleted, detail));
        }
        Some(Code::Held) | None => {}
        Some(code) => return Err(Refusal::of_grant(code, &row.final_lease.ok_or(Unreadable)?)),
    }
    let has_lost_place = row.final_code.is_some();
    let reason = row.reason.or(has_lost_place.then_some(Reason::Queued));
    let reason = reason.ok_or_else(Refusal::undecided)?;
    let clears_in_ms = row.clears_at.unwrap_or(0).saturating_sub(row.now);
    let in_scope = row
        .conflicts
        .into_iter()
        .filter(|found| op.caller.scope().covers(&found.lease));
    let conflicts: Vec<_> = in_scope
        .map(|found| conflict(found, row.now))
        .collect::<Result<_, _>>()?;
    let position = row.ticket.map(|_| row.position);
    let detail = detail(request, reason, conflicts.first(), position);
    let refusal = Refusal::new(Code::Held, detail).with(|facts| {
        facts.reason = Some(reason);
        facts.conflicts = Some(conflicts);
        facts.position = position;
        // A waiter that stayed away until the deadline would lose its place.
        facts.retry_after = Some(match position {
            Some(_) => 1,
            None => clears_in_ms.div_ceil(1000).clamp(1, 60),
        });
    });
    let pause = Pause {
        since: row.now,
        ticket: row.ticket,
        clears_in_ms: Some(clears_in_ms),
    };
    Ok(Outcome {
        reply: Err(refusal),
        pause: (!has_lost_place).then_some(pause),
    })
}

fn conflict(row: sql::Conflict, now: u64) -> Result<Conflict, Unreadable> {
    Ok(Conflict {
        lease: row.lease,
        holder: row.holder,
        expires_at: row.expires_at,
        remaining_ms: row.expires_at.saturating_sub(now),
        meta: raw(row.meta)?,
    })
}

fn detail(
    request: &Acquire,
    reason: Reason,
    first: Option<&Conflict>,
    position: Option<u64>,
) -> String {
    let what = match (reason, first) {
        (Reason::Queued, _) => "The queue comes first.".into(),
        (_, None) => "A directory above this name, outside this key's scope, is taken.".into(),
        (_, Some(_)) if request.any => "None of these leases is free.".into(),
        (
            _,
            Some(Conflict {
                lease,
                holder,
                remaining_ms,
                ..
            }),
        ) => {
            let how = if reason == Reason::Held {
                "held by"
            } else {
                "reserved for"
            };
            format!(
                "Lease {} is {how} {} for up to {remaining_ms} ms more.",
                quote(lease),
                quote(holder)
            )
        }
    };
    let own = reason == Reason::Held
        && !request.any
        && first.is_some_and(|first| first.holder == *request.holder);
    let takeover = if own {
        " If that was you and you have lost the secret, acquire with `takeover: true`."
    } else {
        ""
    };
    let next = match position {
        Some(position) if request.minted => format!(
            "You were number {position} in the queue. To keep a place from one call to the next, send a `secret` of your own."
        ),
        Some(position) => {
            format!(
                "You are number {position} in the queue. Call again with the same secret within 10 s to keep the place."
            )
        }
        None if request.has_waited => {
            "This wait has lost its place in the queue. Call again to take a new one.".into()
        }
        None => "Do other work, or send `wait_ms` to wait your turn.".into(),
    };
    format!("{what} {next}{takeover}")
}
