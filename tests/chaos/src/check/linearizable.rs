//! Turns each lease's operations into steps of the model, and has Porcupine search for an order.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use porcupine_rs::{CheckResult, check_operations_timeout};

use super::model::{Action, Lease, Step, digest};
use crate::history::{History, Moment, Operation, Outcome, Request, Then};

const SEARCH_LIMIT: Duration = Duration::from_secs(120);

pub fn linearizable(history: &History) -> Vec<String> {
    let mut steps = Steps::default();
    history
        .operations
        .iter()
        .for_each(|op| steps.add_operation(op));
    steps.add_grants(history);
    let judge = |(lease, mut steps): (&str, Vec<_>)| {
        let finish = Moment {
            ns: i64::MAX - 1,
            wall_ms: 0,
        };
        steps.push(timed(Action::Finish, finish, Some(finish)));
        match check_operations_timeout(&steps, SEARCH_LIMIT) {
            CheckResult::Ok => None,
            CheckResult::Illegal => Some(format!("{lease}: no order explains the answers")),
            CheckResult::Unknown => {
                Some(format!("{lease}: no order was found in the time allowed"))
            }
        }
    };
    steps.0.into_iter().filter_map(judge).collect()
}

/// With no end, the step is open.
fn timed(action: Action, from: Moment, to: Option<Moment>) -> porcupine_rs::Operation<Lease> {
    porcupine_rs::Operation {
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
struct Steps<'a>(BTreeMap<&'a str, Vec<porcupine_rs::Operation<Lease>>>);

impl<'a> Steps<'a> {
    fn add(&mut self, lease: &'a str, action: Action, from: Moment, to: Option<Moment>) {
        self.0
            .entry(lease)
            .or_default()
            .push(timed(action, from, to));
    }

    fn add_operation(&mut self, op: &'a Operation) {
        let (token, effect) = match &op.request {
            Request::Write(write) => {
                let effect = Action::Write {
                    token: write.token,
                    seq: write.seq,
                    contents: digest(&write.contents),
                    release: write.then == Some(Then::Release),
                };
                (Some(write.token), Some(effect))
            }
            &Request::Release { token } => (Some(token), Some(Action::Release { token })),
            &(Request::Renew { token } | Request::Check { token }) => (Some(token), None),
            Request::Acquire { .. } | Request::Read => (None, None),
        };
        // A write that applied and was then overwritten by a successor is refused when repeated.
        let overwritten = matches!(
            (&op.request, &op.outcome),
            (Request::Write(_), Outcome::Refused(_))
        );
        if let Some(effect) = &effect
            && (matches!(op.outcome, Outcome::Unknown) || (overwritten && op.repeated))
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
