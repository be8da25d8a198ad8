//! One attempt at a request, and what came of it.

use std::rc::Rc;

use crate::protocol::access::Caller;
use crate::protocol::answer::Reply;
use crate::protocol::request::{Events, Request, Start, Write};
use crate::protocol::text::Name;

#[derive(Clone)]
pub struct Op {
    pub caller: Rc<Caller>,
    pub request: Request,
    /// How many operations of this kind are in the request, and so share its room.
    pub batch_size: u64,
    /// It may be tried with fewer statements, which cover only the usual cases. In any other
    /// they change nothing, and the answer is `TryAgain`. Only a request's last operation is brief.
    pub is_brief: bool,
}

/// Brief operations for which this is equal can share all their statements.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Twin<'a> {
    Claim {
        queue: &'a str,
        key_id: &'a str,
    },
    /// Only those who watch the same names are ever in one batch.
    Watch {
        start: Start,
        limit: u64,
    },
}

impl Op {
    pub fn new(caller: &Rc<Caller>, request: Request) -> Self {
        Self {
            caller: Rc::clone(caller),
            request,
            batch_size: 1,
            is_brief: false,
        }
    }

    pub fn twin(&self) -> Option<Twin<'_>> {
        match &self.request {
            _ if !self.is_brief => None,
            Request::Acquire(claim) if claim.from_queue?.limit.is_none() => Some(Twin::Claim {
                queue: claim.queue()?,
                key_id: &self.caller.key_id,
            }),
            Request::Events(Events { start, limit, .. }) => Some(Twin::Watch {
                start: *start,
                limit: *limit,
            }),
            _ => None,
        }
    }

    /// The most bytes that this adds to a list of grants or names, were every character escaped.
    pub fn listed_bytes(&self) -> usize {
        let row = |lease: &Name| 300 + 2 * (lease.len() + self.caller.name().len());
        let rows: usize = self.request.leases().iter().map(row).sum();
        // A deleted key is listed twice, and the first key once more.
        let keys = |write: &Write| {
            let keys = write.changes.keys().map(|key| 10 + 4 * key.len());
            keys.clone().next().unwrap_or(0) + keys.sum::<usize>()
        };
        rows + self.writes().iter().map(keys).sum::<usize>()
    }

    /// The same for the values written, which only one statement is sent.
    pub fn value_bytes(&self) -> usize {
        let values = self
            .writes()
            .iter()
            .flat_map(|write| write.changes.values().flatten());
        values.map(|value| 2 * value.len()).sum()
    }

    pub fn writes(&self) -> &[Write] {
        match &self.request {
            Request::Write(write) => std::slice::from_ref(write),
            Request::Commit(commit) => &commit.writes,
            _ => &[],
        }
    }
}

pub struct Outcome {
    pub reply: Reply,
    /// Set when waiting could bring a better reply.
    pub pause: Option<Pause>,
    /// Set when a step of tidying could.
    pub tidy: Option<Tidy>,
}

impl From<Reply> for Outcome {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            pause: None,
            tidy: None,
        }
    }
}

/// What a waiter or a watcher needs in order to sleep until its next attempt.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    /// The database's clock at the attempt. An earlier ring is old news.
    pub since: u64,
    /// A waiter's place in the queue.
    pub ticket: Option<u64>,
    /// How far back that is, from 1. Only an attempt counts.
    pub position: u64,
    /// When the deadlines in a waiter's way will have passed.
    pub clears_in_ms: Option<u64>,
    /// Set if the lease is held, and others who wait for the same names are ahead.
    pub line: Option<LineState>,
}

impl Pause {
    pub fn since(since: u64) -> Self {
        Self {
            since,
            ticket: None,
            position: 1,
            clears_in_ms: None,
            line: None,
        }
    }
}

/// What one waiter's poll has found that holds for all who wait for the same names.
#[derive(Clone, Copy, Debug)]
pub struct LineState {
    pub first_ticket: u64,
    pub roll_called_at: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Tidy {
    /// Since when the first in line could have had the lease, if the roll is to be called.
    pub stalled_since: Option<u64>,
}
