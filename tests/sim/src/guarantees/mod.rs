//! The guarantees, checked on the real tables after each step, with no help from the model.

mod leases;
mod observed;
mod tasks;

use std::collections::{HashMap, HashSet};

use serde_json::Value;

pub use self::observed::Observed;
pub use self::tasks::Ledger;
use crate::call::{Action, Ask, Secret, Write, covers, intern};
use crate::model::Kept;
use crate::tables::{LeaseRow, StateRow};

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
    pub tasks: Ledger,
}

type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

fn named(guarantee: &'static str) -> impl Fn(String) -> String {
    move |why| format!("guarantee {guarantee}: {why}")
}

impl Guarantees {
    pub fn highest_token(&self) -> i64 {
        self.highest_token
    }

    pub fn check(&mut self, step: &Observed) -> Verdict {
        let highest_before = self.highest_token;
        self.one_issuer(step).map_err(named("1, one issuer"))?;
        leases::one_holder(step).map_err(named("2, one holder"))?;
        (self.no_stale_write(step, highest_before)).map_err(named("3, no stale write"))?;
        self.all_or_none(step)
            .map_err(named("of commit, all or none"))?;
        self.safe_retries(step).map_err(named("4, safe retries"))?;
        leases::one_clock(step).map_err(named("5, no clock but the database's"))?;
        (self.true_checks(step, highest_before))
            .map_err(named("of check, only a live grant passes"))?;
        leases::none_in_closed_prefix(step).map_err(named("of close, no grant is left"))?;
        self.tasks.check(step)
    }

    /// A restore undoes requests, which may then take effect again.
    pub fn restored(&mut self, tasks: Ledger) {
        self.acquired.clear();
        self.effective.clear();
        self.tasks = tasks;
    }

    /// A secret whose grant has been forgotten may acquire again.
    pub fn forget(&mut self, kept: &Kept) {
        self.acquired
            .retain(|_, token| kept.grants.iter().any(|grant| Some(grant.1) == *token));
    }

    fn is_secret_of(&self, token: i64, secret: Secret) -> bool {
        self.issued.get(&token) == Some(&secret)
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
            let is_exclusive = step
                .before
                .exclusive(name)
                .is_some_and(|row| row.token == token);
            require(
                token > highest_before || (is_exclusive && step.was_live(name, token)),
                || format!("{}, by a grant that was not live and exclusive", what()),
            )?;
            let by_holder = |w: &Write| {
                (w.lease, w.token.value, w.seq) == (name, token, seq)
                    && self.is_secret_of(token, w.secret)
            };
            require(step.asks().flat_map(Ask::writes).any(by_holder), || {
                format!("{}, without the grant's secret", what())
            })?;
        }
        for (key, row) in &step.before.state {
            let is_purged = || {
                step.changes(Action::Purge)
                    && step.before.tasks.contains_key(key.0)
                    && !step.after.tasks.contains_key(key.0)
            };
            require(
                row.value.is_none() || step.after.state.contains_key(key) || is_purged(),
                || format!("the value of {key:?} is gone"),
            )?;
        }
        Ok(())
    }

    fn safe_retries(&mut self, step: &Observed) -> Verdict {
        for (ask, answer) in step.effects() {
            let is_first = match ask {
                Ask::Acquire(acquire) => self
                    .acquired
                    .insert(acquire.secret, answer["token"].as_i64())
                    .is_none(),
                Ask::Write(_)
                | Ask::Commit { .. }
                | Ask::Release { .. }
                | Ask::Revoke { .. }
                | Ask::Fail(_) => self.effective.insert(ask.clone()),
                _ => true,
            };
            require(is_first, || {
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
            let was_found_dead = |old: &LeaseRow| {
                let is_fenced = old.token <= step.before.recovered_token;
                let is_death =
                    new.ended == Some("expired") || (is_fenced && new.ended == Some("revoked"));
                is_death
                    && *old
                        == LeaseRow {
                            ended: None,
                            ..*new
                        }
            };
            require(
                old.is_some_and(|old| old == new || was_found_dead(old)),
                || format!("a replay or a refusal changed {name}"),
            )?;
        }
        Ok(())
    }

    /// A commit has a transaction to itself.
    fn all_or_none(&self, step: &Observed) -> Verdict {
        let Some(Ask::Commit { writes, holds }) = step.asks().next() else {
            return Ok(());
        };
        let (written, asked) = (
            step.written().count(),
            writes.iter().map(|write| write.changes.len()).sum(),
        );
        let is_applied = step.effects().next().is_some();
        require(written == if is_applied { asked } else { 0 }, || {
            format!("it changed {written} of its {asked} keys, and was answered otherwise")
        })?;
        for hold in holds.iter().filter(|_| is_applied) {
            let (name, token) = (hold.leases[0], hold.token.value);
            require(
                step.was_live(name, token) && self.is_secret_of(token, hold.secret),
                || format!("it applied, though its hold on {name} was lost"),
            )?;
        }
        Ok(())
    }

    fn true_checks(&self, step: &Observed, highest_before: i64) -> Verdict {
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
            let is_live = token > highest_before || step.was_live(intern(held), token);
            let is_proved = secret.is_none_or(|secret| self.is_secret_of(token, secret));
            let is_about_it = held == lease || (covering && covers(held, lease));
            require(
                answer["live"] != true || (is_live && is_proved && is_about_it),
                || format!("{token} with {secret:?} passed for {lease}, as a grant of {held}"),
            )?;
        }
        Ok(())
    }
}
