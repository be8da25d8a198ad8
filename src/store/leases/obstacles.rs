//! Why an acquire or a claim by name got nothing, and what its wait should do next.

use serde::Deserialize;

use super::asking::Asking;
use super::grant::{self, secret_reused};
use crate::protocol::answer::{Mode, Waiting};
use crate::protocol::refusal::{Code, Conflict, Reason, Refusal, quote};
use crate::protocol::request::Acquire;
use crate::store::backup::close;
use crate::store::generated::line::{self, Line};
use crate::store::generated::types::{self, Refused};
use crate::store::generated::{make_way, obstacles as sql, refuse};
use crate::store::op::{Form, LineState, Op, Outcome, Pause};
use crate::store::rows::{Returned, Unreadable, raw, require_key};
use crate::store::sql::Statement;

/// How long the first in line may take to come before the roll is called.
const GRACE_MS: u64 = 500;

/// A look whose refusal no caller will see needs no list of conflicts.
pub fn plan(nonce: u64, asking: &Asking, lists_conflicts: bool) -> Vec<Statement> {
    let request = asking.request;
    sql::Params {
        nonce,
        key_id: asking.key_id(),
        principal: asking.principal(),
        secret_hash: asking.secret_hash(),
        request: &asking.digest,
        list: &asking.list,
        holder: &request.holder,
        paths: asking.paths(),
        task_names: asking.task_names(),
        any: request.any,
        shared: request.shared,
        takeover: request.takeover,
        max_scan: asking.max_scan(),
        max_conflicts: asking.max_conflicts() * u64::from(lists_conflicts),
    }
    .plan()
}

pub fn outcome(returned: &Returned, asking: &Asking) -> Result<Outcome, Refusal> {
    let row = sql::Rows::read(returned)?.find.ok_or(Unreadable)?;
    let line = line::Rows::read(returned)?.ahead;
    require_key(row.known)?;
    if (row.used_for.as_ref()).is_some_and(|digest| *digest != asking.digest) && !row.has_place {
        return Err(secret_reused());
    }
    if asking.op.form != Form::Full {
        return briefly(row, line, asking);
    }
    if row.used_for.is_some() {
        let reply = grant::replayed(returned, asking)?;
        return Ok(reply.unwrap_or_else(|| Err(secret_reused())).into());
    }
    let refuse::Rows { of_names, of_token } = refuse::Rows::read(returned)?;
    if let Some(refused) = of_names.or(of_token) {
        return Err(for_good(refused, asking.op)?);
    }
    let line = line.ok_or(Unreadable)?;
    let request = asking.request;
    let is_held = is_held(&row, request);
    let has_lost_place = request.has_waited && row.ticket.is_none();
    let is_cluttered = !is_held && (row.has_dead || line.is_cluttered);
    if !(row.reason.is_some() || line.is_queued || is_cluttered || has_lost_place) {
        return Err(Refusal::undecided());
    }
    let lapsed = make_way::Rows::read(returned)?.drop_reservations;
    let stalled_since = (line.called_at.filter(|at| at + GRACE_MS <= row.now))
        .or(lapsed.iter().map(|it| it.expires_at).max());
    let next = match stalled_since {
        _ if has_lost_place => None,
        _ if is_cluttered => Some(Form::Full),
        Some(stalled_since) if line.is_queued && !is_held => Some(Form::RollCall { stalled_since }),
        _ => None,
    };
    Ok(Outcome {
        next,
        ..held(row, Some(line), asking)
    })
}

/// Grants or reservations alone keep the caller out, whoever else waits.
fn is_held(row: &sql::Obstacles, request: &Acquire) -> bool {
    row.reason.is_some() && (!request.any || row.open == 0)
}

/// A plain attempt or a poll gives only the refusals that need no more statements.
fn briefly(row: sql::Obstacles, line: Option<Line>, asking: &Asking) -> Result<Outcome, Refusal> {
    let request = asking.request;
    let is_poll = matches!(asking.op.form, Form::Poll { .. });
    let keeps_place = match row.ticket {
        Some(_) => request.has_waited || request.wait_ms > 0,
        None => !request.has_waited && !row.has_place,
    };
    let is_plain = keeps_place && row.used_for.is_none() && !row.is_unusual;
    let must_join = request.wait_ms > 0 && row.ticket.is_none() && !is_poll;
    match row.completed.as_deref() {
        Some(lease) if is_plain && !request.any && row.ticket.is_none() => {
            Err(Refusal::of_grant(Code::LeaseCompleted, lease))
        }
        None if is_plain && !must_join && is_held(&row, request) => Ok(held(row, line, asking)),
        _ => Ok(Outcome::needs(Form::Full)),
    }
}

