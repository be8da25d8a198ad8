//! A task's life: it is added, follows the grants of its lease, and becomes ready again with time.

use std::collections::BTreeSet;

use serde_json::json;

use super::{CopyOnWrite, Ending, Expected, Model, Moment, Slot, refusal};
use crate::call::{Enqueue, Fail, Name, NewTask, ROOT, split_task, task_id};

pub const STATUSES: [Name; 7] = [
    "blocked",
    "delayed",
    "ready",
    "running",
    "completed",
    "failed",
    "cancelled",
];

const EXPIRY_ERROR: Name = "The lease expired before the worker finished.";
const LONGEST_RETRY_MS: i64 = 60 * 60 * 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task {
    /// When it became or becomes ready, or when it finished. While it runs, when to look at it again.
    pub due_at: i64,
    pub status: Name,
    /// The attempts used, a running one included.
    pub attempt: i64,
    /// Rises in the order of adding.
    pub number: usize,
    /// The grant that the status speaks of.
    pub token: Option<i64>,
    pub last_error: Option<Name>,
    /// The prerequisites that it has not yet seen completed.
    pub waits_for: BTreeSet<Name>,
    pub spec: CopyOnWrite<NewTask>,
}

impl Task {
    /// As its worker is shown it.
    pub fn show(&self) -> Expected {
        json!({
            "id": task_id(self.spec.lease), "payload": self.spec.payload, "attempt": self.attempt,
            "max_attempts": self.spec.max_attempts, "last_error": self.last_error,
        })
    }

    pub fn queue(&self) -> Name {
        split_task(self.spec.lease).expect("a task is on a queue").0
    }

    /// Its status when nothing but its prerequisites could hold it back.
    pub fn ready_or_blocked(&self) -> Name {
        if self.waits_for.is_empty() {
            "ready"
        } else {
            "blocked"
        }
    }

    /// Uses up the running attempt, which ended at `when`.
    fn charge(&mut self, error: Name, when: i64, retry_ms: Option<i64>, is_final: bool) {
        let doubled = (self.spec.retry_ms << (self.attempt - 1)).min(LONGEST_RETRY_MS);
        self.last_error = Some(error);
        (self.status, self.due_at) = if is_final || self.attempt >= self.spec.max_attempts {
            ("failed", when)
        } else {
            ("delayed", when + retry_ms.unwrap_or(doubled))
        };
    }
}

impl Model {
    /// Each task with its status, its attempts and its date.
    pub fn tasks(&self) -> impl Iterator<Item = (Name, Name, i64, i64)> + Clone {
        (self.tasks.iter()).map(|(&name, task)| (name, task.status, task.attempt, task.due_at))
    }

    pub(super) fn tasks_of(&self, queue: Name) -> impl Iterator<Item = (Name, &Task)> {
        let own = self
            .tasks
            .iter()
            .filter(move |(_, task)| task.queue() == queue);
        own.map(|(&name, task)| (name, task))
    }

    pub(super) fn task_mut(&mut self, name: Name) -> &mut Task {
        (self.tasks.get_mut(name)).expect("the task was just looked up")
    }

    /// A name, and if it is a task, the other leases that it needs.
    pub(super) fn with_needs(&self, name: Name) -> Vec<Name> {
        let needs = self.tasks.get(name).map_or(&[][..], |task| &task.spec.with);
        [&[name], needs].concat()
    }

    pub(super) fn enqueue(&mut self, by: Name, ask: &Enqueue, at: &mut Moment) -> Expected {
        let refused = self.refuse_tasks(ask);
        let before = self.tasks.clone();
        let now = at.read();
        if refused.is_none() && self.is_admitted(by, now) {
            self.add_tasks(by, ask, now);
        }
        let added = self.tasks.len() - before.len();
        if added == 0 && !self.admits(by, at) {
            return refusal("unauthorized");
        }
        if let Some(code) = refused {
            return refusal(code);
        }
        if added == 0
            && ask
                .tasks
                .iter()
                .any(|task| !before.contains_key(task.lease))
        {
            return super::UNDECIDED;
        }
        let existing = ask
            .tasks
            .iter()
            .filter(|task| before.contains_key(task.lease));
        json!({"added": added, "existing": existing.map(|task| task_id(task.lease)).collect::<Vec<_>>()})
    }

