//! A task's life: it is added, follows the grants of its lease, and becomes ready again with time.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{CopyOnWrite, Ending, Expected, Model, Moment, refusal};
use crate::call::{Enqueue, Fail, Name, NewTask, Suspend, split_task, task_id};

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
    pub is_suspended: bool,
    /// All that it came after or has waited for, whose results it may read.
    pub inputs: BTreeSet<Name>,
    /// Its last token before it was retried or reopened, and before it was reopened.
    pub earlier_token: Option<i64>,
    pub reopened_token: Option<i64>,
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

    pub fn is_finished(&self) -> bool {
        STATUSES[4..].contains(&self.status)
    }

    /// Ends a delay, and with it any wait.
    pub fn wake(&mut self) {
        (self.status, self.is_suspended) = ("ready", false);
        self.waits_for.clear();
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
    /// Each task with its status, its attempts, its date and what it waits for.
    pub fn tasks(&self) -> impl Iterator<Item = (Name, Name, i64, i64, &BTreeSet<Name>)> + Clone {
        (self.tasks.iter()).map(|(&name, task)| {
            (
                name,
                task.status,
                task.attempt,
                task.due_at,
                &task.waits_for,
            )
        })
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

    /// A name, and if it is a task, the other leases that it needs, and those that they need.
    pub(super) fn with_needs(&self, name: Name) -> Vec<Name> {
        let (mut names, mut index) = (vec![name], 0);
        while let Some(&name) = names.get(index) {
            for need in self.tasks.get(name).map_or(&[][..], |task| &task.spec.with) {
                if !names.contains(need) {
                    names.push(need);
                }
            }
            index += 1;
        }
        names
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
        if let Some(refused) = refused {
            return refused;
        }
        if added == 0
            && ask
                .tasks
                .iter()
                .any(|task| !before.contains_key(task.lease))
        {
            return super::UNDECIDED;
        }
        self.with_added(json!({}), Some(ask), &before)
    }

    /// `answer`, with what has come of `ask` since there were the tasks `before`.
    pub(super) fn with_added(
        &self,
        mut answer: Expected,
        ask: Option<&Enqueue>,
        before: &BTreeMap<Name, Task>,
    ) -> Expected {
        if let Some(ask) = ask {
            let is_new = |name| self.tasks.contains_key(name) && !before.contains_key(name);
            let existing = ask.tasks.iter().filter(|task| !is_new(task.lease));
            answer["added"] = (self.tasks.len() - before.len()).into();
            answer["existing"] = existing.map(|task| task_id(task.lease)).collect();
        }
        answer
    }

    /// Why none of the tasks can be added.
    pub(super) fn refuse_tasks(&self, ask: &Enqueue) -> Option<Expected> {
        let work = |task: &NewTask| {
            (
                task.payload,
                BTreeSet::from_iter(task.after.clone()),
                task.with.clone(),
            )
        };
        let differs = |new: &&NewTask| {
            self.tasks
                .get(new.lease)
                .is_some_and(|old| work(&old.spec) != work(new))
        };
        let ids: Vec<_> = ask
            .tasks
            .iter()
            .filter(differs)
            .map(|task| task_id(task.lease))
            .collect();
        if self.has_moved(ask.queue) {
            Some(refusal("moved"))
        } else if !self.has_prerequisites(ask) {
            Some(refusal("invalid_request"))
        } else {
            (!ask.keeps_existing && !ids.is_empty())
                .then(|| json!({"status": 409, "code": "task_exists", "ids": ids}))
        }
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

    /// A lease that is completed makes a completed task. One that is held makes a running one, unless it is blocked or needs others.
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
            Some(lease) if lease.is_live(now) && spec.with.is_empty() => "running",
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
            is_suspended: false,
            inputs: spec.after.iter().copied().collect(),
            earlier_token: None,
            reopened_token: None,
            spec: spec.clone().into(),
        }
    }

    /// Brings the task of each lease that has changed since the event `mark` into line with it.
    pub(super) fn follow_grants(&mut self, mark: usize, at: &mut Moment) {
        self.follow_some(mark, |_| true, at);
    }

    /// The same, but a task whose grant was found expired may be told later.
    pub(super) fn follow_requests(&mut self, mark: usize, at: &mut Moment) {
        self.follow_some(mark, |ended| ended != Some(Ending::Expired), at);
    }

    fn follow_some(&mut self, mark: usize, is_told: fn(Option<Ending>) -> bool, at: &mut Moment) {
        let mut changed = self.history.changed_since(mark);
        changed.retain(|&(name, token)| {
            let lease = self.exclusive(name).filter(|lease| lease.token == token);
            self.tasks.contains_key(name) && lease.is_some_and(|lease| is_told(lease.ended))
        });
        if !changed.is_empty() {
            let now = at.read();
            changed
                .into_iter()
                .for_each(|(name, _)| self.follow(name, now));
        }
    }

    pub(super) fn follow(&mut self, name: Name, now: i64) {
        let Some(&lease) = self.exclusive(name) else {
            return;
        };
        let task = self.task_mut(name);
        match (task.status, lease.ended) {
            ("running", None) => task.due_at = lease.expires_at,
            (_, None) => {
                (task.status, task.attempt, task.due_at) =
                    ("running", task.attempt + 1, lease.expires_at)
            }
            ("completed", Some(Ending::Completed)) => return,
            (_, Some(Ending::Completed)) => (task.status, task.due_at) = ("completed", now),
            // A worker that won its task after a wait, and was never heard from, may have died before that.
            ("running", Some(Ending::Expired)) if !lease.is_provisional || lease.has_written => {
                task.charge(EXPIRY_ERROR, lease.expires_at, None, false)
            }
            // A release or a revoke gives the attempt back, and a reopening all of them.
            ("running", Some(_)) => {
                (task.status, task.attempt, task.due_at) = ("ready", task.attempt - 1, now)
            }
            ("completed", Some(_)) => {
                (task.status, task.attempt, task.due_at) = (task.ready_or_blocked(), 0, now);
                (task.earlier_token, task.reopened_token) = (Some(lease.token), Some(lease.token));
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

    pub(super) fn suspend_task(&mut self, name: Name, ask: &Suspend, now: i64) {
        let waits_for = ask
            .until
            .iter()
            .copied()
            .filter(|name| !self.has_finished(name));
        let waits_for: BTreeSet<_> = waits_for.collect();
        let is_over = waits_for.is_empty() && (!ask.until.is_empty() || ask.delay_ms.is_none());
        let task = self.task_mut(name);
        (task.status, task.due_at) = match ask.delay_ms {
            _ if is_over => ("ready", now),
            Some(ms) => ("delayed", now + ms),
            None => ("blocked", now),
        };
        (task.attempt, task.is_suspended, task.waits_for) = (task.attempt - 1, !is_over, waits_for);
        task.inputs.extend(&ask.until);
    }

    fn has_finished(&self, name: Name) -> bool {
        self.is_completed(name) || self.tasks.get(name).is_some_and(Task::is_finished)
    }

    /// Brings some queues up to date with the clock and with completions, ahead of any look at them.
    pub(super) fn settle(&mut self, is_chosen: impl Fn(Name) -> bool, at: &mut Moment) {
        let chosen = self
            .tasks
            .iter()
            .filter(|(_, task)| is_chosen(task.queue()));
        let names: Vec<Name> = chosen.map(|(&name, _)| name).collect();
        let is_due = |model: &Self, name: Name, status, now| {
            model.tasks[name].status == status && model.tasks[name].due_at <= now
        };
        let (mark, now) = (self.history.len(), at.read());
        for &name in &names {
            if is_due(self, name, "running", now) {
                self.record_if_dead((name, None), now);
            }
        }
        self.follow_some(mark, |ended| ended == Some(Ending::Expired), at);
        let now = at.read();
        for &name in &names {
            if is_due(self, name, "running", now) {
                self.follow(name, now);
            }
        }
        let now = at.read();
        for &name in &names {
            if is_due(self, name, "delayed", now) {
                self.task_mut(name).wake();
            }
        }
        // What a suspended task waits for can be anywhere, so any look at a queue tells it.
        let told = self
            .tasks
            .iter()
            .filter(|(name, task)| task.is_suspended || names.contains(name));
        for name in told.map(|(&name, _)| name).collect::<Vec<_>>() {
            // A task of another queue may have been found expired only after this step.
            let is_later = |other: Name| {
                (self.tasks.get(other)).is_some_and(|task| !is_chosen(task.queue()))
                    && (at.shown.events.iter()).any(|event| event.is_death && event.lease == other)
            };
            let mut met = self.met_prerequisites(&self.tasks[name]);
            met.retain(|other| !is_later(other));
            self.tell_of_completions(name, &met, now);
        }
    }

    pub(super) fn tell_of_completions(&mut self, name: Name, met: &BTreeSet<Name>, now: i64) {
        if met.is_empty() {
            return;
        }
        let task = self.task_mut(name);
        task.waits_for = &task.waits_for - met;
        match task.status {
            _ if !task.waits_for.is_empty() => {}
            "blocked" if now < task.due_at && !task.is_suspended => task.status = "delayed",
            "blocked" => {
                task.due_at = task.due_at.max(now);
                task.wake();
            }
            "delayed" if task.is_suspended => {
                task.due_at = task.due_at.min(now);
                task.wake();
            }
            _ => {}
        }
    }

    /// Whether bringing `queue` up to date would change it.
    pub(super) fn is_behind(&self, queue: Name, now: i64) -> bool {
        let is_untold = |task| !self.met_prerequisites(task).is_empty();
        let is_due =
            |task: &Task| ["delayed", "running"].contains(&task.status) && task.due_at <= now;
        let exists = self.settings.contains_key(queue) || self.tasks_of(queue).next().is_some();
        self.tasks_of(queue)
            .any(|(_, task)| is_due(task) || is_untold(task))
            || (exists
                && self
                    .tasks
                    .values()
                    .any(|task| task.is_suspended && is_untold(task)))
    }

    /// The completions that `task` has yet to be told of.
    pub(super) fn met_prerequisites(&self, task: &Task) -> BTreeSet<Name> {
        let is_met = |name: &Name| match self.tasks.get(name) {
            _ if task.is_suspended => self.has_finished(name),
            other => other.is_some_and(|it| it.status == "completed"),
        };
        task.waits_for.iter().copied().filter(is_met).collect()
    }
}