/// A refusal that waiting on would not change.
fn for_good(refused: Refused, op: &Op) -> Result<Refusal, Unreadable> {
    let lease = refused.lease.unwrap_or_default();
    Ok(match refused.code {
        Code::SecretReused => secret_reused(),
        Code::AllCompleted => {
            let detail = "Every one of these leases is completed. There is no work left: stop.";
            Refusal::new(Code::AllCompleted, detail)
        }
        code @ (Code::Moved | Code::Restoring) if op.caller.scope().covers(&lease) => {
            close::refusal(code == Code::Restoring, &lease)
        }
        Code::Forbidden | Code::Moved | Code::Restoring => Refusal::new(
            Code::Forbidden,
            "This task needs another lease, which is outside this key's scope.",
        ),
        Code::NotReady => {
            let detail = refused.detail.ok_or(Unreadable)?;
            not_ready(
                lease,
                serde_json::from_str(&detail).map_err(|_| Unreadable)?,
            )
        }
        code => Refusal::of_grant(code, &lease),
    })
}

#[derive(Deserialize)]
struct Unready {
    status: String,
    needs_reopening: u8,
}

fn not_ready(lease: String, task: Unready) -> Refusal {
    let advice = match &*task.status {
        "failed" | "cancelled" => "Only an admin can retry it.",
        _ if task.needs_reopening == 1 => {
            "A lease in its `with` is completed, and must first be reopened."
        }
        "blocked" => "It will be ready when the tasks that it comes after are completed.",
        "delayed" => "It will be ready when its delay has passed.",
        _ => {
            "Its queue is paused or at a limit, or it needs a task that cannot start. Its `waiting_for` says which."
        }
    };
    let detail = format!("The task {} is {}. {advice}", quote(&lease), task.status);
    Refusal::new(Code::NotReady, detail).with(|facts| {
        facts.lease = Some(lease);
        facts.task_status = Some(task.status);
    })
}

fn held(row: sql::Obstacles, line: Option<Line>, asking: &Asking) -> Outcome {
    let Asking { op, request, .. } = asking;
    let has_lost_place = request.has_waited && row.ticket.is_none();
    let is_queued = has_lost_place || line.as_ref().is_some_and(|line| line.is_queued);
    let is_cluttered = row.reason.is_none() && !is_queued;
    let needs_attempts = row.is_unusual || !is_held(&row, request);
    let reason = (row.reason).unwrap_or(if is_queued {
        Reason::Queued
    } else {
        Reason::Held
    });
    let clears_at = match (row.clears_at, line.as_ref().and_then(|line| line.clears_at)) {
        (Some(held), Some(queued)) if request.any && row.open > 0 => Some(held.min(queued)),
        (held, queued) => held.or(queued),
    };
    let clears_in_ms = clears_at.map(|at| at.saturating_sub(row.now));
    let conflicts = conflicts(row.conflicts, row.now, op);
    let is_standby = reason == Reason::Held
        && !request.takeover
        && (conflicts.first())
            .is_some_and(|it| request.names() == [&*it.lease] && it.mode == Mode::of(false));
    let position = (row.ticket).and(line.as_ref().map(|line| line.position));
    let waiting = (line.into_iter().flat_map(|line| line.waiting))
        .filter(|place| op.caller.scope().covers(&place.lease))
        .map(|place| Waiting {
            lease: place.lease,
            holder: place.holder,
            since: place.since,
        });
    let detail = match is_cluttered {
        true => {
            "Grants that have run out are still being cleared from these names. Call again.".into()
        }
        false => detail(request, reason, conflicts.first(), position),
    };
    let refusal = Refusal::new(Code::Held, detail).with(|facts| {
        facts.reason = Some(reason);
        facts.conflicts = Some(conflicts);
        facts.waiting = (reason == Reason::Queued).then(|| waiting.collect());
        facts.position = position;
        facts.more = is_cluttered.then_some(true);
        // A waiter that stayed away until the deadline would lose its place.
        facts.retry_after = Some(match row.ticket {
            Some(_) => 1,
            None => clears_in_ms.unwrap_or(0).div_ceil(1000).clamp(1, 60),
        });
    });
    let line = (row.first_ticket.zip(row.roll_called_at))
        .filter(|(first, _)| reason == Reason::Held && Some(*first) < row.ticket);
    let pause = Pause {
        since: row.now,
        ticket: row.ticket,
        is_far_back: row.is_far_back,
        can_glance: is_standby && !row.is_far_back,
        needs_attempts,
        clears_in_ms,
        line: line.map(|(first_ticket, roll_called_at)| LineState {
            first_ticket,
            roll_called_at,
        }),
    };
    Outcome {
        reply: Err(refusal),
        pause: (!has_lost_place).then_some(pause),
        next: None,
    }
}

pub fn conflicts(rows: Vec<types::Conflict>, now: u64, op: &Op) -> Vec<Conflict> {
    let in_scope = rows
        .into_iter()
        .filter(|row| op.caller.scope().covers(&row.lease));
    let conflict = |row: types::Conflict| Conflict {
        lease: row.lease,
        holder: row.holder,
        expires_at: row.expires_at,
        remaining_ms: row.expires_at.saturating_sub(now),
        meta: raw(row.meta),
        mode: Mode::of(row.shared),
    };
    in_scope.map(conflict).collect()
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
        && !request.takeover
        && first.is_some_and(|first| {
            first.holder == *request.holder && request.names().contains(&&*first.lease)
        });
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
