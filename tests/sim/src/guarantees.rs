//! The five guarantees, checked on the real tables after each step, with no help from the model.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::call::{Acquire, Ask, Call, Secret, Then, Write, overlap};
use crate::model::Kept;
use crate::tables::{LeaseRow, StateRow, Tables};

/// One committed transaction, seen from outside.
pub struct Observed<'a> {
    pub before: &'a Tables,
    pub after: &'a Tables,
    pub calls: &'a [Call],
    /// `None` where an attempt was undecided.
    pub answers: &'a [Option<Value>],
    /// What the clock showed, in order.
    pub instants: &'a [i64],
}

/// What the guarantees need remembered, outside the database.
#[derive(Default)]
pub struct Guarantees {
    highest_token: i64,
    /// The secret that each token was granted to.
    issued: HashMap<i64, Secret>,
    /// Since the last restore: the secrets that have acquired, with their tokens, and the other
    /// requests that have taken effect.
    acquired: HashMap<Secret, Option<i64>>,
    effective: HashSet<Ask>,
}

type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Guarantees {
    pub fn highest_token(&self) -> i64 {
        self.highest_token
    }

    pub fn check(&mut self, step: &Observed) -> Verdict {
        let named = |name: &'static str| move |why| format!("{name}: {why}");
        let highest_before = self.highest_token;
        self.one_issuer(step)
            .map_err(named("guarantee 1, one issuer"))?;
        one_holder(step).map_err(named("guarantee 2, one holder"))?;
        self.no_stale_write(step, highest_before)
            .map_err(named("guarantee 3, no stale write"))?;
        self.safe_retries(step)
            .map_err(named("guarantee 4, safe retries"))?;
        one_clock(step).map_err(named("guarantee 5, no clock but the database's"))
    }

    /// A restore undoes requests, which may then take effect again.
    pub fn restored(&mut self) {
        self.acquired.clear();
        self.effective.clear();
    }

    /// A secret whose grant has been forgotten may acquire again.
    pub fn forget(&mut self, kept: &Kept) {
        self.acquired
            .retain(|_, token| kept.grants.iter().any(|grant| Some(grant.1) == *token));
    }

    fn one_issuer(&mut self, step: &Observed) -> Verdict {
        let highest_before = self.highest_token;
        for (ask, answer) in step.effects() {
            let (Ask::Acquire(acquire), Some(token)) = (ask, answer["token"].as_i64()) else {
                continue;
            };
            let highest = self.highest_token;
            require(token > highest, || {
                format!("token {token} was issued after {highest}")
            })?;
            self.highest_token = token;
            self.issued.insert(token, acquire.secret);
        }
        for (name, old, &LeaseRow { token, .. }) in step.leases() {
            require(token <= step.after.last_token, || {
                format!("{name} has token {token}, above the counter")
            })?;
            let fresh = token > highest_before && self.issued.contains_key(&token);
            require(fresh || old.is_some_and(|old| old.token == token), || {
                format!("{name} took {token}, which was not just issued")
            })?;
        }
        Ok(())
    }

    fn no_stale_write(&self, step: &Observed, highest_before: i64) -> Verdict {
        for ((name, key), old, &StateRow { token, seq, .. }) in step.written() {
            let what = || format!("({token}, {seq}) was written to {key} of {name}");
            require(
                old.is_none_or(|old| (old.token, old.seq) < (token, seq)),
                || format!("{}, not above what it carried", what()),
            )?;
            let live = |lease: &LeaseRow| {
                lease.token == token && lease.ended.is_none() && step.earliest() < lease.expires_at
            };
            let was_live = token > highest_before || step.before.leases.get(name).is_some_and(live);
            require(was_live, || {
                format!("{}, by a grant that was not live", what())
            })?;
            let by_holder = |call: &Call| {
                matches!(&call.ask, Ask::Write(w)
                    if (w.lease, w.token.value, w.seq) == (name, token, seq) && self.issued.get(&token) == Some(&w.secret))
            };
            require(step.calls.iter().any(by_holder), || {
                format!("{}, without the grant's secret", what())
            })?;
        }
        let lost = step
            .before
            .state
            .iter()
            .find(|(key, row)| row.value.is_some() && !step.after.state.contains_key(key));
        lost.map_or(Ok(()), |(key, _)| {
            Err(format!("the value of {key:?} is gone"))
        })
    }

    fn safe_retries(&mut self, step: &Observed) -> Verdict {
        for (ask, answer) in step.effects() {
            let is_first = match ask {
                Ask::Acquire(acquire) => self
                    .acquired
                    .insert(acquire.secret, answer["token"].as_i64())
                    .is_none(),
                Ask::Write(_) | Ask::Release { .. } | Ask::Revoke { .. } => {
                    self.effective.insert(ask.clone())
                }
                _ => true,
            };
            require(is_first, || {
                format!("a repeated {} took effect again", ask.name())
            })?;
        }
        let inert = |answer: &Value| answer["code"].is_string() || answer["replayed"] == true;
        if !step
            .answers
            .iter()
            .all(|answer| answer.as_ref().is_none_or(inert))
        {
            return Ok(());
        }
        require(step.before.state == step.after.state, || {
            "a replay or a refusal changed state".into()
        })?;
        for (name, old, new) in step.leases() {
            let expired = |old: &LeaseRow| {
                old.ended.is_none()
                    && *new
                        == LeaseRow {
                            ended: Some("expired".into()),
                            ..old.clone()
                        }
            };
            require(old.is_some_and(|old| old == new || expired(old)), || {
                format!("a replay or a refusal changed {name}")
            })?;
        }
        Ok(())
    }
}

