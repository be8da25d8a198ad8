//! The guarantees that one transaction's rows settle by themselves.

use super::{Observed, Verdict, require};
use crate::call::{Action, Ask, Fail, Then, overlap};

/// An exclusive grant overlaps no other, and nobody loses a live grant without cause.
pub fn one_holder(step: &Observed) -> Verdict {
    // Unended, not just live: the clock may yet step back before their deadlines.
    let unended: Vec<_> = (step.after.leases.iter())
        .filter(|(_, lease)| lease.ended.is_none())
        .collect();
    for &(&(name, _), lease) in unended.iter().filter(|(slot, _)| slot.1.is_none()) {
        let rival = (unended.iter())
            .find(|(other, rival)| rival.token != lease.token && overlap(name, other.0));
        require(rival.is_none(), || {
            format!("{name} is held at the same time as {rival:?}")
        })?;
    }
    for (slot, old) in &step.before.leases {
        let is_kept = || {
            let new = step.after.leases.get(slot);
            new.is_some_and(|new| {
                new.token == old.token && new.ended.is_none_or(|how| how == "expired")
            })
        };
        require(
            !step.before.is_live(old, step.latest())
                || is_kept()
                || step.asks().any(|ask| may_end(ask, old.token)),
            || format!("{} was taken from its live holder", slot.0),
        )?;
    }
    Ok(())
}

fn may_end(ask: &Ask, token: i64) -> bool {
    match ask {
        Ask::Release { grant, .. } | Ask::Fail(Fail { grant, .. }) => grant.token.value == token,
        Ask::Revoke { token: named, .. } => named.value == token,
        Ask::Acquire(acquire) => acquire.takeover,
        Ask::Change(change) => change.action == Action::Cancel,
        Ask::Recover { .. } | Ask::Close { .. } => true,
        _ => (ask.writes().iter()).any(|write| {
            write.token.value == token && matches!(write.then, Some(Then::Release | Then::Complete))
        }),
    }
}

pub fn none_in_closed_prefix(step: &Observed) -> Verdict {
    step.leases().try_for_each(|(name, _, lease)| {
        let is_closed = step.after.closed.iter().any(|prefix| overlap(prefix, name));
        require(lease.ended.is_some() || !is_closed, || {
            format!("{name} is held after it has moved")
        })
    })
}

pub fn one_clock(step: &Observed) -> Verdict {
    for (name, old, new) in step.leases() {
        let Some(old) = old.filter(|old| old.token == new.token) else {
            require(step.instants.contains(&new.acquired_at), || {
                format!("{name} was granted by another clock")
            })?;
            continue;
        };
        require(old.ended.is_none() || new.ended.is_some(), || {
            format!("the ended grant of {name} is live again")
        })?;
        require(old.expires_at <= new.expires_at, || {
            format!("the deadline of {name} moved back")
        })?;
        let just_expired = old.ended.is_none() && new.ended == Some("expired");
        require(!just_expired || new.expires_at <= step.latest(), || {
            format!("{name} expired before its deadline")
        })?;
    }
    for ((name, _), _, row) in step.written() {
        let successor = (step.before.leases.iter())
            .find(|(other, lease)| lease.token > row.token && overlap(name, other.0));
        require(successor.is_none(), || {
            format!(
                "{} wrote to {name} after {successor:?} was granted",
                row.token
            )
        })?;
    }
    let now = step.instants[step.instants.len() - 1];
    let live = (step.after.leases.iter())
        .filter(|(slot, lease)| slot.1.is_none() && step.after.is_live(lease, now));
    let shown = (step.after.live.iter()).eq(live.map(|(slot, lease)| (&slot.0, &lease.token)));
    require(shown, || format!("live_leases shows {:?}", step.after.live))
}
