//! A queue's settings, and how many tasks they let start.

use serde_json::json;

use super::{Expected, Model, Moment, UNDECIDED, refusal};
use crate::call::{Name, SetQueue};

/// A limit of 0 is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Settings {
    paused: bool,
    concurrency: usize,
    /// So many starts in so many milliseconds.
    rate: (usize, i64),
    pub keep_ms: i64,
    /// As many of the latest starts as the rate allows, oldest first.
    starts: Vec<i64>,
}

impl Settings {
    fn trim(&mut self) {
        (self.starts).drain(..self.starts.len().saturating_sub(self.rate.0));
    }
}

impl Model {
    pub(super) fn set_queue(&mut self, by: Name, ask: &SetQueue, at: &mut Moment) -> Expected {
        self.settle(|queue| queue == ask.queue, at);
        if !self.admits(by, at) || self.has_moved(ask.queue) {
            return match (self.admits(by, at), self.has_moved(ask.queue)) {
                (false, _) => refusal("unauthorized"),
                (true, true) => refusal("moved"),
                (true, false) => UNDECIDED,
            };
        }
        let own = self.settings.entry(ask.queue).or_default();
        own.paused = ask.paused.unwrap_or(own.paused);
        own.concurrency = ask.concurrency.unwrap_or(own.concurrency);
        own.rate = ask.rate.unwrap_or(own.rate);
        own.keep_ms = ask.keep_ms.unwrap_or(own.keep_ms);
        own.trim();
        self.settings.retain(|_, it| *it != Settings::default());
        self.history.push_for_queue("configured", ask.queue, by);
        self.describe_queue(by, ask.queue, at)
    }

    pub(super) fn describe_queue(&self, by: Name, queue: Name, at: &Moment) -> Expected {
        let own = self.settings.get(queue).cloned().unwrap_or_default();
        let (count, per_ms) = own.rate;
        let mut shown = json!({
            "queue": queue, "counts": self.counts(queue), "paused": own.paused,
            "concurrency": (own.concurrency > 0).then_some(own.concurrency),
            "rate": (count > 0).then(|| json!({"count": count, "per_ms": per_ms})),
            "keep_ms": (own.keep_ms > 0).then_some(own.keep_ms),
        });
        if at.is_still() {
            shown["waiting_for"] = self.waits_of_queue(by, queue, at.last()).into();
        }
        shown
    }

    /// How many more of the queue's tasks each of its limits lets start.
    fn limits(&self, queue: Name, now: i64) -> Vec<(Name, usize)> {
        let Some(own) = self.settings.get(queue) else {
            return Vec::new();
        };
        let left =
            |name, limit: usize, used| (limit > 0).then(|| (name, limit.saturating_sub(used)));
        let running = self
            .tasks_of(queue)
            .filter(|(_, it)| it.status == "running");
        let recent = own.starts.iter().filter(|&&at| now < at + own.rate.1);
        let limits = [
            own.paused.then_some(("paused", 0)),
            left("concurrency", own.concurrency, running.count()),
            left("rate", own.rate.0, recent.count()),
        ];
        limits.into_iter().flatten().collect()
    }

    pub(super) fn room(&self, queue: Name, now: i64) -> usize {
        let each = self.limits(queue, now).into_iter().map(|(_, left)| left);
        each.min().unwrap_or(usize::MAX)
    }

    pub(super) fn limits_reached(&self, queue: Name, now: i64) -> Vec<Name> {
        let reached = self.limits(queue, now).into_iter().filter(|it| it.1 == 0);
        reached.map(|(name, _)| name).collect()
    }

    /// Whether `queue` has room for those of `names` that are its tasks, and are not running already.
    pub(super) fn has_room(&self, queue: Name, names: &[Name], now: i64) -> bool {
        let starting = (self.tasks_of(queue))
            .filter(|(name, task)| names.contains(name) && task.status != "running");
        starting.count() <= self.room(queue, now)
    }

    pub(super) fn note_start(&mut self, queue: Name, now: i64) {
        if let Some(own) = self.settings.get_mut(queue) {
            own.starts.push(now);
            own.trim();
        }
    }
}
