//! Claims from a queue, by one worker or by several together.

use super::queues;
use crate::protocol::answer::Counts;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Request;
use crate::store::backup::close;
use crate::store::generated::outlook::{self, Outlook};
use crate::store::generated::{claim as sql, lanes, put_back};
use crate::store::leases::asking::Asking;
use crate::store::leases::{acquire, grant, obstacles};
use crate::store::op::{Form, Op, Outcome, Pause};
use crate::store::ranges::{Ranges, path};
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain, only_if};

/// How many lanes of held-back tasks one step looks at.
const LANES: u64 = 128;
/// No holder has this name. The empty text would not do, since `task_needs` gives that for several holders.
const NOBODY: &str = " ";

fn askings<'a>(ops: &[&'a Op]) -> Vec<Asking<'a>> {
    let asking = |op: &&'a Op| match &op.request {
        Request::Acquire(request) => Some(Asking::new(op, request)),
        _ => None,
    };
    ops.iter().filter_map(asking).collect()
}

/// For `:above`.
fn directories(queue: &str) -> Vec<&str> {
    path(queue).chain([""]).collect()
}

pub fn plan(nonce: u64, queue: &str, ops: &[&Op]) -> Vec<Statement> {
    let all = askings(ops);
    let Some(first @ Asking { op, request, .. }) = all.first() else {
        return Vec::new();
    };
    if op.form.is_look() {
        return look(nonce, queue, first, false);
    }
    let (is_full, is_alone) = (op.form == Form::Full, all.len() == 1);
    let limit = match request.from_queue.and_then(|from| from.limit) {
        Some(limit) => limit.min(limits::TASKS_PER_CLAIM / op.batch_size).max(1),
        None => all.len() as u64,
    };
    let choose = sql::Params {
        nonce,
        key_id: first.key_id(),
        scope: first.scope(),
        secret_hashes: all.iter().filter_map(Asking::secret_hash).collect(),
        holder: if is_full { &request.holder } else { NOBODY },
        queue: Some(queue),
        above: directories(queue),
        limit,
        is_full,
    };
    chain([
        // Workers that claim together share the cost, and would otherwise each need a second trip.
        only_if(!is_full && (op.form != Form::Plain || !is_alone), || {
            queues::catch_up(nonce, op, &Ranges::exactly([queue]), 1)
        }),
        only_if(is_full, || sort_lanes(nonce, queue, first, limit)),
        choose.plan(),
        grant::plan(nonce, first, &all),
        steps::follow(nonce),
        steps::count(nonce),
        grant::plan_tasks(&all),
        only_if(is_full, || {
            chain([
                steps::call_next(nonce, None),
                steps::ring(nonce),
                grant::plan_replay(nonce, first),
            ])
        }),
        only_if(is_alone, || look(nonce, queue, first, request.wait_ms > 0)),
    ])
}

/// Catches up, sets aside the tasks whose leases are taken, and brings back those whose leases have been freed.
fn sort_lanes(nonce: u64, queue: &str, asking: &Asking, limit: u64) -> Vec<Statement> {
    let step = queues::step(asking.op);
    let set_aside = lanes::Params {
        key_id: asking.key_id(),
        scope: asking.scope(),
        holder: &asking.request.holder,
        queue: Some(queue),
        limit,
        step,
        max_lanes: LANES,
    };
    let put_back = put_back::Params {
        key_id: asking.key_id(),
        scope: asking.scope(),
        holder: &asking.request.holder,
        queue: Some(queue),
        limit,
        step,
    };
    chain([
        queues::catch_up_for(nonce, asking),
        set_aside.plan(),
        acquire::make_way(nonce, asking),
        steps::end_grants(nonce),
        put_back.plan(),
    ])
}

fn look(nonce: u64, queue: &str, asking: &Asking, idles: bool) -> Vec<Statement> {
    outlook::Params {
        nonce,
        key_id: asking.key_id(),
        secret_hash: asking.secret_hash(),
        holder: &asking.request.holder,
        queue: Some(queue),
        above: directories(queue),
        idles,
        stay_ms: asking.stay_ms(),
        max_scan: asking.max_conflicts(),
    }
    .plan()
}

