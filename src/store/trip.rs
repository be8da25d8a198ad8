//! One round trip: any number of operations, as one transaction.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::backup::{self, close, restore};
use super::generated::types;
use super::history::{events, stats};
use super::keys;
use super::leases::{self, acquire, check, end, holders, renew, reopen, unreserve};
use super::op::{Form, Op, Outcome};
use super::rows::{self, Returned, Unreadable};
use super::sharing::Run;
use super::sql::{Statement, Yield};
use super::state::{self, write};
use super::tasks::{self, change_tasks, claim, enqueue, queues};
use super::upkeep::{clean_up, recover};
use super::waiting::leave;
use crate::protocol::answer::Reply;
use crate::protocol::request::Request;

/// The most waiters that one trip wakes. Any others find out when they poll.
const WOKEN: usize = 256;

/// What the database returned for a trip.
pub struct Results {
    /// For each statement, its rows as a JSON array of objects. It is not
    /// read where the statement yields nothing.
    pub rows: Vec<String>,
    pub database_bytes: Option<u64>,
}

/// Whom a trip's changes concern.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Ring {
    /// The database's clock at the last change.
    pub at: u64,
    /// The waiters to wake.
    pub tickets: BTreeSet<u64>,
    /// The watched leases that have new events.
    pub leases: BTreeSet<String>,
    /// How many idle workers of each queue to wake.
    pub queues: BTreeMap<String, u32>,
}

impl Ring {
    pub fn is_empty(&self) -> bool {
        self.tickets.is_empty() && self.leases.is_empty() && self.queues.is_empty()
    }

    fn add(&mut self, row: types::Ring) {
        self.at = self.at.max(row.at);
        self.leases.extend(row.watched);
        self.tickets.extend(row.ticket);
        if self.tickets.len() > WOKEN {
            self.tickets.pop_last();
        }
        let workers = row
            .workers
            .and_then(|count| u32::try_from(count).ok())
            .unwrap_or(u32::MAX);
        if let Some(queue) = row.queue.filter(|_| workers > 0) {
            let count = self.queues.entry(queue).or_default();
            *count = count.saturating_add(workers);
        }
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
    /// A run of like operations shares one set of statements, since a statement costs far more than a row.
    pub fn plan(ops: impl IntoIterator<Item = &'a Op>, nonce: &mut dyn FnMut() -> u64) -> Self {
        let mut steps: Vec<Step> = Vec::new();
        let mut run = Run::default();
        for op in ops {
            match steps.last_mut() {
                Some(step) if run.admits(&step.ops, op) => step.ops.push(op),
                _ => {
                    run = Run::default();
                    steps.push(Step {
                        first: op,
                        ops: vec![op],
                        statements: Vec::new(),
                    });
                }
            }
            run.add(op);
        }
        for step in &mut steps {
            step.plan(nonce);
        }
        Self { steps }
    }

    pub fn ops(&self) -> impl Iterator<Item = &'a Op> {
        self.steps.iter().flat_map(|step| step.ops.iter().copied())
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.steps.iter().flat_map(|step| &step.statements)
    }

    /// How many operations each step has, and how many statements.
    pub fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.steps.iter()).map(|step| (step.ops.len(), step.statements.len()))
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
            for (statement, json) in &returned.statements {
                // These rows only steer the bell, which polling backs up.
                if statement.yields == Yield::Ring {
                    let rows = rows::read(json).unwrap_or_default();
                    rows.into_iter().for_each(|row| ring.add(row));
                }
            }
            outcomes.extend(step.outcomes(&returned));
        }
        (outcomes, ring)
    }
}