    /// Why none of the tasks can be added.
    pub(super) fn refuse_tasks(&self, ask: &Enqueue) -> Option<Name> {
        let moved = self.has_moved(ask.queue).then_some("moved");
        moved.or_else(|| (!self.has_prerequisites(ask)).then_some("invalid_request"))
    }

    /// Whether every task in an `after` exists, or comes earlier in the list.
    fn has_prerequisites(&self, ask: &Enqueue) -> bool {
        ask.tasks.iter().enumerate().all(|(index, task)| {
            let is_earlier = |name| ask.tasks[..index].iter().any(|other| other.lease == name);
            (task.after.iter()).all(|&name| self.tasks.contains_key(name) || is_earlier(name))
        })
    }

    pub(super) fn add_tasks(&mut self, by: Name, ask: &Enqueue, now: i64) {
        let count = self.tasks.len();
        for spec in &ask.tasks {
            if !self.tasks.contains_key(spec.lease) {
                let task = self.new_task(spec, now);
                self.tasks.insert(spec.lease, task);
            }
        }
        if self.tasks.len() > count {
            self.history.push_for_queue("enqueued", ask.queue, by);
        }
    }

    /// A lease that is completed makes a completed task. One that is held makes a running one, unless it is blocked.
    fn new_task(&self, spec: &NewTask, now: i64) -> Task {
        let waits_for: BTreeSet<_> = spec
            .after
            .iter()
            .copied()
            .filter(|name| !self.is_completed(name))
            .collect();
        let lease = self.exclusive(spec.lease);
        let status = match lease {
            _ if self.is_completed(spec.lease) => "completed",
            _ if !waits_for.is_empty() => "blocked",
            Some(lease) if lease.is_live(now) => "running",
            _ if spec.delay_ms > 0 => "delayed",
            _ => "ready",
        };
        let grant = lease.filter(|_| ["completed", "running"].contains(&status));
        Task {
            status,
            due_at: now + grant.map_or(spec.delay_ms, |_| 0),
            attempt: grant.is_some().into(),
            number: self
                .tasks
                .values()
                .map(|task| task.number + 1)
                .max()
                .unwrap_or(0),
            token: grant.map(|lease| lease.token),
            last_error: None,
            waits_for,
            spec: spec.clone().into(),
        }
    }

    /// Brings the task of each lease that has changed since the event `mark` into line with it.
    pub(super) fn follow_grants(&mut self, mark: usize, at: &mut Moment) {
        let mut changed = self.history.changed_since(mark);
        changed.retain(|name| self.tasks.contains_key(name));
        if !changed.is_empty() {
            let now = at.read();
            changed.into_iter().for_each(|name| self.follow(name, now));
        }
    }

    fn follow(&mut self, name: Name, now: i64) {
        let Some(&lease) = self.exclusive(name) else {
            return;
        };
        let task = self.task_mut(name);
        match (task.status, lease.ended) {
            // A takeover goes on with the same attempt.
            ("running", None) => task.due_at = lease.expires_at,
            (_, None) => {
                (task.status, task.attempt, task.due_at) =
                    ("running", task.attempt + 1, lease.expires_at)
            }
            ("completed", Some(Ending::Completed)) => return,
            (_, Some(Ending::Completed)) => (task.status, task.due_at) = ("completed", now),
            ("running", Some(Ending::Expired)) => {
                task.charge(EXPIRY_ERROR, lease.expires_at, None, false)
            }
            // A release or a revoke gives the attempt back, and a reopening all of them.
            ("running", Some(_)) => {
                (task.status, task.attempt, task.due_at) = ("ready", task.attempt - 1, now)
            }
            ("completed", Some(_)) => {
                (task.status, task.attempt, task.due_at) = (task.ready_or_blocked(), 0, now)
            }
            _ => return,
        }
        task.token = Some(lease.token);
    }

    pub(super) fn fail_task(&mut self, name: Name, fail: &Fail, now: i64) {
        let task = self.task_mut(name);
        task.charge(fail.error, now, fail.retry_ms, fail.is_final);
        let failure = (task.status, task.attempt);
        self.part_mut(name, fail.grant.secret).failure = Some(failure);
    }

