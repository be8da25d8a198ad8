//! What is promised of a queue as a whole: its order, its limits, and an administrator's changes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::ledger::Limits;
use super::observed::Start;
use super::{Guarantees, Observed, Verdict, progress, require};
use crate::call::{Action, Ask, Form, Name, covers, split_task};
use crate::model::STATUSES;

pub fn true_counts(_: &Guarantees, step: &Observed) -> Verdict {
    let mut counts = BTreeMap::<Name, [i64; 7]>::new();
    for (&name, task) in &step.after.tasks {
        let (queue, _) = split_task(name).expect("a task is on a queue");
        let index = STATUSES.iter().position(|&status| status == task.status);
        counts.entry(queue).or_default()[index.ok_or("a task has an unknown status")?] += 1;
    }
    require(counts == step.after.queues, || {
        format!(
            "they are {:?} for tasks that number {counts:?}",
            step.after.queues
        )
    })
}

/// The highest priority goes first, and then the task that has been ready longest, unless one is reserved.
pub fn first_comes_first(known: &Guarantees, step: &Observed) -> Verdict {
    let ([call], &[now]) = (step.calls, step.instants) else {
        return Ok(());
    };
    let rank = |name: Name| {
        let row = step
            .before
            .tasks
            .get(name)
            .filter(|row| row.status == "ready")?;
        Some((
            Reverse(known.ledger.tasks.get(name)?.spec.priority),
            row.due_at,
        ))
    };
    for start in step
        .starts()
        .filter(|it| it.by.form == Form::Queue && it.by.limit.is_none())
    {
        let queue = start.by.leases[0];
        let is_reserved =
            (step.before.exclusive(start.name)).is_some_and(|row| row.reserved.is_some());
        // The others come with it, and may be of its own queue.
        let is_chosen = (step.after.exclusive(start.name))
            .is_some_and(|row| row.tied_to.is_none_or(|task| task == start.name));
        let Some(own) = rank(start.name).filter(|_| !is_reserved && is_chosen) else {
            continue;
        };
        let passed = step.before.tasks_of(queue).find(|&(name, _)| {
            // What has run out may take a step of its own to clear away.
            rank(name).is_some_and(|other| other < own)
                && progress::has_free_leases(known, step.before, call.by, name, now, true)
        });
        require(passed.is_none(), || {
            format!("{} was claimed before {passed:?}", start.name)
        })?;
    }
    Ok(())
}

pub fn stops_for_its_directory(_: &Guarantees, step: &Observed) -> Verdict {
    for start in step.starts().filter(|start| start.by.form == Form::Queue) {
        let mut standing = step
            .before
            .places
            .iter()
            .filter(|place| step.latest() < place.lapses_at);
        let waiter = standing.find(|place| {
            place
                .names
                .iter()
                .any(|name| covers(name, start.by.leases[0]))
        });
        require(waiter.is_none(), || {
            format!("{} was claimed ahead of {waiter:?}", start.name)
        })?;
    }
    Ok(())
}

/// Fails for the first task that starts in a queue which `is_over` its limits. A takeover starts nothing new.
fn each_start(
    known: &Guarantees,
    step: &Observed,
    is_over: impl Fn(Name, &Limits, &Start) -> bool,
) -> Verdict {
    step.starts()
        .filter(|start| !start.is_takeover)
        .try_for_each(|start| {
            let (queue, _) = split_task(start.name).expect("a task is on a queue");
            let limits = known.ledger.limits.get(queue);
            require(
                !limits.is_some_and(|limits| is_over(queue, limits, &start)),
                || format!("{} was started", start.name),
            )
        })
}

pub fn pause_holds(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |_, limits, _| limits.paused)
}

pub fn concurrency_holds(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |queue, limits, _| {
        limits.concurrency > 0 && step.after.running(queue) > limits.concurrency
    })
}

pub fn rate_holds(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |queue, limits, start| {
        let (count, per_ms) = limits.rate;
        let earlier = limits.starts.iter().filter(|&&at| start.at < at + per_ms);
        let together = step
            .starts()
            .filter(|it| !it.is_takeover && covers(queue, it.name));
        count > 0 && earlier.count() + together.count() > count
    })
}

pub fn true_drain(_: &Guarantees, step: &Observed) -> Verdict {
    for (ask, _) in step
        .answered()
        .filter(|(_, answer)| answer["drained"] == true)
    {
        let mut tasks = step.after.tasks_of(ask.leases()[0]);
        let left = tasks.find(|(_, task)| ["ready", "delayed", "running"].contains(&task.status));
        require(left.is_none(), || format!("{left:?} is left"))?;
    }
    Ok(())
}

pub fn cancel_fences(_: &Guarantees, step: &Observed) -> Verdict {
    let mut cancelled = step
        .after
        .tasks
        .iter()
        .filter(|(_, task)| task.status == "cancelled");
    cancelled.try_for_each(|(name, task)| {
        require(
            !task
                .token
                .is_some_and(|token| step.after.is_unended(name, token)),
            || format!("{name} is still held"),
        )
    })
}

pub fn cancel_is_whole(_: &Guarantees, step: &Observed) -> Verdict {
    let (Some((Ask::Change(change), answer)), &[now]) = (step.successes().next(), step.instants)
    else {
        return Ok(());
    };
    let left = step.after.tasks_of(change.queue).find(|(name, task)| {
        let is_due = task.status == "delayed" && task.due_at <= now;
        let status = if is_due { "ready" } else { task.status };
        !task.is_finished()
            && change.status.is_none_or(|it| it == status)
            && change.names(
                name,
                task.token.or(step.after.exclusive(name).map(|it| it.token)),
            )
    });
    require(
        change.action != Action::Cancel || answer["more"] == true || left.is_none(),
        || format!("{left:?} is left"),
    )
}

/// It passes over a task that is unfinished, that an unfinished one may read, or that overlaps a live grant.
pub fn purge_spares(known: &Guarantees, step: &Observed) -> Verdict {
    for name in step.purged() {
        let old = &step.before.tasks[name];
        // The purge may itself have found the last attempt expired.
        require(old.is_finished() || old.status == "running", || {
            format!("{name} was {}", old.status)
        })?;
        let reader = known.ledger.tasks.iter().find(|(other, account)| {
            account.inputs.contains(name)
                && step
                    .after
                    .tasks
                    .get(*other)
                    .is_some_and(|it| !it.is_finished())
        });
        require(reader.is_none(), || {
            format!("{name} was an input of {:?}", reader.map(|it| it.0))
        })?;
        require(!step.before.is_held(name, step.latest()), || {
            format!("{name} overlapped a live grant")
        })?;
    }
    Ok(())
}

pub fn purge_is_whole(_: &Guarantees, step: &Observed) -> Verdict {
    step.purged().try_for_each(|name| {
        require(step.after.state.keys().all(|key| key.0 != name), || {
            format!("{name} has left a value")
        })
    })
}
