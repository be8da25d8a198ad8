//! Turns each lease's operations into steps of the model, and has Porcupine search for an order.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use porcupine_rs::{CheckResult, check_operations_timeout};

use super::model::{Action, Lease, Step, digest};
use crate::history::{History, Moment, Operation, Outcome, Request, Then, Write};

const SEARCH_LIMIT: Duration = Duration::from_secs(120);

type Timed = porcupine_rs::Operation<Lease>;

pub fn linearizable(history: &History) -> Vec<String> {
    let mut steps = Steps::default();
    let parting = parting_writes(history);
    for op in &history.operations {
        if let (Request::Release { token }, Outcome::Done { replayed: true }) =
            (&op.request, &op.outcome)
            && let Some((asked, write)) = parting.get(token)
        {
            // The release changed nothing. It says that the write had ended the grant by then.
            steps.add(&op.lease, applied(write), asked.sent, Some(op.ended));
        } else {
            steps.add_operation(op);
        }
    }
    steps.add_grants(history);
    steps.0.values_mut().for_each(thin_sightings);
    let judge = |(lease, mut steps): (&str, Vec<Timed>)| match search(&steps, i64::MAX - 2) {
        CheckResult::Ok => None,
        CheckResult::Unknown => Some(format!("{lease}: no order was found in the time allowed")),
        CheckResult::Illegal => {
            steps.sort_by_key(|step| step.return_time);
            let explained = steps.partition_point(|step| {
                step.op.by_ms.is_some() && search(&steps, step.return_time) != CheckResult::Illegal
            });
            let first = &steps[explained].op;
            Some(format!(
                "{lease}: no order explains the answers up to {first:?}"
            ))
        }
    };
    steps.0.into_iter().filter_map(judge).collect()
}

/// Whether the outcome leaves it unsaid if the request took effect.
fn is_open(op: &Operation) -> bool {
    match (&op.request, &op.outcome) {
        (_, Outcome::Unknown) => true,
        // A write that applied and was then overwritten by a successor is refused when repeated.
        (Request::Write(_), Outcome::Refused(_)) => op.repeated,
        _ => false,
    }
}

/// By token, the open writes with `then: "release"` that the final state shows to have applied.
fn parting_writes(history: &History) -> HashMap<u64, (&Operation, &Write)> {
    let parting = history.writes().filter(|(op, write)| {
        write.then == Some(Then::Release) && is_open(op) && history.survives(op, write)
    });
    parting
        .map(|(op, write)| (write.token, (op, write)))
        .collect()
}

fn applied(write: &Write) -> Action {
    Action::Write {
        token: write.token,
        seq: write.seq,
        contents: digest(&write.contents),
        release: write.then == Some(Then::Release),
    }
}

/// Of the refusals that name one holder, keeps the first answered and the last sent.
///
/// A grant is live for one unbroken stretch, so an order that explains those two explains the
/// rest. Left in, twenty waiters would have the search try each of their million subsets.
fn thin_sightings(steps: &mut Vec<Timed>) {
    let mut extremes = HashMap::new();
    for step in steps.iter() {
        if let Action::SeeHolder(holder) = step.op.action {
            let (answered, sent) = extremes.entry(holder).or_insert((i64::MAX, i64::MIN));
            *answered = step.return_time.min(*answered);
            *sent = step.call_time.max(*sent);
        }
    }
    steps.retain(|step| match step.op.action {
        Action::SeeHolder(holder) => {
            let (answered, sent) = extremes[&holder];
            step.return_time == answered || step.call_time == sent
        }
        _ => true,
    });
}

/// Looks for an order of the history as it stood at `ns`, when later answers were still open.
fn search(steps: &[Timed], ns: i64) -> CheckResult {
    let begun = steps.iter().filter(|step| step.call_time <= ns);
    let mut steps: Vec<_> = begun.cloned().collect();
    for open in steps.iter_mut().filter(|step| step.return_time > ns) {
        (open.return_time, open.op.by_ms) = (i64::MAX, None);
    }
    let finish = Moment {
        ns: i64::MAX - 1,
        wall_ms: 0,
    };
    steps.push(timed(Action::Finish, finish, Some(finish)));
    check_operations_timeout(&steps, SEARCH_LIMIT)
}

/// With no end, the step is open.
fn timed(action: Action, from: Moment, to: Option<Moment>) -> Timed {
    Timed {
        client_id: None,
        call_time: from.ns,
        return_time: to.map_or(i64::MAX, |to| to.ns),
        op: Step {
            action,
            by_ms: to.map(|to| to.wall_ms),
        },
        metadata: None,
    }
}

#[derive(Default)]
struct Steps<'a>(BTreeMap<&'a str, Vec<Timed>>);

impl<'a> Steps<'a> {
    fn add(&mut self, lease: &'a str, action: Action, from: Moment, to: Option<Moment>) {
        self.0
            .entry(lease)
            .or_default()
            .push(timed(action, from, to));
    }

    fn add_operation(&mut self, op: &'a Operation) {
        let (token, effect) = match &op.request {
            Request::Write(write) => (Some(write.token), Some(applied(write))),
            &Request::Release { token } => (Some(token), Some(Action::Release { token })),
            &(Request::Renew { token } | Request::Check { token }) => (Some(token), None),
            Request::Acquire { .. } | Request::Read => (None, None),
        };
        if let Some(effect) = &effect
            && is_open(op)
        {
            self.add(&op.lease, effect.clone(), op.sent, None);
        }
        let answered = match (&op.outcome, token) {
            (Outcome::Held { by: Some(holder) }, _) => Action::SeeHolder(digest(holder)),
            (Outcome::Read(contents), _) => Action::Read(digest(contents)),
            (&Outcome::Renewed { expires_at: until }, Some(token)) => {
                Action::SeeLive { token, until }
            }
            (Outcome::Done { .. }, Some(token)) => {
                effect.unwrap_or(Action::SeeLive { token, until: 0 })
            }
            (&Outcome::Refused(refusal), Some(token)) => Action::Refuse { token, refusal },
            _ => return,
        };
        self.add(&op.lease, answered, op.sent, Some(op.ended));
    }

    /// An acquire that no client saw granted stays open. The log says which token it got if it got
    /// one. That only narrows the search: an order found with this help is an order without it.
    fn add_grants(&mut self, history: &'a History) {
        let mut told = HashSet::new();
        for acquired in history.grants() {
            told.insert(acquired.holder);
            let grant = Action::Grant {
                holder: digest(acquired.holder),
                token: acquired.grant.token,
                previous_token: acquired.grant.previous_token.unwrap_or(0),
                expires_at: acquired.grant.expires_at,
            };
            self.add(
                &acquired.op.lease,
                grant,
                acquired.since,
                Some(acquired.op.ended),
            );
        }
        let first_asked = history.first_asked();
        let mut latest = HashMap::new();
        for event in history.events_of("acquired") {
            let previous_token = latest.insert(&event.lease, event.token).unwrap_or(0);
            if let Some(asked) = first_asked.get(event.holder.as_str())
                && told.insert(&event.holder)
            {
                let grant = Action::Grant {
                    holder: digest(&event.holder),
                    token: event.token,
                    previous_token,
                    expires_at: event.expires_at.unwrap_or(0),
                };
                self.add(&asked.lease, grant, asked.sent, None);
            }
        }
    }
}