    /// The live grants on the other leases that the tasks in `slots` need, each with its task's grant.
    fn needs(&self, slots: &[Slot], at: &mut Moment) -> Vec<(Slot, Slot)> {
        let mut pairs = Vec::new();
        for &own in slots.iter().filter(|slot| slot.1.is_none()) {
            pairs.extend(
                self.with_needs(own.0)[1..]
                    .iter()
                    .map(|&need| ((need, None), own)),
            );
        }
        let now = if pairs.is_empty() { 0 } else { at.read() };
        pairs.retain(|&(need, own)| {
            self.find_live(need.0, self.leases[&own].token, None, now)
                .is_ok()
        });
        pairs
    }

    pub(super) fn extend_needs(&mut self, renewed: &[Slot], at: &mut Moment) {
        for (need, own) in self.needs(renewed, at) {
            let deadline = self.leases[&own]
                .expires_at
                .max(self.leases[&need].expires_at);
            self.lease_mut(need).expires_at = deadline;
        }
    }

    pub(super) fn free_needs(
        &mut self,
        by: Name,
        ended: &[Slot],
        by_holder: bool,
        at: &mut Moment,
    ) {
        let needs: BTreeSet<Slot> = self
            .needs(ended, at)
            .into_iter()
            .map(|(need, _)| need)
            .collect();
        for need in needs {
            if by_holder {
                self.give_up(need, Ending::Released, by);
            } else {
                self.end(need, Ending::Released, Some(by));
            }
        }
    }

    /// A revoke of a running task, or of a lease that one needs, revokes all that was granted with it.
    pub(super) fn revoke_together(&mut self, by: Name, revoked: Slot, at: &mut Moment) {
        let token = self.leases[&revoked].token;
        let running = (self.tasks.iter())
            .filter(|(_, task)| task.status == "running" && task.token == Some(token));
        let sets = running.map(|(name, _)| self.with_needs(name));
        let names: Vec<Name> = sets
            .filter(|names| names.contains(&revoked.0))
            .flatten()
            .collect();
        let now = at.read();
        for name in names {
            if let Ok(slot) = self.find_live(name, token, None, now) {
                self.end(slot, Ending::Revoked, Some(by));
            }
        }
    }

    /// Brings some queues up to date with the clock and with completions, ahead of any look at them.
    pub(super) fn settle(&mut self, by: Name, is_chosen: impl Fn(Name) -> bool, at: &mut Moment) {
        let chosen = self
            .tasks
            .iter()
            .filter(|(_, task)| is_chosen(task.queue()));
        let names: Vec<Name> = chosen.map(|(&name, _)| name).collect();
        if names.is_empty() || !(by == ROOT || self.keys.contains_key(by)) {
            return;
        }
        let is_due = |model: &Self, name: Name, status, now| {
            model.tasks[name].status == status && model.tasks[name].due_at <= now
        };
        let now = at.read();
        for &name in &names {
            if is_due(self, name, "running", now) {
                self.record_if_dead((name, None), now);
            }
        }
        let now = at.read();
        for &name in &names {
            if is_due(self, name, "running", now) {
                self.follow(name, now);
            }
        }
        let now = at.read();
        for &name in &names {
            if is_due(self, name, "delayed", now) {
                self.task_mut(name).status = "ready";
            }
            let met = self.met_prerequisites(&self.tasks[name]);
            if met.is_empty() {
                continue;
            }
            let task = self.task_mut(name);
            task.waits_for = &task.waits_for - &met;
            if task.status == "blocked" && task.waits_for.is_empty() {
                task.status = if now < task.due_at {
                    "delayed"
                } else {
                    "ready"
                };
                task.due_at = task.due_at.max(now);
            }
        }
    }

    /// The completions that `task` has yet to be told of.
    pub(super) fn met_prerequisites(&self, task: &Task) -> BTreeSet<Name> {
        let is_met = |name: &Name| {
            self.tasks
                .get(name)
                .is_some_and(|it| it.status == "completed")
        };
        task.waits_for.iter().copied().filter(is_met).collect()
    }
}