fn one_holder(step: &Observed) -> Verdict {
    // Unended, not just live: the clock may yet step back before their deadlines.
    let unended = || {
        step.after
            .leases
            .iter()
            .filter(|(_, lease)| lease.ended.is_none())
    };
    for (name, lease) in unended() {
        let rival =
            unended().find(|(other, rival)| rival.token != lease.token && overlap(name, other));
        require(rival.is_none(), || {
            format!("{name} is held at the same time as {rival:?}")
        })?;
    }
    for (name, old) in &step.before.leases {
        let may_end = |call: &Call| {
            let ends = matches!(
                call.ask,
                Ask::Release { .. }
                    | Ask::Revoke { .. }
                    | Ask::Acquire(Acquire { takeover: true, .. })
                    | Ask::Write(Write {
                        then: Some(Then::Release | Then::Complete),
                        ..
                    })
            );
            ends && call.ask.leases().contains(&name.as_str())
        };
        let was_live = old.ended.is_none() && step.latest() < old.expires_at;
        let replaced = step
            .after
            .leases
            .get(name)
            .is_none_or(|new| new.token != old.token);
        require(
            !(was_live && replaced) || step.calls.iter().any(may_end),
            || format!("{name} was taken from its live holder"),
        )?;
    }
    Ok(())
}

fn one_clock(step: &Observed) -> Verdict {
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
        let just_expired = old.ended.is_none() && new.ended.as_deref() == Some("expired");
        require(!just_expired || new.expires_at <= step.latest(), || {
            format!("{name} expired before its deadline")
        })?;
    }
    for ((name, _), _, row) in step.written() {
        let successor = step
            .before
            .leases
            .iter()
            .find(|(other, lease)| lease.token > row.token && overlap(name, other));
        require(successor.is_none(), || {
            format!(
                "{} wrote to {name} after {successor:?} was granted",
                row.token
            )
        })?;
    }
    let now = step.instants[step.instants.len() - 1];
    let live = step
        .after
        .leases
        .iter()
        .filter(|(_, lease)| lease.ended.is_none() && now < lease.expires_at);
    let shown = step
        .after
        .live
        .iter()
        .eq(live.map(|(name, lease)| (name, &lease.token)));
    require(shown, || format!("live_leases shows {:?}", step.after.live))
}

impl Observed<'_> {
    fn earliest(&self) -> i64 {
        self.instants.iter().copied().fold(i64::MAX, i64::min)
    }

    fn latest(&self) -> i64 {
        self.instants.iter().copied().fold(i64::MIN, i64::max)
    }

    /// The requests whose answers say that this attempt took effect in full.
    fn effects(&self) -> impl Iterator<Item = (&Ask, &Value)> {
        let answered = self
            .calls
            .iter()
            .zip(self.answers)
            .filter_map(|(call, answer)| Some((&call.ask, answer.as_ref()?)));
        answered.filter(|(_, answer)| answer["replayed"] == false && answer["released"] != false)
    }

    /// Each lease, with its row before the step and its row now.
    fn leases(&self) -> impl Iterator<Item = (&String, Option<&LeaseRow>, &LeaseRow)> {
        self.after
            .leases
            .iter()
            .map(|(name, new)| (name, self.before.leases.get(name), new))
    }

    /// Each key that the step wrote, likewise.
    fn written(&self) -> impl Iterator<Item = (&(String, String), Option<&StateRow>, &StateRow)> {
        let rows = self
            .after
            .state
            .iter()
            .map(|(key, new)| (key, self.before.state.get(key), new));
        rows.filter(|(_, old, new)| *old != Some(new))
    }
}