impl Step<'_> {
    fn plan(&mut self, nonce: &mut dyn FnMut() -> u64) {
        let op = self.first;
        self.statements = match &op.request {
            Request::Acquire(request) => match request.queue() {
                Some(queue) if op.form != Form::Glance => claim::plan(nonce(), queue, &self.ops),
                _ => acquire::plan(nonce(), op, request),
            },
            Request::Renew(_) => renew::plan(nonce(), &self.ops),
            Request::End(request) => end::plan(nonce(), request, &self.ops),
            Request::Write(_) | Request::Commit(_) => write::plan(nonce(), &self.ops),
            Request::Check(request) => check::plan(op, request),
            Request::Reopen(grant) => reopen::plan(nonce(), op, grant),
            Request::Unreserve { lease, holder } => unreserve::plan(nonce(), op, lease, holder),
            Request::Leave(secret) => leave::plan(nonce(), op, secret),
            Request::Holders(request) => holders::plan(op, request),
            Request::Enqueue(request) => enqueue::plan(nonce(), op, request),
            Request::Tasks(request) => tasks::list::plan(nonce(), op, request),
            Request::Queues { prefix, page } => queues::plan(nonce(), op, prefix, page),
            Request::SetQueue(request) => queues::plan_set(nonce(), op, request),
            Request::ChangeTasks(request) => change_tasks::plan(nonce, op, request),
            Request::Lease(lease) => leases::read::plan_one(op, lease),
            Request::Leases(list) => leases::read::plan_list(op, list),
            Request::Entry { lease, key } => state::read::plan_one(op, lease, key),
            Request::Entries(list) => state::read::plan_list(op, list),
            Request::Erase(request) => state::erase::plan(nonce(), op, request),
            Request::Events(request) => events::plan(op, request, &self.ops),
            Request::Stats => stats::plan(op),
            Request::Whoami => keys::plan_whoami(op),
            Request::CreateKey(new) => keys::plan_create(op, new),
            Request::Keys(page) => keys::plan_list(op, page),
            Request::DeleteKey { id } => keys::plan_delete(op, id),
            Request::Recover { token_floor } => recover::plan(nonce(), *token_floor),
            Request::Backup(request) => backup::read::plan(request),
            Request::Close { prefix, discard } => close::plan(nonce(), prefix, *discard),
            Request::StartRestore(request) => restore::plan_start(nonce, request),
            Request::Restore(request) => restore::plan(nonce, request),
            Request::CleanUp { retention_ms } => clean_up::plan(nonce(), *retention_ms),
        };
    }

    fn outcomes(&self, rows: &Returned) -> Vec<Outcome> {
        let op = self.first;
        let each = |outcomes: Result<Vec<Outcome>, Unreadable>| {
            let unreadable = |_| Err(Unreadable.into()).into();
            outcomes.unwrap_or_else(|_| self.ops.iter().map(unreadable).collect())
        };
        let replies = |replies: Result<Vec<Reply>, _>| {
            each(replies.map(|all| all.into_iter().map(Outcome::from).collect()))
        };
        let reply = match &op.request {
            Request::Acquire(request) => match request.queue() {
                Some(queue) if op.form != Form::Glance => {
                    return each(claim::outcomes(rows, queue, &self.ops));
                }
                _ => return each(acquire::outcome(rows, op, request).map(|it| vec![it])),
            },
            Request::Events(request) => return each(events::outcomes(rows, request, &self.ops)),
            Request::Renew(_) => return replies(renew::outcomes(rows, &self.ops)),
            Request::Write(_) => return replies(write::outcomes(rows, &self.ops)),
            Request::End(_) => return replies(end::outcomes(rows, &self.ops)),
            Request::Commit(commit) => write::committed(rows, commit),
            Request::Check(_) => check::outcome(rows),
            Request::Holders(request) => holders::outcome(rows, request),
            Request::Enqueue(request) => enqueue::outcome(rows, request),
            Request::Tasks(request) => match tasks::list::outcome(rows, op, request) {
                Ok(outcome) => return vec![outcome],
                Err(refusal) => Err(refusal),
            },
            Request::SetQueue(request) => queues::was_set(rows, op, request),
            Request::Queues { page, .. } => queues::outcome(rows, op, page),
            Request::ChangeTasks(request) => change_tasks::outcome(rows, request),
            Request::Reopen(grant) => reopen::outcome(rows, grant),
            Request::Unreserve { .. } => unreserve::outcome(rows),
            Request::Leave(_) => leave::outcome(rows),
            Request::Lease(lease) => leases::read::one(rows, lease),
            Request::Leases(list) => leases::read::list(rows, list),
            Request::Entry { lease, key } => state::read::one(rows, lease, key),
            Request::Entries(list) => state::read::list(rows, list),
            Request::Erase(_) => state::erase::outcome(rows),
            Request::Stats => stats::outcome(rows),
            Request::Whoami => keys::whoami(rows, op),
            Request::CreateKey(new) => keys::created(rows, new),
            Request::Keys(page) => keys::list(rows, page),
            Request::DeleteKey { .. } => keys::deleted(rows),
            Request::Recover { .. } => recover::outcome(rows),
            Request::Backup(request) => backup::read::outcome(rows, request),
            Request::Close { prefix, discard } => close::outcome(rows, prefix, *discard),
            Request::StartRestore(_) => restore::started(rows),
            Request::Restore(request) => restore::outcome(rows, request),
            Request::CleanUp { .. } => clean_up::outcome(rows),
        };
        vec![reply.into()]
    }
}
