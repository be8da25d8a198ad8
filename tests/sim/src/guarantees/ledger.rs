//! What callers have asked and been told about tasks, and what the history has shown of their grants.

use std::collections::{BTreeMap, BTreeSet};

use super::Observed;
use crate::call::{Action, Ask, Enqueue, Name, NewTask, SetQueue, Suspend, split_task};

#[derive(Clone, Default)]
pub struct Ledger {
    pub(super) tasks: BTreeMap<Name, Account>,
    pub(super) limits: BTreeMap<Name, Limits>,
    /// The leases that have been completed, and neither reopened nor purged since.
    pub(super) completed: BTreeSet<Name>,
    /// The latest exclusive token of each name, and the latest that has written there.
    pub(super) granted: BTreeMap<Name, i64>,
    written: BTreeMap<Name, i64>,
    /// The latest token of each name at the time when it was last erased.
    pub(super) erased: BTreeMap<Name, i64>,
}

#[derive(Clone)]
pub(super) struct Account {
    pub spec: NewTask,
    /// The prerequisites that have not been completed since it was added.
    pub waits_for: BTreeSet<Name>,
    /// All that it came after or has waited for.
    pub inputs: BTreeSet<Name>,
    /// How many of its grants have expired or failed since it was added, retried or reopened.
    pub used: i64,
    /// The grant that it was last claimed under, until that has ended.
    pub token: Option<i64>,
    /// Its latest token before it was retried or reopened.
    pub earlier_token: i64,
    /// The end of a delay that the clock has yet to show.
    pub not_before: Option<i64>,
    pub suspension: Option<Suspension>,
}

#[derive(Clone, Debug)]
pub(super) struct Suspension {
    wakes_at: Option<i64>,
    /// Those that have yet to finish, if it waits for any.
    until: Option<BTreeSet<Name>>,
}

/// A limit of 0 is none.
#[derive(Clone, Default)]
pub(super) struct Limits {
    pub paused: bool,
    pub concurrency: usize,
    pub rate: (usize, i64),
    /// When tasks have started since the rate was set, and since there has been one.
    pub starts: Vec<i64>,
    pub last_start: Option<i64>,
}

impl Account {
    pub fn queue(&self) -> Name {
        split_task(self.spec.lease).expect("a task is on a queue").0
    }

    fn charge(&mut self, at: i64, retry_ms: Option<i64>) {
        self.not_before = Some(at + retry_ms.unwrap_or(self.spec.retry_ms << self.used.min(20)));
        self.used += 1;
    }
}

impl Ledger {
    /// Takes in what may have let a task start in this same stage: ends of grants, and the time.
    pub(super) fn take_in_ends(&mut self, step: &Observed) {
        for event in step.events {
            let (Some(task), Some(row)) = (
                self.tasks.get_mut(event.lease),
                step.before.grant(event.lease, event.token),
            ) else {
                continue;
            };
            if task.token != Some(event.token) {
                continue;
            }
            let was_heard =
                !row.is_provisional || self.written.get(event.lease) == task.token.as_ref();
            match (event.kind, step.asks().next()) {
                ("expired", _) if was_heard => task.charge(row.expires_at, None),
                ("failed", Some(Ask::Fail(fail))) => task.charge(step.earliest(), fail.retry_ms),
                _ => {}
            }
        }
        for task in self.tasks.values_mut() {
            task.not_before.take_if(|at| *at <= step.latest());
            task.suspension.take_if(|it| {
                it.until.iter_mut().for_each(|names| {
                    names.retain(|name| {
                        !step.before.has_finished(name) && !step.after.has_finished(name)
                    });
                });
                it.wakes_at.is_some_and(|at| at <= step.latest())
                    || it.until.as_ref().is_some_and(BTreeSet::is_empty)
            });
        }
    }

