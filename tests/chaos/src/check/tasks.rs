//! What is promised of tasks, by the workers' own answers and by the server's log.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::CLOCK_SLACK_MS;
use crate::history::History;
use crate::tasks::{self, Request};

/// For each task, the tokens that it was claimed under, whether or not a worker heard.
fn attempts(history: &tasks::History) -> HashMap<&str, BTreeSet<u64>> {
    let logged = history
        .events_of("acquired")
        .map(|(_, id, token)| (id, token));
    let told = history
        .claims()
        .map(|(_, claim)| (claim.id.as_str(), claim.token));
    let mut attempts = HashMap::<_, BTreeSet<_>>::new();
    for (id, token) in logged.chain(told) {
        attempts.entry(id).or_default().insert(token);
    }
    attempts
}

/// Every acknowledged task and result is there, and the drained queue has left none without cause.
pub fn no_task_lost(History { tasks: history, .. }: &History) -> Vec<String> {
    let attempts = attempts(history);
    let is_completed = |id: &String| {
        history
            .finals
            .get(id)
            .is_some_and(|last| last.status == "completed")
    };
    let mut violations = Vec::new();
    for (op, task) in history.tasks() {
        let (id, last) = (&task.id, history.finals.get(&task.id));
        let is_accounted_for = match last.map(|last| last.status.as_str()) {
            None => !op.is_acknowledged(),
            Some("completed") => last.is_some_and(|last| last.value.is_some()),
            Some("failed") => {
                attempts.get(id.as_str()).map_or(0, BTreeSet::len) >= task.max_attempts
            }
            Some("blocked") => !task.after.iter().all(is_completed),
            Some(_) => false,
        };
        violations.extend(
            (!is_accounted_for).then(|| format!("{id} was added, and ended up as {last:?}")),
        );
    }
    for (_, id, token) in history.finishes().filter(|(op, ..)| op.is_acknowledged()) {
        let last = history.finals.get(id);
        let is_kept =
            last.is_some_and(|last| last.status == "completed" && last.value == Some(token));
        violations.extend(
            (!is_kept).then(|| format!("{id} was finished by {token}, and ended up as {last:?}")),
        );
    }
    violations
}

pub fn no_task_completed_twice(History { tasks: history, .. }: &History) -> Vec<String> {
    let mut logged = BTreeMap::<&str, Vec<u64>>::new();
    for (_, id, token) in history.events_of("completed") {
        logged.entry(id).or_default().push(token);
    }
    for (_, id, token) in history.finishes().filter(|(op, ..)| op.is_acknowledged()) {
        let tokens = logged.entry(id).or_default();
        tokens.extend((!tokens.contains(&token)).then_some(token));
    }
    let repeated = logged.into_iter().filter(|(_, tokens)| tokens.len() > 1);
    repeated
        .map(|(id, tokens)| format!("{id} was completed by each of {tokens:?}"))
        .collect()
}

/// No claim precedes a prerequisite's completion in the log, or was answered before its finish was sent.
pub fn dependencies_come_first(History { tasks: history, .. }: &History) -> Vec<String> {
    let after: HashMap<_, _> = history
        .tasks()
        .map(|(_, task)| (task.id.as_str(), &task.after))
        .collect();
    let prerequisites = |id| {
        after
            .get(id)
            .copied()
            .into_iter()
            .flatten()
            .map(String::as_str)
    };
    let completed: HashMap<_, _> = history
        .events_of("completed")
        .map(|(index, id, _)| (id, index))
        .collect();
    let is_the_result = |id: &str, token| {
        history
            .finals
            .get(id)
            .is_some_and(|last| last.value == Some(token))
    };
    let finishes = history
        .finishes()
        .filter(|&(_, id, token)| is_the_result(id, token));
    let finished: HashMap<_, _> = finishes.map(|(op, id, _)| (id, op.sent.ns)).collect();

    let mut violations = Vec::new();
    for (index, id, _) in history.events_of("acquired") {
        let unmet =
            prerequisites(id).filter(|other| completed.get(other).is_none_or(|&at| index < at));
        violations.extend(
            unmet.map(|other| format!("the log has {id} claimed before {other} was completed")),
        );
    }
    for (op, claim) in history.claims() {
        let unmet = prerequisites(&claim.id)
            .filter(|other| finished.get(other).is_none_or(|&ns| op.ended.ns < ns));
        violations.extend(
            unmet.map(|other| format!("a worker had {} before {other} was finished", claim.id)),
        );
    }
    violations
}

/// A task that was won after a wait and then ran out may have used no attempt.
pub fn no_task_tried_too_often(History { tasks: history, .. }: &History) -> Vec<String> {
    let mut attempts = attempts(history);
    let expiries = history.events.iter().filter(|it| it.kind == "expired");
    for event in expiries.filter(|it| it.holder.starts_with(tasks::WAITER)) {
        for tokens in attempts.values_mut() {
            tokens.remove(&event.token);
        }
    }
    let excess = history.tasks().filter_map(|(_, task)| {
        let count = attempts.get(task.id.as_str())?.len();
        (count > task.max_attempts).then(|| {
            format!(
                "{} was tried {count} times, of {} allowed",
                task.id, task.max_attempts
            )
        })
    });
    excess.collect()
}

/// A follow-up exists only if its finish gave the task its result, and was sent before its deadline.
pub fn no_stale_follow_up(History { tasks: history, .. }: &History) -> Vec<String> {
    let deadlines: HashMap<_, _> = history
        .claims()
        .map(|(_, claim)| (claim.token, claim.expires_at))
        .collect();
    let stale = history
        .tasks()
        .filter(|(_, task)| history.finals.contains_key(&task.id))
        .filter_map(|(op, task)| {
            let Request::Finish { id, token, .. } = &op.request else {
                return None;
            };
            let is_late = deadlines
                .get(token)
                .is_some_and(|&ms| ms + CLOCK_SLACK_MS < op.sent.wall_ms);
            let is_the_result = history
                .finals
                .get(id)
                .is_some_and(|last| last.value == Some(*token));
            (is_late || !is_the_result)
                .then(|| format!("{} was added by {token}, which had lost {id}", task.id))
        });
    stale.collect()
}
