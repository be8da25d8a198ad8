use std::collections::{HashMap, HashSet};

use super::CLOCK_SLACK_MS;
use crate::history::{History, Operation, Outcome, Request, Then, Write};

fn acknowledged(op: &Operation) -> bool {
    matches!(op.outcome, Outcome::Done { .. })
}

fn describe(op: &Operation, write: &Write) -> String {
    format!("{}: write ({}, {})", op.lease, write.token, write.seq)
}

/// Tells whether anything shows that a write took effect: its answer, the final state or the log.
fn evidence(history: &History) -> impl Fn(&Operation, &Write) -> bool {
    let logged: HashSet<_> = history
        .events_of("written")
        .map(|e| (e.token, e.seq))
        .collect();
    move |op, write| {
        acknowledged(op)
            || history.survives(op, write)
            || logged.contains(&(write.token, Some(write.seq)))
    }
}

/// Every acknowledged element is in its final set, and the counter has counted them all.
pub fn no_write_lost(history: &History) -> Vec<String> {
    let lost = history
        .writes()
        .filter(|(op, write)| acknowledged(op) && !history.survives(op, write))
        .map(|(op, write)| format!("{} was acknowledged and is gone", describe(op, write)));
    let undercounted = history
        .finals
        .iter()
        .filter(|(_, last)| last.counter < last.set.len() as u64)
        .map(|(lease, last)| {
            format!(
                "{lease}: {} elements, counted {}",
                last.set.len(),
                last.counter
            )
        });
    lost.chain(undercounted).collect()
}

/// No counter ran ahead of its set, and the log has each write, grant and release once.
pub fn nothing_applied_twice(history: &History) -> Vec<String> {
    let overcounted = history
        .finals
        .iter()
        .filter(|(_, last)| last.counter > last.set.len() as u64)
        .map(|(lease, last)| {
            format!(
                "{lease}: {} elements, counted {}",
                last.set.len(),
                last.counter
            )
        });
    let mut seen = HashSet::new();
    let logged_twice = history
        .events
        .iter()
        .filter(|event| !seen.insert((&event.kind, &event.holder, event.seq)))
        .map(|event| format!("logged a second time: {event:?}"));
    overcounted.chain(logged_twice).collect()
}

/// A write first sent after its grant was released, replaced or past its deadline never applied.
pub fn no_stale_write(history: &History) -> Vec<String> {
    let applied = evidence(history);
    let (ended_ns, deadlines) = (known_endings(history), final_deadlines(history));
    let mut violations = Vec::new();
    for (op, write) in history.writes().filter(|(op, write)| applied(op, write)) {
        let reason = if ended_ns
            .get(&write.token)
            .is_some_and(|&ns| ns < op.sent.ns)
        {
            "its grant was released or replaced"
        } else if deadlines
            .get(&write.token)
            .is_some_and(|&ms| ms + CLOCK_SLACK_MS < op.sent.wall_ms)
        {
            "its grant's deadline"
        } else {
            continue;
        };
        violations.push(format!(
            "{} applied, though sent after {reason}",
            describe(op, write)
        ));
    }
    violations
}

/// For each token, when a client was first told of its release or of a later grant of its lease.
fn known_endings(history: &History) -> HashMap<u64, i64> {
    let mut endings = HashMap::new();
    let mut note = |token, ns: i64| {
        let earliest = endings.entry(token).or_insert(ns);
        *earliest = ns.min(*earliest);
    };
    for op in history.operations.iter().filter(|op| acknowledged(op)) {
        if let Request::Release { token }
        | Request::Write(Write {
            token,
            then: Some(Then::Release),
            ..
        }) = op.request
        {
            note(token, op.ended.ns);
        }
    }
    let mut grants = history.grants();
    grants.sort_by_key(|acquired| acquired.grant.token);
    let mut successors = HashMap::new();
    for acquired in grants.iter().rev() {
        let first_told = successors.entry(&acquired.op.lease).or_insert(i64::MAX);
        note(acquired.grant.token, *first_told);
        *first_told = acquired.op.ended.ns.min(*first_told);
    }
    endings
}

/// A grant that nobody tried to renew keeps its first deadline. An unanswered renewal may have
/// moved any other's, so for those the deadline is the one that the log says it expired at.
fn final_deadlines(history: &History) -> HashMap<u64, i64> {
    let grants = history.grants();
    let mut deadlines: HashMap<_, _> = grants
        .iter()
        .map(|a| (a.grant.token, a.grant.expires_at))
        .collect();
    for op in &history.operations {
        if let Request::Renew { token }
        | Request::Write(Write {
            token,
            then: Some(Then::Renew),
            ..
        }) = op.request
        {
            deadlines.remove(&token);
        }
    }
    for event in history.events_of("expired") {
        if let Some(expires_at) = event.expires_at {
            deadlines.entry(event.token).or_insert(expires_at);
        }
    }
    deadlines
}

/// A write that the server saw once and refused left no trace.
pub fn refusals_change_nothing(history: &History) -> Vec<String> {
    let applied = evidence(history);
    history
        .writes()
        .filter(|(op, _)| matches!(op.outcome, Outcome::Refused(_)) && !op.repeated)
        .filter(|(op, write)| applied(op, write))
        .map(|(op, write)| format!("{} was refused and applied", describe(op, write)))
        .collect()
}
