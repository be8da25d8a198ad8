//! What is promised of leases and their grants.

use serde_json::Value;

use super::{Guarantees, Observed, Verdict, acts_once, require};
use crate::call::{Action, Ask, Fail, Suspend, Then, covers, intern, overlap};
use crate::tables::LeaseRow;

pub fn one_issuer(known: &Guarantees, step: &Observed) -> Verdict {
    let mut highest = known.highest_token;
    for (_, token) in step.issued() {
        require(token > highest, || {
            format!("token {token} was issued after {highest}")
        })?;
        highest = token;
    }
    for (name, old, &LeaseRow { token, .. }) in step.leases() {
        require(token <= step.after.last_token, || {
            format!("{name} has token {token}, above the counter")
        })?;
        let is_fresh = || step.issued().any(|(_, issued)| issued == token);
        require(
            old.is_some_and(|old| old.token == token) || is_fresh(),
            || format!("{name} took {token}, which was not just issued"),
        )?;
    }
    Ok(())
}

/// An exclusive grant overlaps no other, and nobody loses a live grant without cause.
pub fn one_holder(_: &Guarantees, step: &Observed) -> Verdict {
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
        Ask::Release { grant, .. }
        | Ask::Suspend(Suspend { grant, .. })
        | Ask::Fail(Fail { grant, .. }) => grant.token.value == token,
        Ask::Revoke { token: named, .. } => named.value == token,
        Ask::Acquire(acquire) => acquire.takeover,
        Ask::Change(change) => change.action == Action::Cancel,
        Ask::Recover { .. } | Ask::Close { .. } => true,
        _ => (ask.writes().iter()).any(|write| {
            write.token.value == token && matches!(write.then, Some(Then::Release | Then::Complete))
        }),
    }
}

pub fn none_in_closed_prefix(_: &Guarantees, step: &Observed) -> Verdict {
    step.leases().try_for_each(|(name, _, lease)| {
        let is_closed = step.after.closed.iter().any(|prefix| overlap(prefix, name));
        require(lease.ended.is_some() || !is_closed, || {
            format!("{name} is held after it has moved")
        })
    })
}

pub fn one_clock(_: &Guarantees, step: &Observed) -> Verdict {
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
    Ok(())
}

/// A holder that is refused for an expiry cannot be revived by a step back of the clock.
pub fn told_expiry_is_final(_: &Guarantees, step: &Observed) -> Verdict {
    for (ask, answer) in step
        .answered()
        .filter(|(_, answer)| answer["code"] == "lease_expired")
    {
        let (name, token) = match ask {
            Ask::Renew { grant, .. } | Ask::Release { grant, .. } => (
                intern(answer["lease"].as_str().unwrap_or_default()),
                grant.token,
            ),
            Ask::Write(write) => (write.lease, write.token),
            _ => continue,
        };
        require(!step.after.is_unended(name, token.value), || {
            format!("that of {name} is not recorded")
        })?;
    }
    Ok(())
}

pub fn true_view(_: &Guarantees, step: &Observed) -> Verdict {
    let now = step.instants[step.instants.len() - 1];
    let live = (step.after.leases.iter())
        .filter(|(slot, lease)| slot.1.is_none() && step.after.is_live(lease, now));
    let shown = (step.after.live.iter()).eq(live.map(|(slot, lease)| (&slot.0, &lease.token)));
    require(shown, || format!("live_leases shows {:?}", step.after.live))
}

pub fn safe_retries(known: &Guarantees, step: &Observed) -> Verdict {
    for (index, (ask, _)) in step.effects().enumerate() {
        let is_repeat = match ask {
            Ask::Acquire(acquire) => known.acquired.contains_key(&acquire.secret),
            _ => {
                acts_once(ask)
                    && (known.effective.contains(ask)
                        || step.effects().take(index).any(|it| it.0 == ask))
            }
        };
        require(!is_repeat, || {
            format!("a repeated {} took effect again", ask.name())
        })?;
    }
    let inert = |answer: &Value| {
        answer["code"].is_string() || answer["replayed"] == true || answer["try_again"] == true
    };
    if !step.answers.iter().flatten().all(inert) {
        return Ok(());
    }
    require(step.before.state == step.after.state, || {
        "a replay or a refusal changed state".into()
    })?;
    for (name, old, new) in step.leases() {
        // It may take note of what has run out, or has been fenced.
        let is_as_it_was = |old: &LeaseRow| {
            let is_fenced = old.token <= step.before.recovered_token;
            let is_death =
                new.ended == Some("expired") || (is_fenced && new.ended == Some("revoked"));
            let has_lapsed = old
                .reserved
                .is_some_and(|(_, until)| until <= step.latest());
            *new == LeaseRow {
                ended: old.ended.or(new.ended.filter(|_| is_death)),
                reserved: if has_lapsed {
                    new.reserved.and(old.reserved)
                } else {
                    old.reserved
                },
                ..*old
            }
        };
        require(old.is_some_and(is_as_it_was), || {
            format!("a replay or a refusal changed {name}")
        })?;
    }
    Ok(())
}

pub fn true_checks(known: &Guarantees, step: &Observed) -> Verdict {
    for (ask, answer) in step.answered() {
        let (
            &Ask::Check {
                lease,
                token,
                secret,
                covering,
            },
            Some(held),
        ) = (ask, answer["lease"].as_str())
        else {
            continue;
        };
        let token = token.value;
        let is_live = step.was_live(intern(held), token);
        let is_proved = secret.is_none_or(|secret| known.is_secret_of(token, secret));
        let is_about_it = held == lease || (covering && covers(held, lease));
        require(
            answer["live"] != true || (is_live && is_proved && is_about_it),
            || format!("{token} with {secret:?} passed for {lease}, as a grant of {held}"),
        )?;
    }
    Ok(())
}
