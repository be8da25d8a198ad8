//! One round trip: any number of operations, as one transaction.

use std::collections::BTreeSet;
use std::mem::discriminant;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::generated::shared::{Head, Recorded};
use super::op::{Op, Outcome};
use super::rows::{Returned, Unreadable};
use super::sql::{Statement, Yield};
use super::{
    acquire, check, clean_up, end, events, keys, leases, leave, recover, renew, reopen, state,
    stats, write,
};
use crate::protocol::answer::Reply;
use crate::protocol::request::Request;

/// Operations share a parameter only up to here. D1 allows 2,000,000 bytes.
const STEP_BYTES: usize = 1_000_000;

/// What the database returned for a trip.
pub struct Results {
    /// For each statement, its rows as a JSON array of objects. It is not
    /// read where the statement yields nothing.
    pub rows: Vec<String>,
    pub database_bytes: Option<u64>,
}

/// Whom a trip's changes concern.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Ring {
    /// The database's clock at the last change.
    pub at: u64,
    /// The waiters to wake.
    pub tickets: BTreeSet<u64>,
    /// The watched leases that have new events.
    pub leases: BTreeSet<String>,
}

impl Ring {
    pub fn is_empty(&self) -> bool {
        self.tickets.is_empty() && self.leases.is_empty()
    }
}

pub struct Trip<'a> {
    steps: Vec<Step<'a>>,
}

/// Operations that share statements and a nonce.
struct Step<'a> {
    first: &'a Op,
    ops: Vec<&'a Op>,
    statements: Vec<Statement>,
}

impl<'a> Trip<'a> {
    /// Plans `ops` to take effect in order. `nonce` gives random numbers from 1 to 2^53 - 1.
    ///
    /// A run of writes, or of renewals, for different leases shares one set of
    /// statements, since a statement costs far more than a row.
    pub fn plan(ops: impl IntoIterator<Item = &'a Op>, nonce: &mut dyn FnMut() -> u64) -> Self {
        let mut steps: Vec<Step> = Vec::new();
        let (mut leases, mut bytes) = (BTreeSet::new(), 0);
        for op in ops {
            let own_bytes = op.listed_bytes() + op.value_bytes();
            bytes += own_bytes;
            let is_new = |lease| !leases.contains(lease);
            match steps.last_mut() {
                Some(step)
                    if step.shares_with(op)
                        && bytes <= STEP_BYTES
                        && op.request.leases().iter().all(is_new) =>
                {
                    step.ops.push(op)
                }
                _ => {
                    leases.clear();
                    bytes = own_bytes;
                    steps.push(Step {
                        first: op,
                        ops: vec![op],
                        statements: Vec::new(),
                    });
                }
            }
            leases.extend(op.request.leases());
        }
        for step in &mut steps {
            step.plan(nonce());
        }
        Self { steps }
    }

    pub fn ops(&self) -> impl Iterator<Item = &'a Op> {
        self.steps.iter().flat_map(|step| step.ops.iter().copied())
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.steps.iter().flat_map(|step| &step.statements)
    }

    /// Each operation's outcome, in order, once the transaction has committed.
    pub fn finish(&self, results: &Results) -> (Vec<Outcome>, Ring) {
        let (mut outcomes, mut ring) = (Vec::new(), Ring::default());
        let mut rows = results.rows.iter().map(String::as_str);
        for step in &self.steps {
            let returned = Returned {
                statements: step.statements.iter().zip(&mut rows).collect(),
                database_bytes: results.database_bytes,
            };
            let of = |wanted| {
                let statements = returned.statements.iter();
                statements
                    .filter(move |(statement, _)| statement.yields == wanted)
                    .map(|(_, json)| *json)
            };
            let departed = of(Yield::Departure).any(|json| !parse::<IgnoredAny>(json).is_empty());
            let events: Vec<Recorded> = of(Yield::Events).flat_map(parse).collect();
            if departed || !events.is_empty() {
                for head in of(Yield::Heads).flat_map(parse::<Head>) {
                    ring.at = ring.at.max(head.at);
                    ring.tickets.insert(head.ticket);
                }
            }
            for event in events {
                ring.at = ring.at.max(event.at);
                ring.leases.extend(event.watched);
            }
            outcomes.extend(step.outcomes(&returned));
        }
        (outcomes, ring)
    }
}

