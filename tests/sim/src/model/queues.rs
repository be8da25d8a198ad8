//! Queues as a whole: their lists and counts, and an administrator's changes.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Ending, Expected, Model, Moment, STATUSES, Task, may_see, refusal};
use crate::call::{Action, Change, Name, task_id};

impl Model {
    fn counts(&self, queue: Name) -> Expected {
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

    pub(super) fn no_task(&self, queue: Name, now: i64) -> Expected {
        let tasks = || self.tasks_of(queue).map(|(_, task)| task);
        let is_timed = |task: &Task| ["delayed", "running"].contains(&task.status);
        let more = tasks().any(|task| {
            (is_timed(task) && task.due_at <= now) || !self.met_prerequisites(task).is_empty()
        });
        let drained = !more && !tasks().any(|task| is_timed(task) || task.status == "ready");
        json!({"status": 409, "code": "no_task", "counts": self.counts(queue), "drained": drained, "more": more.then_some(true)})
    }

    pub(super) fn list_queues(&mut self, by: Name, prefix: Name, at: &mut Moment) -> Expected {
        let is_listed = |queue: Name| queue.starts_with(prefix) && may_see(by, queue);
        self.settle(by, is_listed, at);
        if !self.admits(by, at) {
            return refusal("unauthorized");
        }
        let queues: BTreeSet<Name> = self
            .tasks
            .values()
            .map(Task::queue)
            .filter(|queue| is_listed(queue))
            .collect();
        let show = |queue| json!({"queue": queue, "counts": self.counts(queue)});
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
        self.settle(by, |other| other == queue, at);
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
            tasks.sort_by_key(|(_, task)| (rank(task), task.due_at, task.number));
        }
        if only.is_some() && tasks.is_empty() {
            return refusal("not_found");
        }
        let shown: Vec<_> = tasks
            .into_iter()
            .map(|(name, task)| self.describe_task(name, task, key))
            .collect();
        json!({"tasks": shown, "next": null})
    }

    fn describe_task(&self, name: Name, task: &Task, key: Option<Name>) -> Expected {
        let status_of =
            |&name: &Name| (name, self.tasks.get(name).map_or("purged", |it| it.status));
        let mut blockers: Vec<_> = task
            .waits_for
            .iter()
            .filter(|_| task.status == "blocked")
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
        (shown["holder"], shown["token"]) = (holder.into(), token.into());
        shown["ready_at"] = (task.status == "delayed").then_some(task.due_at).into();
        shown["blocked_by"] = (blockers.into_iter())
            .map(|(name, status)| json!({"id": task_id(name), "status": status}))
            .collect();
        shown["value"] = key
            .and_then(|key| self.entries.get(&(name, key))?.value)
            .into();
        shown
    }

    fn selected(&self, change: &Change) -> Vec<Name> {
        let statuses: &[Name] = match (change.action, &change.status) {
            (_, Some(status)) => std::slice::from_ref(status),
            (Action::Retry, _) if change.tasks.is_empty() => &["failed"],
            (Action::Retry, _) => &["failed", "cancelled", "delayed"],
            (Action::Cancel, _) => &["blocked", "delayed", "ready", "running"],
            (Action::Purge, _) => &["completed", "failed", "cancelled"],
        };
        let is_named = |name| change.tasks.is_empty() || change.tasks.contains(&name);
        let tasks = self
            .tasks_of(change.queue)
            .filter(|&(name, task)| is_named(name) && statuses.contains(&task.status));
        tasks.map(|(name, _)| name).collect()
    }

    pub(super) fn change_tasks(&mut self, by: Name, change: &Change, at: &mut Moment) -> Expected {
        self.settle(by, |queue| queue == change.queue, at);
        let mark = self.history.len();
        let now = at.read();
        let mut names = self.selected(change);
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
            self.wake(mark, at);
        } else if !self.admits(by, at) {
            return refusal("unauthorized");
        }
        json!({"changed": names.len(), "more": !self.selected(change).is_empty()})
    }

    fn retry(&mut self, name: Name, now: i64) {
        let task = self.task_mut(name);
        if task.status != "delayed" {
            task.attempt = 0;
        }
        (task.status, task.due_at) = (task.ready_or_blocked(), now);
    }

    /// This fences a running worker, on the task and on the other leases that it needs.
    fn cancel(&mut self, by: Name, name: Name, now: i64) {
        let task = self.task_mut(name);
        let running = task.token.filter(|_| task.status == "running");
        (task.status, task.due_at) = ("cancelled", now);
        for lease in self.with_needs(name) {
            if let Some(Ok(slot)) = running.map(|token| self.find_unended(lease, token, None)) {
                self.end(slot, Ending::Revoked, Some(by));
            }
        }
    }

    /// The lease and its state go with the task, unless somebody holds it.
    fn purge(&mut self, name: Name) {
        self.tasks.remove(name);
        if self
            .exclusive(name)
            .is_none_or(|lease| lease.ended.is_some())
        {
            self.leases.remove(&(name, None));
            self.entries.retain(|&(lease, _), _| lease != name);
        }
    }
}
