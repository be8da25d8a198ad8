//! Why an acquire or a claim got nothing, and what its wait should do next.

use super::acquire::{Derived, secret_reused};
use super::close;
use super::generated::obstacles as sql;
use super::generated::shared::Queue;
use super::op::{LineState, Op, Outcome, Pause, Tidy};
use super::queues;
use super::rows::{Returned, Unreadable, raw, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Mode, Waiting};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Conflict, Reason, Refusal, quote};
use crate::protocol::request::{Acquire, Poll};

/// How long the first in line may take to come before the roll is called.
const GRACE_MS: u64 = 500;

/// With `poll`, these statements are all of the operation.
pub fn plan(op: &Op, request: &Acquire, derived: &Derived, poll: Option<&Poll>) -> Vec<Statement> {
    let linger_ms = poll.and_then(|poll| poll.linger_ms);
    let may_be_answered = poll.is_none() || linger_ms.is_some();
    sql::Params {
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        scope: op.caller.scope().within(""),
        names: request.names(),
        queue: request.queue().map(|queue| &**queue),
        callers: vec![derived.caller(request)],
        together: false,
        is_brief: derived.is_brief,
        from_queue: request.from_queue.is_some(),
        any: derived.any,
        shared: request.shared,
        limit: 1,
        list: &derived.list,
        request: &derived.request,
        holder: &request.holder,
        secret_hash: Some(request.secret.hash()),
        if_token: request.if_token,
        takeover: request.takeover,
        has_tasks: derived.has_tasks,
        has_waited: request.has_waited,
        polls: poll.is_some() && request.has_waited,
        is_last: linger_ms.is_some(),
        linger_ms: linger_ms.unwrap_or(0),
        stay_ms: derived.stay_ms,
        max_scan: derived.max_scan,
        max_lists: derived.max_lists,
        max_conflicts: if may_be_answered {
            (limits::CONFLICTS / op.batch_size).max(8)
        } else {
            0
        },
        max_position: if may_be_answered {
            limits::POSITIONS
        } else {
            0
        },
    }
    .plan()
}

/// Whether a brief attempt met a case that it does not cover.
pub fn needs_full_form(returned: &Returned) -> Result<bool, Unreadable> {
    Ok(sql::Rows::read(returned)?
        .refusal
        .is_some_and(|row| row.needs_full_form))
}

pub fn after_attempt(returned: &Returned, op: &Op, request: &Acquire) -> Result<Outcome, Refusal> {
    let sql::Rows {
        refusal,
        counts,
        outlook,
    } = sql::Rows::read(returned)?;
    let row = refusal.ok_or(Unreadable)?;
    require_key(row.known)?;
    let is_in_scope = (row.final_lease.as_ref()).is_some_and(|name| op.caller.scope().covers(name));
    match (row.final_code, outlook) {
        (Some(Code::SecretReused), _) => Err(secret_reused()),
        (Some(Code::AllCompleted), _) => {
            let detail = "Every one of these leases is completed. There is no work left: stop.";
            Err(Refusal::new(Code::AllCompleted, detail))
        }
        (Some(code @ (Code::Moved | Code::Restoring)), _) if is_in_scope => Err(close::refusal(
            code == Code::Restoring,
            &row.final_lease.ok_or(Unreadable)?,
        )),
        (Some(Code::NotReady), _) => Ok(not_ready(&row)),
        (Some(Code::Forbidden | Code::Moved | Code::Restoring), _) => Err(Refusal::new(
            Code::Forbidden,
            "This task needs another lease, which is outside this key's scope.",
        )),
        (Some(Code::Held), _) => Ok(held(row, op, request)),
        (Some(code), _) => Err(Refusal::of_grant(code, &row.final_lease.ok_or(Unreadable)?)),
        (None, _) if row.is_free => Err(Refusal::undecided()),
        (None, Some(outlook)) => Ok(no_task(row, counts, &outlook, op, request)),
        (None, None) if row.reason.is_none() && row.task_status.is_some() => Ok(not_ready(&row)),
        (None, None) => Ok(held(row, op, request)),
    }
}

/// Only an attempt can be granted or give up a place, so a poll leaves all such cases to one.
pub fn after_poll(returned: &Returned, op: &Op, request: &Acquire) -> Result<Outcome, Refusal> {
    let sql::Rows {
        refusal,
        counts,
        outlook,
    } = sql::Rows::read(returned)?;
    let is_blocked = |row: &sql::Refusal| row.known && row.final_code.is_none() && !row.is_free;
    Ok(match (refusal.filter(is_blocked), outlook) {
        (Some(row), Some(outlook)) if !is_unsettled(&outlook, row.now) => {
            no_task(row, counts, &outlook, op, request)
        }
        (Some(row), None) if row.reason.is_some() => held(row, op, request),
        _ => Ok(Answer::TryAgain).into(),
    })
}

fn is_unsettled(outlook: &sql::Outlook, now: u64) -> bool {
    outlook.unblocks || outlook.due_at.is_some_and(|at| at <= now)
}