/// Rows that only steer the bell, which polling backs up.
fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Vec<T> {
    serde_json::from_str(json).unwrap_or_default()
}

impl Step<'_> {
    fn shares_with(&self, op: &Op) -> bool {
        matches!(op.request, Request::Write(_) | Request::Renew(_))
            && discriminant(&op.request) == discriminant(&self.first.request)
    }

    fn plan(&mut self, nonce: u64) {
        let op = self.first;
        self.statements = match &op.request {
            Request::Acquire(request) => acquire::plan(nonce, op, request),
            Request::Renew(_) => renew::plan(nonce, &self.ops),
            Request::End(request) => end::plan(nonce, op, request),
            Request::Write(_) => write::plan(nonce, &self.ops),
            Request::Check(grant) => check::plan(op, grant),
            Request::Reopen(grant) => reopen::plan(nonce, op, grant),
            Request::Leave(secret) => leave::plan(op, secret),
            Request::Lease(lease) => leases::plan_one(op, lease),
            Request::Leases(list) => leases::plan_list(op, list),
            Request::Entry { lease, key } => state::plan_one(op, lease, key),
            Request::Entries(list) => state::plan_list(op, list),
            Request::Events(request) => events::plan(op, request),
            Request::Stats => stats::plan(op),
            Request::Whoami => keys::plan_whoami(op),
            Request::CreateKey(new) => keys::plan_create(op, new),
            Request::Keys(page) => keys::plan_list(op, page),
            Request::DeleteKey { id } => keys::plan_delete(op, id),
            Request::Recover { token_floor } => recover::plan(nonce, op, *token_floor),
            Request::CleanUp { retention_ms } => clean_up::plan(nonce, *retention_ms),
        };
    }

    fn outcomes(&self, rows: &Returned) -> Vec<Outcome> {
        let op = self.first;
        let paused = |outcome: Result<Outcome, _>| {
            vec![outcome.unwrap_or_else(|refusal| Err(refusal).into())]
        };
        let each = |replies: Result<Vec<Reply>, Unreadable>| {
            let unreadable = |_| self.ops.iter().map(|_| Err(Unreadable.into())).collect();
            replies
                .unwrap_or_else(unreadable)
                .into_iter()
                .map(Outcome::from)
                .collect()
        };
        let reply = match &op.request {
            Request::Acquire(request) => return paused(acquire::outcome(rows, op, request)),
            Request::Events(request) => return paused(events::outcome(rows, request)),
            Request::Renew(_) => return each(renew::outcomes(rows, &self.ops)),
            Request::Write(_) => return each(write::outcomes(rows, &self.ops)),
            Request::End(request) => end::outcome(rows, request),
            Request::Check(grant) => check::outcome(rows, grant),
            Request::Reopen(grant) => reopen::outcome(rows, grant),
            Request::Leave(_) => leave::outcome(rows),
            Request::Lease(lease) => leases::one(rows, lease),
            Request::Leases(list) => leases::list(rows, list),
            Request::Entry { lease, key } => state::one(rows, lease, key),
            Request::Entries(list) => state::list(rows, list),
            Request::Stats => stats::outcome(rows),
            Request::Whoami => keys::whoami(rows, op),
            Request::CreateKey(new) => keys::created(rows, new),
            Request::Keys(page) => keys::list(rows, page),
            Request::DeleteKey { .. } => keys::deleted(rows),
            Request::Recover { .. } => recover::outcome(rows),
            Request::CleanUp { .. } => clean_up::outcome(rows),
        };
        vec![reply.into()]
    }
}
