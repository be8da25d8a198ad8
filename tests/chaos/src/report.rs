//! Counts what a run reached, so that one in which nothing happened shows.

use std::collections::BTreeMap;

use crate::history::{History, Operation, Outcome, Request};

pub fn report(history: &History) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for op in &history.operations {
        *counts.entry(label(op)).or_default() += 1;
    }
    let unseen = history
        .events_of("acquired")
        .count()
        .saturating_sub(history.grants().len());
    let totals = [
        ("operations", history.operations.len()),
        ("kills", history.kills),
        ("leases", history.finals.len()),
        ("grants that expired", history.events_of("expired").count()),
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
        Outcome::Refused(refusal) => &serde_json::to_value(refusal)
            .unwrap()
            .to_string()
            .replace('"', ""),
        Outcome::Unknown => "unknown",
        Outcome::Unexpected(_) => "unexpected",
        _ => "ok",
    };
    format!("{request}: {outcome}")
}
