//! Nobody is turned away for something that has run out, whether or not clean-up has seen to it.

use super::{Guarantees, Observed, Verdict, require};
use crate::call::{Ask, Name, overlap};
use crate::model::scope;
use crate::tables::{Tables, TaskRow};

/// Whether a grant, a reservation or a waiter is in the way of `name`. With `or_was`, one that has run out counts too.
fn is_taken(tables: &Tables, name: Name, now: i64, or_was: bool) -> bool {
    let mut leases = tables
        .leases
        .iter()
        .filter(|(slot, _)| overlap(slot.0, name));
    let mut places = tables.places.iter().filter(|place| now < place.lapses_at);
    leases.any(|(_, row)| {
        let is_reserved = row.reserved.is_some_and(|(_, until)| or_was || now < until);
        is_reserved || tables.is_live(row, now) || (or_was && row.ended.is_none())
    }) || places.any(|place| place.names.iter().any(|other| overlap(other, name)))
}

/// Whether `by` could have the task's lease, and those that it needs, of which none is a task.
pub fn has_free_leases(
    known: &Guarantees,
    tables: &Tables,
    by: Name,
    task: Name,
    now: i64,
    is_strict: bool,
) -> bool {
    let is_free = |&name: &Name| {
        name.starts_with(scope(by))
            && !is_taken(tables, name, now, is_strict)
            && !tables.closed.iter().any(|prefix| overlap(prefix, name))
            && !known.ledger.completed.contains(name)
            && (name == task || !tables.tasks.contains_key(name))
    };
    (known.ledger.tasks.get(task))
        .is_some_and(|it| is_free(&task) && it.spec.with.iter().all(is_free))
}

pub fn no_task_is_passed_over(known: &Guarantees, step: &Observed) -> Verdict {
    let ([call], [Some(answer)], &[now]) = (step.calls, step.answers, step.instants) else {
        return Ok(());
    };
    if answer["code"] != "no_task" || answer["more"] == true {
        return Ok(());
    }
    let (tables, queue) = (step.after, call.ask.leases()[0]);
    let is_over = |task: &TaskRow| {
        let is_met = |name: &Name| {
            known.ledger.completed.contains(name)
                || (task.is_suspended && tables.has_finished(name))
        };
        task.waits_for.iter().all(is_met)
    };
    let is_limited = known.ledger.limits.get(queue).is_some_and(|it| {
        it.paused
            || (it.concurrency > 0 && tables.running(queue) >= it.concurrency)
            || (it.rate.0 > 0 && it.last_start.is_some_and(|at| now < at + it.rate.1))
    });
    for (name, task) in tables.tasks_of(queue) {
        let is_stuck = match task.status {
            "ready" => !is_limited && has_free_leases(known, tables, call.by, name, now, false),
            "delayed" => task.due_at <= now || (!task.waits_for.is_empty() && is_over(task)),
            "blocked" => is_over(task),
            "running" => tables
                .exclusive(name)
                .is_some_and(|row| row.expires_at <= now),
            _ => false,
        };
        require(!is_stuck, || format!("{name} was left as {task:?}"))?;
    }
    Ok(())
}

pub fn nobody_waits_for_nothing(_: &Guarantees, step: &Observed) -> Verdict {
    let (Some((Ask::Acquire(acquire), answer)), &[now]) = (step.answered().next(), step.instants)
    else {
        return Ok(());
    };
    // A task may be held back by what it needs, and a waiter that has lost its place must call again.
    let has_cause = |name: &Name| {
        is_taken(step.before, name, now, false) || step.before.tasks.contains_key(name)
    };
    let is_excused = answer["more"] == true || (acquire.has_waited && answer["reason"] == "queued");
    require(
        answer["code"] != "held" || is_excused || acquire.leases.iter().any(has_cause),
        || format!("nothing live is in the way of {:?}", acquire.leases),
    )
}