pub fn outcomes(returned: &Returned, queue: &str, ops: &[&Op]) -> Result<Vec<Outcome>, Unreadable> {
    let all = askings(ops);
    let mut served = grant::made(returned, &all)?.into_iter();
    let each = all.iter().map(|asking| match served.next() {
        Some(reply) => reply.into(),
        None if all.len() > 1 => Outcome::needs(Form::CaughtUp),
        None => unserved(returned, queue, asking).unwrap_or_else(|refusal| Err(refusal).into()),
    });
    Ok(each.collect())
}

fn unserved(returned: &Returned, queue: &str, asking: &Asking) -> Result<Outcome, Refusal> {
    let row = outlook::Rows::read(returned)?.look.ok_or(Unreadable)?;
    let form = asking.op.form;
    require_key(row.known)?;
    match &row.used_for {
        Some(digest) if *digest != asking.digest => return Err(grant::secret_reused()),
        Some(_) if form != Form::Full => return Ok(Outcome::needs(Form::Full)),
        Some(_) => return Ok(grant::replayed(returned, asking)?.ok_or(Unreadable)?.into()),
        None => {}
    }
    if let Some(code) = row.closed {
        return Err(close::refusal(code == Code::Restoring, queue));
    }
    if row.is_withdrawn {
        return Err(grant::secret_reused());
    }
    let is_behind = row.due_at.is_some_and(|at| at <= row.now);
    let has_room = !(row.is_paused || row.is_full || row.next_start_at.is_some());
    let may_have_task = has_room && row.reason.is_none() && (row.ready > 0 || row.has_reservations);
    let has_more_to_sort = row.has_unsorted
        || (lanes::Rows::read(returned)?.find_heads).is_some_and(|heads| heads.is_behind)
        || !put_back::Rows::read(returned)?.tasks.is_empty()
        || row.has_more_lanes
        || row.has_dead;
    let more = is_behind || (may_have_task && has_more_to_sort);
    Ok(match form {
        Form::Plain | Form::Poll { .. } if is_behind => Outcome::needs(Form::CaughtUp),
        Form::Poll { .. } if may_have_task => Outcome::needs(Form::Plain),
        Form::Plain | Form::CaughtUp if is_behind || may_have_task => Outcome::needs(Form::Full),
        _ => no_task(row, asking, more, may_have_task),
    })
}

fn no_task(row: Outlook, asking: &Asking, more: bool, needs_attempts: bool) -> Outcome {
    let counts = Counts {
        blocked: row.blocked,
        delayed: row.delayed,
        ready: row.ready,
        running: row.running,
        completed: row.completed,
        failed: row.failed,
        cancelled: row.cancelled,
    };
    let drained = !more && counts.ready + counts.delayed + counts.running == 0;
    let detail = match (drained, row.reason) {
        (true, _) => "The queue is drained: no task is ready, delayed or running.",
        _ if row.is_paused => "An admin has paused the queue. Send `wait_ms` to wait for a task.",
        (false, None) if counts.ready > 0 && (row.is_full || row.next_start_at.is_some()) => {
            "The queue is at its limit of running tasks or of starts. Send `wait_ms` to wait for a task."
        }
        (false, Some(_)) => {
            "The queue is paused, because its directory is held or waited for. Send `wait_ms` to wait for a task."
        }
        (false, None) if counts.ready > 0 => {
            "The ready tasks need leases that are taken or completed. Send `wait_ms` to wait for a task."
        }
        (false, None) => {
            "No task is ready, but some are delayed or running. Send `wait_ms` to wait for one."
        }
    };
    let clears_at = row
        .due_at
        .into_iter()
        .chain(row.clears_at)
        .chain(row.next_start_at)
        .chain(more.then_some(0));
    let is_over = drained && (asking.request.from_queue).is_some_and(|from| from.until_drained);
    let pause = (!is_over).then(|| Pause {
        clears_in_ms: clears_at.min().map(|at| at.saturating_sub(row.now)),
        needs_attempts,
        can_glance: row.ready == 0 && !row.has_reservations,
        ..Pause::since(row.now)
    });
    let refusal = Refusal::new(Code::NoTask, detail).with(|facts| {
        facts.counts = Some(counts);
        facts.drained = Some(drained);
        facts.more = more.then_some(true);
        facts.reason = row.reason;
        facts.conflicts =
            (row.reason).map(|_| obstacles::conflicts(row.conflicts, row.now, asking.op));
        facts.retry_after = Some(1);
    });
    Outcome {
        reply: Err(refusal),
        pause,
        next: more.then_some(Form::Full),
    }
}
