//! Queues as a whole: their lists and counts, and an administrator's changes.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Ending, Expected, Lease, Model, Moment, STATUSES, Slot, Task, may_see, refusal};
use crate::call::{Action, Age, Change, Name, covers, task_id};

impl Model {
    pub(super) fn counts(&self, queue: Name) -> Expected {
        let count = |status| {
            self.tasks_of(queue)
                .filter(|(_, task)| task.status == status)
                .count()
        };
        STATUSES
            .into_iter()
            .map(|status| (status, count(status)))
            .collect()
    }

    pub(super) fn no_task(&self, queue: Name, more: bool) -> Expected {
        let is_open = |task: &Task| ["delayed", "ready", "running"].contains(&task.status);
        let drained = !more && !self.tasks_of(queue).any(|(_, task)| is_open(task));
        json!({"status": 409, "code": "no_task", "counts": self.counts(queue), "drained": drained, "more": more.then_some(true)})
    }

    pub(super) fn list_queues(&mut self, by: Name, prefix: Name, at: &mut Moment) -> Expected {
        let is_listed = |queue: Name| queue.starts_with(prefix) && may_see(by, queue);
        self.settle(is_listed, at);
        if !self.admits(by, at) {
            return refusal("unauthorized");
        }
        let queues: BTreeSet<Name> = self
            .tasks
            .values()
            .map(Task::queue)
            .chain(self.settings.keys().copied())
            .filter(|queue| is_listed(queue))
            .collect();
        let show = |queue| self.describe_queue(by, queue, at);
        json!({"queues": queues.into_iter().map(show).collect::<Vec<_>>(), "next": null})
    }

    pub(super) fn list_tasks(
        &mut self,
        by: Name,
        queue: Name,
        status: Option<Name>,
        only: Option<Name>,
        key: Option<Name>,
        at: &mut Moment,
    ) -> Expected {
        self.settle(|other| other == queue, at);
        if !self.admits(by, at) {
            return refusal("unauthorized");
        }
        let mut tasks: Vec<_> = self.tasks_of(queue).collect();
        tasks.retain(|&(name, task)| {
            status.is_none_or(|it| it == task.status) && only.is_none_or(|it| it == name)
        });
        if let Some(status) = status {
            let rank = |task: &Task| {
                if status == "ready" {
                    -task.spec.priority
                } else {
                    0
                }
            };
            // The service may put those last that it has had to pass over.
            let is_aside =
                |name| (at.shown.tables.tasks.get(name)).is_some_and(|row| row.is_set_aside);
            tasks.sort_by_key(|&(name, task)| {
                (is_aside(name), rank(task), task.due_at, task.number)
            });
        }
        if only.is_some() && tasks.is_empty() {
            return refusal("not_found");
        }
        let show = |(name, task)| {
            let mut shown = self.describe_task(name, task, key);
            if at.is_still() {
                shown["waiting_for"] = self.waits_of_task(by, task, at.last()).into();
            }
            shown
        };
        let shown: Vec<_> = tasks.into_iter().map(show).collect();
        json!({"tasks": shown, "next": null})
    }

    fn describe_task(&self, name: Name, task: &Task, key: Option<Name>) -> Expected {
        let status_of =
            |&name: &Name| (name, self.tasks.get(name).map_or("purged", |it| it.status));
        let mut blockers: Vec<_> = task
            .waits_for
            .iter()
            .filter(|_| task.status == "blocked")
            .filter(|name| {
                !task.is_suspended
                    || self
                        .tasks
                        .get(*name)
                        .is_some_and(|it| it.queue() == task.queue())
            })
            .map(status_of)
            .collect();
        blockers.sort_by_key(|(_, status)| !["failed", "cancelled", "purged"].contains(status));
        let (holder, token) = self
            .exclusive(name)
            .map(|lease| (lease.holder, lease.token))
            .unzip();
        let mut shown = task.show();
        shown["status"] = task.status.into();
        shown["priority"] = task.spec.priority.into();
        (shown["holder"], shown["token"]) = (holder.into(), task.token.or(token).into());
        shown["ready_at"] = (task.status == "delayed").then_some(task.due_at).into();
        shown["blocked_by"] = (blockers.into_iter())
            .map(|(name, status)| json!({"id": task_id(name), "status": status}))
            .collect();
        shown["value"] = key
            .and_then(|key| {
                self.entries
                    .get(&(name, key))
                    .filter(|entry| Some(entry.token) > task.earlier_token)?
                    .value
            })
            .into();
        shown
    }

