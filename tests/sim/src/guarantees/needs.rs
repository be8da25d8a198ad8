//! What is promised of a task and the leases that it needs.

use super::{Guarantees, Observed, Verdict, require};
use crate::call::{Action, Ask, Name, Then, intern, overlap};
use crate::tables::{LeaseRow, Tables};

/// Each lease that a running task needs, with that task and its grant.
fn each_need<'a>(
    known: &'a Guarantees,
    tables: &'a Tables,
) -> impl Iterator<Item = (Name, Name, &'a LeaseRow)> {
    let running = known.ledger.tasks.iter().filter_map(|(&name, account)| {
        let task = tables
            .tasks
            .get(name)
            .filter(|task| task.status == "running")?;
        let grant = tables
            .grant(name, task.token?)
            .filter(|row| row.ended.is_none())?;
        Some(
            account
                .spec
                .with
                .iter()
                .map(move |&need| (need, name, grant)),
        )
    });
    running.flatten()
}

pub fn are_held(known: &Guarantees, step: &Observed) -> Verdict {
    each_need(known, step.after).try_for_each(|(need, task, grant)| {
        require(step.after.is_unended(need, grant.token), || {
            format!("{task} runs without {need}")
        })
    })
}

pub fn share_a_deadline(known: &Guarantees, step: &Observed) -> Verdict {
    each_need(known, step.after).try_for_each(|(need, task, grant)| {
        let own = step.after.grant(need, grant.token);
        require(
            own.is_none_or(|own| own.expires_at == grant.expires_at),
            || format!("{task} and {need} have two"),
        )
    })
}

pub fn end_with_their_task(known: &Guarantees, step: &Observed) -> Verdict {
    each_need(known, step.before).try_for_each(|(need, task, grant)| {
        let is_held = |name| step.after.is_unended(name, grant.token);
        require(is_held(task) || !is_held(need), || {
            format!("{need} has outlasted {task}")
        })
    })
}

/// Nobody else has had any of the names since the token, so what was read under them still holds.
pub fn resume_together(known: &Guarantees, step: &Observed) -> Verdict {
    let Some(token) = step.issued().find_map(|(acquire, _)| acquire.if_token) else {
        return Ok(());
    };
    let mut granted = step.events.iter().filter(|event| event.kind == "acquired");
    granted.try_for_each(|event| {
        let mut since = known.ledger.granted.iter();
        let later =
            since.find(|(name, latest)| **latest > token.value && overlap(name, event.lease));
        require(later.is_none(), || {
            format!("{} was resumed after the grant {later:?}", event.lease)
        })
    })
}

/// The ways in which the stage has ended or replaced the grant of a task that needs leases, or of one of those.
pub fn ways_to_end(step: &Observed) -> Vec<Name> {
    let mut ways = Vec::new();
    let mut note = |way: &str, name: Name| {
        if let Some(task) = step.before.exclusive(name).and_then(|row| row.tied_to) {
            ways.push(intern(&format!(
                "{way} of a {}",
                if task == name { "task" } else { "need" }
            )));
        }
    };
    for (ask, _) in step.effects() {
        let way = match ask {
            Ask::Acquire(acquire) if acquire.if_token.is_some() => "if_token",
            Ask::Acquire(acquire) if acquire.takeover => "takeover",
            Ask::Release {
                reserve: Some(_), ..
            }
            | Ask::Revoke {
                reserve: Some(_), ..
            } => "hand-over",
            Ask::Release { complete: true, .. } => "complete",
            Ask::Write(write) if write.then == Some(Then::Complete) => "complete",
            Ask::Release { .. } | Ask::Revoke { .. } | Ask::Fail(_) | Ask::Suspend(_) => ask.name(),
            _ => continue,
        };
        let name = ask.leases()[0];
        if way == "if_token"
            || step
                .events
                .iter()
                .any(|event| event.lease == name && event.kind != "acquired")
        {
            note(way, name);
        }
    }
    for event in step.events {
        let is_cancelled =
            (step.after.tasks.get(event.lease)).is_some_and(|task| task.status == "cancelled");
        match (event.kind, step.asks().next()) {
            ("expired", _) => note("expiry", event.lease),
            ("revoked", _) if event.is_death => note("recover", event.lease),
            ("revoked", Some(Ask::Close { prefix })) if overlap(prefix, event.lease) => {
                note("close", event.lease)
            }
            ("revoked", _) if step.changes(Action::Cancel) && is_cancelled => {
                note("cancel", event.lease)
            }
            _ => {}
        }
    }
    let starts: Vec<_> = step.starts().collect();
    let tied_to = |name| step.after.exclusive(name).and_then(|row| row.tied_to);
    for (first, second) in starts.iter().zip(starts.iter().skip(1)) {
        if tied_to(first.name).is_some() && tied_to(first.name) == tied_to(second.name) {
            let are_named = [first.name, second.name]
                .iter()
                .all(|name| first.by.leases.contains(name));
            ways.push(if are_named {
                "two tasks with a common need"
            } else {
                "a task that needs a task"
            });
        }
    }
    ways
}
