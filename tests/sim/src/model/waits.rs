//! What a list may give as the reason why a task does not start. Any true one will do.

use serde_json::json;

use super::{Expected, Model, Task, may_see};
use crate::call::{Name, covers, overlap};

impl Model {
    /// Everything that keeps `task` back, as `by` may be told of it.
    pub(super) fn waits_of_task(&self, by: Name, task: &Task, now: i64) -> Vec<Expected> {
        let awaited = |&name: &Name| {
            let reason = match self.tasks.get(name) {
                None if task.is_suspended => json!("completion"),
                _ if self.waits_on(name, task.spec.lease) => json!(["cycle", "task"]),
                _ => json!("task"),
            };
            about(by, reason, name)
        };
        match task.status {
            "blocked" | "delayed" if !task.waits_for.is_empty() => {
                task.waits_for.iter().map(awaited).collect()
            }
            "delayed" => vec![json!({"reason": "delay", "until": task.due_at})],
            "ready" => {
                let mut waits = self.waits_of_needs(by, task, now);
                waits.extend(self.waits_of_all(by, task.queue(), now));
                waits
            }
            _ => Vec::new(),
        }
    }

    /// The same for a queue, which has none if one of its tasks can start.
    pub(super) fn waits_of_queue(&self, by: Name, queue: Name, now: i64) -> Vec<Expected> {
        let mut waits = Vec::new();
        for (_, task) in self.tasks_of(queue) {
            let own = self.waits_of_task(by, task, now);
            if task.status == "ready" && own.is_empty() {
                return own;
            }
            waits.extend(own);
        }
        if self.limits_reached(queue, now).contains(&"paused") {
            waits.push(json!({"reason": "paused"}));
        }
        waits
    }

    /// Whether `name` is `task`, or is blocked by it, directly or through others.
    fn waits_on(&self, name: Name, task: Name) -> bool {
        let (mut reached, mut index) = (vec![name], 0);
        while let Some(name) = reached.get(index) {
            for other in self
                .tasks
                .get(name)
                .into_iter()
                .flat_map(|it| &it.waits_for)
            {
                if !reached.contains(other) {
                    reached.push(other);
                }
            }
            index += 1;
        }
        reached.contains(&task)
    }

    fn waits_of_needs(&self, by: Name, task: &Task, now: i64) -> Vec<Expected> {
        let names = self.with_needs(task.spec.lease);
        let is_needed = |other| names.iter().any(|name| overlap(name, other));
        let mut waits = self.holders_of(by, is_needed, now);
        for &name in &names[1..] {
            if self.is_completed(name) {
                waits.push(about(by, json!("lease"), name));
            }
            let moved = self.closed.filter(|prefix| overlap(prefix, name));
            waits.extend(moved.map(|prefix| about(by, json!("lease"), prefix)));
            let cannot_start = |need: &Task| match need.status {
                "ready" => !self.has_room(need.queue(), &names, now),
                status => status != "running",
            };
            if self.tasks.get(name).is_some_and(cannot_start) {
                waits.push(about(by, json!("task"), name));
            }
        }
        waits
    }

    /// What keeps every task of `queue` back.
    fn waits_of_all(&self, by: Name, queue: Name, now: i64) -> Vec<Expected> {
        let mut waits = self.holders_of(by, |other| covers(other, queue), now);
        let limits = self.limits_reached(queue, now).into_iter();
        waits.extend(limits.map(|reason| json!({"reason": reason})));
        waits
    }

    /// The grants, reservations and waiters of the names that `is_wanted`.
    fn holders_of(&self, by: Name, is_wanted: impl Fn(Name) -> bool, now: i64) -> Vec<Expected> {
        let mut found = Vec::new();
        for (&(name, _), lease) in self.leases.iter() {
            found.extend(lease.is_live(now).then_some((name, lease.holder)));
            found.extend(lease.reservation(now).map(|(holder, _)| (name, holder)));
        }
        for place in self.queue.iter().filter(|place| place.stands(now)) {
            found.extend(place.names().map(|name| (name, place.wish.holder)));
        }
        found.retain(|&(name, _)| is_wanted(name));
        let show = |(name, holder)| {
            let mut wait = about(by, json!("lease"), name);
            wait["holder"] = may_see(by, name).then_some(holder).into();
            wait
        };
        found.into_iter().map(show).collect()
    }
}

fn about(by: Name, reason: Expected, name: Name) -> Expected {
    json!({"reason": reason, "lease": may_see(by, name).then_some(name)})
}