    /// The tasks that fit `change`, and those of them that a purge must keep.
    fn selected(&self, change: &Change, now: i64) -> (Vec<Name>, Vec<Name>) {
        let statuses: &[Name] = match (change.action, &change.status) {
            (_, Some(status)) => std::slice::from_ref(status),
            (Action::Retry, _) if change.tasks.is_empty() => &["failed"],
            (Action::Retry, _) => &["failed", "cancelled", "delayed"],
            (Action::Cancel, _) => &["blocked", "delayed", "ready", "running"],
            (Action::Purge, _) => &["completed", "failed", "cancelled"],
        };
        let latest = |name, task: &Task| task.token.or(self.exclusive(name).map(|it| it.token));
        let is_old = |task: &Task| match change.age {
            Age::Any => true,
            Age::AtLeast(ms) => task.due_at + ms <= now,
            Age::FinishedBy(instant) => task.due_at <= instant,
            Age::BySetting => (self.settings.get(change.queue))
                .is_some_and(|it| it.keep_ms > 0 && task.due_at + it.keep_ms <= now),
        };
        let tasks = self.tasks_of(change.queue).filter(|&(name, task)| {
            change.names(name, latest(name, task))
                && statuses.contains(&task.status)
                && is_old(task)
        });
        (tasks.map(|(name, _)| name))
            .partition(|name| change.action != Action::Purge || !self.is_in_use(name, now))
    }

    /// Whether an unfinished task may read this one's result, or a grant overlaps it.
    fn is_in_use(&self, name: Name, now: i64) -> bool {
        let is_held = |(&slot, lease): (&Slot, &Lease)| {
            covers(slot.0, name)
                && (lease.is_live(now) || (slot == (name, None) && lease.ended.is_none()))
        };
        self.tasks
            .values()
            .any(|task| !task.is_finished() && task.inputs.contains(name))
            || self.leases.iter().any(is_held)
    }

    pub(super) fn change_tasks(&mut self, by: Name, change: &Change, at: &mut Moment) -> Expected {
        self.settle(|queue| queue == change.queue, at);
        let mark = self.history.len();
        let (mut names, kept) = self.selected(change, at.read());
        let (chosen, now) = (names.len(), at.read());
        names.retain(|_| self.is_admitted(by, now));
        for &name in &names {
            match change.action {
                Action::Retry => self.retry(name, now),
                Action::Cancel => self.cancel(by, name, now),
                Action::Purge => self.purge(name),
            }
        }
        if !names.is_empty() {
            let kind = match change.action {
                Action::Retry => "retried",
                Action::Cancel => "cancelled",
                Action::Purge => "purged",
            };
            self.history.push_for_queue(kind, change.queue, by);
            self.follow_grants(mark, at);
        } else if !self.admits(by, at) {
            return refusal("unauthorized");
        }
        let more = self.is_behind(change.queue, at.read()) || names.len() < chosen;
        let kept = (change.action == Action::Purge).then_some(kept.len());
        json!({"changed": names.len(), "kept": kept, "more": more})
    }

    fn retry(&mut self, name: Name, now: i64) {
        let task = self.task_mut(name);
        if task.status != "delayed" {
            (task.attempt, task.earlier_token) = (0, task.token);
        }
        if task.status == "delayed" || task.waits_for.is_empty() {
            task.wake();
        }
        (task.status, task.due_at) = (task.ready_or_blocked(), now);
    }

    /// This fences a running worker, on the task and on the other leases that it needs.
    fn cancel(&mut self, by: Name, name: Name, now: i64) {
        let task = self.task_mut(name);
        let running = task.token.filter(|_| task.status == "running");
        (task.status, task.due_at) = ("cancelled", now);
        if let Some(Ok(slot)) = running.map(|token| self.find_unended(name, token, None)) {
            self.end_tied(slot, Ending::Revoked, Some(by));
        }
    }

    /// The lease and its state go with the task.
    fn purge(&mut self, name: Name) {
        self.tasks.remove(name);
        self.leases.remove(&(name, None));
        self.drop_values(name);
    }
}
