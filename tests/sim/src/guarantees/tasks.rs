//! What is promised of tasks, judged by a ledger of what callers were told.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Observed, Verdict, named, require};
use crate::call::{Action, Ask, Enqueue, Name, Then, intern, split_task};
use crate::model::STATUSES;

#[derive(Clone, Default)]
pub struct Ledger {
    tasks: BTreeMap<Name, Account>,
    /// The leases that have been completed, and neither reopened nor purged since.
    completed: BTreeSet<Name>,
}

#[derive(Clone)]
struct Account {
    /// The prerequisites that have not been completed since it was added.
    waits_for: BTreeSet<Name>,
    max_attempts: i64,
    /// How many of its grants have expired or failed since it was added, retried or reopened.
    used: i64,
    /// The grant that it was last claimed under, until that has been counted.
    token: Option<i64>,
}

impl Account {
    fn count(&mut self, token: Option<i64>, ended: Option<&str>) {
        if matches!(ended, Some("expired" | "failed"))
            && self.token.take_if(|own| Some(*own) == token).is_some()
        {
            self.used += 1;
        }
    }
}

impl Ledger {
    pub fn check(&mut self, step: &Observed) -> Verdict {
        for (ask, answer) in step
            .answered()
            .filter(|(_, answer)| answer["code"].is_null() && answer["try_again"] != true)
        {
            self.hear(ask, answer)?;
        }
        for name in step.after.tasks.keys() {
            require(self.tasks.contains_key(name), || {
                format!("{name} was added by a request that did not apply")
            })
            .map_err(named("of tasks, no stale follow-up"))?;
        }
        self.follow_tables(step);
        self.none_is_lost(step)
            .map_err(named("of tasks, none is lost"))
    }

    fn hear(&mut self, ask: &Ask, answer: &Value) -> Verdict {
        let is_effect = |part: &Value| part["replayed"] != true && part["released"] != false;
        match ask {
            Ask::Release {
                grant,
                complete: true,
                ..
            } => {
                let mut parts = (grant.leases.iter().zip(each(answer, "results")))
                    .filter(|(_, part)| is_effect(part));
                parts.try_for_each(|(name, _)| self.complete(name))?;
            }
            _ if !is_effect(answer) => return Ok(()),
            Ask::Acquire(acquire) if !acquire.shared => {
                each(answer, "grants")
                    .iter()
                    .try_for_each(|grant| self.start(grant))?;
            }
            Ask::Reopen { lease, .. } => {
                self.completed.remove(lease);
                self.start_over(lease);
            }
            _ => {}
        }
        for write in ask
            .writes()
            .iter()
            .filter(|write| write.then == Some(Then::Complete))
        {
            self.complete(write.lease)?;
        }
        ask.enqueues()
            .into_iter()
            .for_each(|enqueue| self.add(enqueue));
        Ok(())
    }

    fn add(&mut self, enqueue: &Enqueue) {
        for task in &enqueue.tasks {
            let unmet = task
                .after
                .iter()
                .filter(|name| !self.completed.contains(*name));
            self.tasks.entry(task.lease).or_insert(Account {
                waits_for: unmet.copied().collect(),
                max_attempts: task.max_attempts,
                used: 0,
                token: None,
            });
        }
    }

    fn start(&mut self, grant: &Value) -> Verdict {
        let name = intern(grant["lease"].as_str().unwrap_or_default());
        let Some(task) = self.tasks.get_mut(name) else {
            return Ok(());
        };
        task.count(
            grant["previous"]["token"].as_i64(),
            grant["previous"]["ended"].as_str(),
        );
        task.token = grant["token"].as_i64();
        require(!self.completed.contains(name), || {
            format!("{name} was claimed after it was completed")
        })
        .map_err(named("of tasks, none is completed twice"))?;
        require(task.waits_for.is_empty(), || {
            format!("{name} was claimed before {:?}", task.waits_for)
        })
        .map_err(named("of tasks, dependencies come first"))?;
        require(task.used < task.max_attempts, || {
            format!("{name} was claimed after {} attempts", task.used)
        })
        .map_err(named("of tasks, none is tried past its limit"))
    }

    fn complete(&mut self, name: Name) -> Verdict {
        self.tasks
            .values_mut()
            .for_each(|task| _ = task.waits_for.remove(name));
        require(
            self.completed.insert(name) || !self.tasks.contains_key(name),
            || format!("{name} was completed again"),
        )
        .map_err(named("of tasks, none is completed twice"))
    }

    fn start_over(&mut self, name: Name) {
        if let Some(task) = self.tasks.get_mut(name) {
            (task.used, task.token) = (0, None);
        }
    }

    /// Takes in what no answer tells: which grants ran out, and which tasks an administrator's change chose.
    fn follow_tables(&mut self, step: &Observed) {
        for (name, task) in &mut self.tasks {
            let lease = step.after.exclusive(name);
            task.count(lease.map(|row| row.token), lease.and_then(|row| row.ended));
        }
        for (&name, old) in &step.before.tasks {
            let new = step.after.tasks.get(name);
            if step.changes(Action::Retry) && new.is_some_and(|new| new.attempt == 0) {
                self.start_over(name);
            }
            // The purge may itself have found the last attempt expired.
            let could_be_finished = !["blocked", "delayed", "ready"].contains(&old.status)
                && !old.token.is_some_and(|token| {
                    step.after
                        .grant(name, token)
                        .is_some_and(|row| row.ended.is_none())
                });
            if step.changes(Action::Purge) && new.is_none() && could_be_finished {
                self.tasks.remove(name);
                self.completed.remove(name);
            }
        }
    }

    /// Every task is still there and counted, and has a status that is true and that it can leave.
    fn none_is_lost(&self, step: &Observed) -> Verdict {
        let mut counts = BTreeMap::<Name, [i64; 7]>::new();
        for (&name, account) in &self.tasks {
            let task = (step.after.tasks.get(name)).ok_or_else(|| format!("{name} is gone"))?;
            let is_new = step
                .before
                .tasks
                .get(name)
                .is_none_or(|old| old.status != task.status);
            let is_final_fail = |ask: &Ask| matches!(ask, Ask::Fail(fail) if fail.is_final && fail.grant.leases == [name]);
            let is_true = match task.status {
                status if self.completed.contains(name) => status == "completed",
                "blocked" => task.can_be_unblocked,
                "running" => task
                    .token
                    .is_some_and(|token| step.after.grant(name, token).is_some()),
                "failed" => {
                    !is_new
                        || task.attempt >= account.max_attempts
                        || step.asks().any(is_final_fail)
                }
                "cancelled" => !is_new || step.changes(Action::Cancel),
                status => status != "completed",
            };
            require(is_true, || format!("{name} is stranded as {task:?}"))?;
            let (queue, _) = split_task(name).expect("a task is on a queue");
            let index = STATUSES.iter().position(|&status| status == task.status);
            counts.entry(queue).or_default()[index.ok_or("a task has an unknown status")?] += 1;
        }
        require(counts == step.after.queues, || {
            format!(
                "the counts are {:?} for tasks that number {counts:?}",
                step.after.queues
            )
        })
    }
}

/// The parts of an answer about several leases, or else the answer itself.
fn each<'a>(answer: &'a Value, field: &str) -> &'a [Value] {
    (answer[field].as_array()).map_or(std::slice::from_ref(answer), Vec::as_slice)
}
