//! Counts what a run reached, so that one in which nothing happened shows.

use std::collections::BTreeMap;

use crate::history::{History, Operation, Outcome, Refusal, Request};
use crate::tasks;

pub fn report(history: &History) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    let of_tasks = history.tasks.operations.iter().map(task_label);
    let finals = (history.tasks.finals.values()).map(|last| format!("tasks: {}", last.status));
    for label in history
        .operations
        .iter()
        .map(label)
        .chain(of_tasks)
        .chain(finals)
    {
        *counts.entry(label).or_default() += 1;
    }
    let unseen = history
        .events_of("acquired")
        .count()
        .saturating_sub(history.grants().len());
    let totals = [
        (
            "operations",
            history.operations.len() + history.tasks.operations.len(),
        ),
        ("kills", history.kills),
        ("leases", history.finals.len()),
        ("grants that expired", history.events_of("expired").count()),
        (
            "claims that expired",
            history.tasks.events_of("expired").count(),
        ),
        ("grants that no client heard of", unseen),
    ];
    counts.extend(totals.map(|(name, count)| (format!("total: {name}"), count as u64)));
    let actions = history.proxy.iter();
    counts.extend(actions.map(|(action, &count)| (format!("proxy: {action}"), count)));
    counts
}

fn label(op: &Operation) -> String {
    let request = match op.request {
        Request::Acquire { .. } => "acquire",
        Request::Renew { .. } => "renew",
        Request::Release { .. } => "release",
        Request::Check { .. } => "check",
        Request::Write(_) => "write",
        Request::Read => "read",
    };
    let outcome = match &op.outcome {
        Outcome::Granted(grant) if grant.replayed => "replayed",
        Outcome::Done { replayed: true } => "replayed",
        Outcome::Held { by: Some(_) } => "held",
        Outcome::Held { by: None } => "queued",
        Outcome::Refused(refusal) => &code(*refusal),
        Outcome::Unknown => "unknown",
        Outcome::Unexpected(_) => "unexpected",
        _ => "ok",
    };
    format!("{request}: {outcome}")
}

fn task_label(op: &tasks::Operation) -> String {
    let request = match op.request {
        tasks::Request::Enqueue(_) => "enqueue",
        tasks::Request::Claim => "claim",
        tasks::Request::Finish {
            follow_up: None, ..
        } => "finish",
        tasks::Request::Finish { .. } => "finish with a follow-up",
        tasks::Request::Fail { .. } => "fail",
    };
    let outcome = match op.outcome {
        tasks::Outcome::Claimed(_) | tasks::Outcome::Done => "ok",
        tasks::Outcome::NoTask { .. } => "no_task",
        tasks::Outcome::Refused(refusal) => &code(refusal),
        tasks::Outcome::Unknown => "unknown",
        tasks::Outcome::Unexpected(_) => "unexpected",
    };
    format!("{request}: {outcome}")
}

fn code(refusal: Refusal) -> String {
    serde_json::to_string(&refusal).unwrap().replace('"', "")
}
