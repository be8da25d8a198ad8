//! Workers on one queue, beside the clients that compete for leases, and what they saw.

mod worker;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::worker::read_finals;
use crate::history::{Event, Moment, Refusal};

/// How the names of the workers start whose claims wait.
pub const WAITER: &str = "waiter";
pub const QUEUE: &str = "jobs/";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub operations: Vec<Operation>,
    /// Each task, once the faults have stopped and the queue is drained.
    pub finals: BTreeMap<String, Final>,
    /// The queue's part of the server's event log.
    pub events: Vec<Event>,
}

/// One request, sent again unchanged until it was answered or the worker gave up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub request: Request,
    pub outcome: Outcome,
    pub sent: Moment,
    pub ended: Moment,
}

/// No worker renews or releases, so each grant keeps its first deadline and uses an attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Enqueue(Vec<Task>),
    Claim,
    /// Stores the token as the result, and completes the task.
    Finish {
        id: String,
        token: u64,
        follow_up: Option<Task>,
    },
    Fail {
        id: String,
        token: u64,
    },
}

/// No two requests add tasks with the same id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub after: Vec<String>,
    pub max_attempts: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Claimed(Claim),
    NoTask {
        drained: bool,
    },
    Done,
    Refused(Refusal),
    /// No answer came, and the worker gave up.
    Unknown,
    /// An answer that the protocol never gives to these workers.
    Unexpected(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub id: String,
    pub token: u64,
    pub expires_at: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Final {
    pub status: String,
    /// The token of the worker that finished it.
    pub value: Option<u64>,
}

impl History {
    /// Every task that anyone asked to add, with the request that did.
    pub fn tasks(&self) -> impl Iterator<Item = (&Operation, &Task)> {
        self.operations.iter().flat_map(|op| {
            let tasks = match &op.request {
                Request::Enqueue(tasks) => tasks.as_slice(),
                Request::Finish { follow_up, .. } => follow_up.as_slice(),
                Request::Claim | Request::Fail { .. } => &[],
            };
            tasks.iter().map(move |task| (op, task))
        })
    }

    pub fn claims(&self) -> impl Iterator<Item = (&Operation, &Claim)> {
        self.operations.iter().filter_map(|op| match &op.outcome {
            Outcome::Claimed(claim) => Some((op, claim)),
            _ => None,
        })
    }

    /// Every request to finish a task, with the task's id and the token.
    pub fn finishes(&self) -> impl Iterator<Item = (&Operation, &str, u64)> {
        self.operations.iter().filter_map(|op| match &op.request {
            Request::Finish { id, token, .. } => Some((op, id.as_str(), *token)),
            _ => None,
        })
    }

    /// The events of one kind: where each stands in the log, its task's id, and its token.
    pub fn events_of(&self, kind: &str) -> impl Iterator<Item = (usize, &str, u64)> {
        let own = self
            .events
            .iter()
            .enumerate()
            .filter(move |(_, event)| event.kind == kind);
        own.map(|(index, event)| (index, event.lease.trim_start_matches(QUEUE), event.token))
    }
}

impl Operation {
    pub fn is_acknowledged(&self) -> bool {
        matches!(self.outcome, Outcome::Done)
    }
}
