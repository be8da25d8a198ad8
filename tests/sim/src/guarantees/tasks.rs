//! What is promised of each task.

use std::collections::BTreeSet;

use super::ledger::Account;
use super::observed::Start;
use super::{Guarantees, Observed, Verdict, require};
use crate::call::{Action, Ask, NewTask, Then, intern};

/// Fails for the first task that starts and is not `allowed` to.
fn each_start(
    known: &Guarantees,
    step: &Observed,
    allowed: impl Fn(&Start, &Account) -> bool,
) -> Verdict {
    step.starts().try_for_each(|start| {
        let task = known.ledger.tasks.get(start.name);
        require(task.is_none_or(|task| allowed(&start, task)), || {
            format!("{} was started", start.name)
        })
    })
}

pub fn completed_once(known: &Guarantees, step: &Observed) -> Verdict {
    let is_open = |name| !known.ledger.completed.contains(name);
    each_start(known, step, |start, _| is_open(start.name))?;
    (step.completions().into_iter())
        .try_for_each(|name| require(is_open(name), || format!("{name} was completed again")))
}

pub fn result_with_completion(_: &Guarantees, step: &Observed) -> Verdict {
    let writes = step.asks().flat_map(Ask::writes);
    for write in writes.filter(|write| write.then == Some(Then::Complete)) {
        let is_stored = step.written().any(|((name, key), _, row)| {
            (name, row.token, row.seq) == (write.lease, write.token.value, write.seq)
                && write.changes.contains(&(key, row.value))
        });
        let is_completed =
            (step.after.tasks.get(write.lease)).is_none_or(|task| task.status == "completed");
        let is_told = step.effects().any(|(ask, _)| ask.writes().contains(write));
        require(!is_told || (is_stored && is_completed), || {
            format!(
                "the result of {} is stored: {is_stored}, and it is completed: {is_completed}",
                write.lease
            )
        })?;
    }
    Ok(())
}

/// Every task is still there, and has a status that is true and that it can leave.
pub fn none_is_lost(known: &Guarantees, step: &Observed) -> Verdict {
    let completions = step.completions();
    for (&name, account) in &known.ledger.tasks {
        let Some(task) = step.after.tasks.get(name) else {
            require(step.changes(Action::Purge), || format!("{name} is gone"))?;
            continue;
        };
        let is_new = (step.before.tasks.get(name)).is_none_or(|old| old.status != task.status);
        let is_final_fail = |ask: &Ask| matches!(ask, Ask::Fail(fail) if fail.is_final && fail.grant.leases == [name]);
        let is_reopened = step
            .effects()
            .any(|(ask, _)| matches!(ask, Ask::Reopen { lease, .. } if *lease == name));
        let is_completed =
            completions.contains(&name) || (known.ledger.completed.contains(name) && !is_reopened);
        let is_true = match task.status {
            status if is_completed => status == "completed",
            "blocked" => !task.waits_for.is_empty(),
            "running" => (task.token).is_some_and(|token| step.after.grant(name, token).is_some()),
            "failed" => {
                !is_new
                    || task.attempt >= account.spec.max_attempts
                    || step.asks().any(is_final_fail)
            }
            "cancelled" => !is_new || step.changes(Action::Cancel),
            status => status != "completed",
        };
        require(is_true, || format!("{name} is stranded as {task:?}"))?;
    }
    Ok(())
}

pub fn prerequisites_first(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |_, task| task.waits_for.is_empty())
}

/// Its last holder, and one that it is reserved for, may cut a delay short.
pub fn delays_are_kept(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |start, task| {
        let reserved = (step.before.exclusive(start.name)).and_then(|row| row.reserved);
        task.not_before.is_none()
            || start.by.if_token.is_some()
            || reserved.is_some_and(|(holder, _)| holder == start.by.holder)
    })
}

pub fn attempts_are_counted(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |start, task| {
        (step.after.tasks.get(start.name)).is_some_and(|row| row.attempt == task.used + 1)
    })
}

pub fn attempts_are_limited(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |_, task| task.used < task.spec.max_attempts)
}

pub fn no_stale_follow_up(known: &Guarantees, step: &Observed) -> Verdict {
    let applied = step
        .successes()
        .filter(|(_, answer)| answer["replayed"] != true);
    let added: Vec<_> = applied
        .filter_map(|(ask, _)| ask.enqueues())
        .flat_map(|it| &it.tasks)
        .collect();
    step.after.tasks.keys().try_for_each(|name| {
        let is_known =
            known.ledger.tasks.contains_key(name) || added.iter().any(|task| task.lease == *name);
        require(is_known, || {
            format!("{name} was added by a request that did not apply")
        })
    })
}

pub fn no_stale_suspension(known: &Guarantees, step: &Observed) -> Verdict {
    let Some(Ask::Suspend(ask)) = step.asks().next() else {
        return Ok(());
    };
    let (name, token) = (ask.grant.leases[0], ask.grant.token.value);
    let is_holder = step.was_live(name, token) && known.is_secret_of(token, ask.grant.secret);
    let has_suspended = step.events.iter().any(|event| event.kind == "suspended");
    require(is_holder || !has_suspended, || {
        format!("{name} was suspended under a grant that was lost")
    })
}

pub fn none_is_woken_early(known: &Guarantees, step: &Observed) -> Verdict {
    each_start(known, step, |_, task| task.suspension.is_none())
}

pub fn no_silent_difference(known: &Guarantees, step: &Observed) -> Verdict {
    let work = |task: &NewTask| {
        (
            task.payload,
            BTreeSet::from_iter(task.after.clone()),
            task.with.clone(),
        )
    };
    let applied = step
        .successes()
        .filter(|(_, answer)| answer["replayed"] != true);
    let strict = applied.filter_map(|(ask, _)| ask.enqueues().filter(|it| !it.keeps_existing));
    strict.flat_map(|it| &it.tasks).try_for_each(|new| {
        let old = known.ledger.tasks.get(new.lease);
        require(old.is_none_or(|old| work(&old.spec) == work(new)), || {
            format!("{} was taken for a resend", new.lease)
        })
    })
}

pub fn no_earlier_result(known: &Guarantees, step: &Observed) -> Verdict {
    let Some((
        Ask::Tasks {
            queue,
            key: Some(key),
            ..
        },
        answer,
    )) = step.successes().next()
    else {
        return Ok(());
    };
    let listed = answer["tasks"].as_array().into_iter().flatten();
    listed
        .filter(|task| !task["value"].is_null())
        .try_for_each(|task| {
            let name = intern(&format!(
                "{queue}{}",
                task["id"].as_str().unwrap_or_default()
            ));
            let (row, task) = (
                step.after.state.get(&(name, key)),
                known.ledger.tasks.get(name),
            );
            require(
                row.zip(task)
                    .is_some_and(|(row, task)| row.token > task.earlier_token),
                || format!("{name} shows one"),
            )
        })
}