fn no_task(
    row: sql::Refusal,
    queue: Option<Queue>,
    outlook: &sql::Outlook,
    op: &Op,
    request: &Acquire,
) -> Outcome {
    let counts = queue.as_ref().map(queues::counts).unwrap_or_default();
    let more = is_unsettled(outlook, row.now);
    let drained = !more && counts.ready + counts.delayed + counts.running == 0;
    let detail = match (drained, row.reason) {
        (true, _) => "The queue is drained: no task is ready, delayed or running.",
        (false, Some(_)) => {
            "The queue is paused, because its directory is held or waited for. Send `wait_ms` to wait for a task."
        }
        (false, None) if counts.ready > 0 => {
            "The next ready tasks need leases that are taken or completed. Send `wait_ms` to wait for a task."
        }
        (false, None) => {
            "No task is ready, but some are delayed or running. Send `wait_ms` to wait for one."
        }
    };
    let clears_at = if more {
        Some(row.now)
    } else {
        outlook.due_at.into_iter().chain(row.clears_at).min()
    };
    let clears_in_ms = clears_at.map(|at| at.saturating_sub(row.now));
    let is_over = drained && request.from_queue.is_some_and(|from| from.until_drained);
    let pause = (!is_over).then(|| Pause {
        clears_in_ms,
        ..Pause::since(row.now)
    });
    let refusal = Refusal::new(Code::NoTask, detail).with(|facts| {
        facts.counts = Some(counts);
        facts.drained = Some(drained);
        facts.more = more.then_some(true);
        facts.reason = row.reason;
        facts.conflicts = row.reason.map(|_| conflicts(row.conflicts, row.now, op));
        facts.retry_after = Some(1);
    });
    Outcome {
        reply: Err(refusal),
        pause,
        tidy: None,
    }
}

fn not_ready(row: &sql::Refusal) -> Outcome {
    let status = row.task_status.as_deref().unwrap_or("delayed");
    let task = row
        .final_lease
        .as_deref()
        .map_or("A task here".into(), |lease| {
            format!("The task {}", quote(lease))
        });
    let advice = match status {
        "failed" | "cancelled" => "Only an admin can retry it.",
        _ if row.needs_reopening => {
            "A lease in its `with` is completed, and must first be reopened."
        }
        "blocked" => "It will be ready when the tasks that it comes after are completed.",
        _ => "It will be ready when its delay has passed.",
    };
    let refusal =
        Refusal::new(Code::NotReady, format!("{task} is {status}. {advice}")).with(|facts| {
            facts.lease.clone_from(&row.final_lease);
            facts.task_status = Some(status.into());
        });
    Outcome {
        reply: Err(refusal),
        pause: None,
        tidy: row.unsettled.then_some(Tidy {
            stalled_since: None,
        }),
    }
}

fn held(row: sql::Refusal, op: &Op, request: &Acquire) -> Outcome {
    let has_lost_place = row.final_code.is_some();
    // Nothing live was found, and yet the way is not free: there is too much to look through.
    let is_cluttered = row.reason.is_none() && !has_lost_place;
    let reason = row.reason.unwrap_or(if has_lost_place {
        Reason::Queued
    } else {
        Reason::Held
    });
    let stalled_since = row
        .stalled_since
        .filter(|since| since + GRACE_MS <= row.now);
    let clears_in_ms = row.clears_at.map(|at| at.saturating_sub(row.now));
    let conflicts = conflicts(row.conflicts, row.now, op);
    let in_scope = row
        .waiting
        .into_iter()
        .filter(|place| op.caller.scope().covers(&place.lease));
    let waiting = in_scope.map(|place| Waiting {
        lease: place.lease,
        holder: place.holder,
        since: place.since,
    });
    let position = row.ticket.map(|_| row.position);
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
        facts.retry_after = Some(match position {
            Some(_) => 1,
            None => clears_in_ms.unwrap_or(0).div_ceil(1000).clamp(1, 60),
        });
    });
    let line = row
        .first_ticket
        .zip(row.roll_called_at)
        .filter(|_| reason == Reason::Held);
    let pause = Pause {
        since: row.now,
        ticket: row.ticket,
        position: row.position,
        clears_in_ms,
        line: line.map(|(first_ticket, roll_called_at)| LineState {
            first_ticket,
            roll_called_at,
        }),
    };
    let needs_tidying =
        !has_lost_place && (is_cluttered || row.unsettled || stalled_since.is_some());
    Outcome {
        reply: Err(refusal),
        pause: (!has_lost_place).then_some(pause),
        tidy: needs_tidying.then_some(Tidy { stalled_since }),
    }
}

fn conflicts(rows: Vec<sql::Conflict>, now: u64, op: &Op) -> Vec<Conflict> {
    let in_scope = rows
        .into_iter()
        .filter(|row| op.caller.scope().covers(&row.lease));
    let conflict = |row: sql::Conflict| Conflict {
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