    pub(super) fn take_in_the_rest(&mut self, step: &Observed) {
        for start in step.starts() {
            if let Some(task) = self.tasks.get_mut(start.name) {
                (task.token, task.not_before, task.suspension) = (Some(start.token), None, None);
                let limits = self.limits.entry(task.queue()).or_default();
                limits
                    .starts
                    .extend((!start.is_takeover).then_some(start.at));
                limits.last_start = Some(start.at);
            }
        }
        for event in step.events {
            match event.kind {
                "acquired"
                    if step
                        .after
                        .exclusive(event.lease)
                        .is_some_and(|row| row.token == event.token) =>
                {
                    self.granted.insert(event.lease, event.token);
                }
                "erased" => _ = self.erased.insert(event.lease, event.token),
                "written" => _ = self.written.insert(event.lease, event.token),
                _ => {}
            }
        }
        for name in step.completions() {
            self.completed.insert(name);
            (self.tasks.values_mut()).for_each(|task| _ = task.waits_for.remove(name));
        }
        for (ask, _) in step
            .successes()
            .filter(|(_, answer)| answer["replayed"] != true)
        {
            match ask {
                Ask::Reopen { lease, token } => {
                    self.completed.remove(lease);
                    if let Some(task) = self.tasks.get_mut(lease) {
                        (task.used, task.not_before, task.earlier_token) = (0, None, token.value);
                    }
                }
                Ask::Suspend(suspend) => self.suspend(suspend, step),
                Ask::SetQueue(settings) => self.limit(settings),
                Ask::Change(change) if change.action == Action::Retry => self.retry(step),
                _ => {}
            }
            ask.enqueues()
                .into_iter()
                .for_each(|enqueue| self.add(enqueue, step));
        }
        for name in step.purged() {
            self.tasks.remove(name);
            self.completed.remove(name);
        }
    }

    fn add(&mut self, enqueue: &Enqueue, step: &Observed) {
        for spec in &enqueue.tasks {
            let inputs = BTreeSet::from_iter(spec.after.iter().copied());
            // A grant that was made before it was added is not affected.
            let token = step.after.tasks.get(spec.lease).and_then(|row| row.token);
            self.tasks.entry(spec.lease).or_insert_with(|| Account {
                spec: spec.clone(),
                waits_for: &inputs - &self.completed,
                inputs,
                used: 0,
                token,
                earlier_token: 0,
                not_before: (token.is_none() && spec.delay_ms > 0)
                    .then(|| step.earliest() + spec.delay_ms),
                suspension: None,
            });
        }
    }

    fn suspend(&mut self, ask: &Suspend, step: &Observed) {
        if let Some(task) = self.tasks.get_mut(ask.grant.leases[0]) {
            let waits = !ask.until.is_empty() || ask.delay_ms.is_none();
            task.inputs.extend(&ask.until);
            task.suspension = Some(Suspension {
                wakes_at: ask.delay_ms.map(|ms| step.earliest() + ms),
                until: waits.then(|| ask.until.iter().copied().collect()),
            });
            task.suspension.take_if(|_| ask.delay_ms == Some(0));
        }
    }

    fn limit(&mut self, ask: &SetQueue) {
        let limits = self.limits.entry(ask.queue).or_default();
        limits.paused = ask.paused.unwrap_or(limits.paused);
        limits.concurrency = ask.concurrency.unwrap_or(limits.concurrency);
        if let Some(rate) = ask.rate {
            (limits.rate, limits.starts) = (rate, Vec::new());
        }
    }

    /// No answer tells which tasks a retry chose. It may itself have found a last attempt expired.
    fn retry(&mut self, step: &Observed) {
        for (name, task) in &mut self.tasks {
            let (Some(old), Some(new)) = (step.before.tasks.get(name), step.after.tasks.get(name))
            else {
                continue;
            };
            let is_revived = old.is_finished() && !new.is_finished();
            if is_revived {
                task.earlier_token = old.token.unwrap_or(0);
            }
            if is_revived || new.attempt == 0 {
                task.used = 0;
            }
            if is_revived || new.status == "ready" {
                task.not_before = None;
            }
            task.suspension.take_if(|_| new.status == "ready");
        }
    }
}
