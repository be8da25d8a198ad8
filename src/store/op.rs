//! One attempt at a request, and what came of it.

use std::rc::Rc;

use crate::protocol::access::Caller;
use crate::protocol::answer::Reply;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::{Events, Request, Start, Write};
use crate::protocol::text::Name;

#[derive(Clone)]
pub struct Op {
    pub caller: Rc<Caller>,
    pub request: Request,
    /// How many operations of this kind are in the request, and so share its room.
    pub batch_size: u64,
    pub form: Form,
}

/// Which statements an attempt sends. Only an acquire, a claim and a read of the history have
/// forms other than `Full`, and only as a request's last operation.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Form {
    /// The few that cover the usual case. In any other they grant nothing, and ask for a fuller form.
    Plain,
    /// A plain claim from a queue that is first brought up to date.
    CaughtUp,
    Full,
    /// A look that only says whether a waiter may sleep on.
    Glance,
    /// A waiter's look at what is in its way. If its call ends here, how long its place is to last.
    Poll {
        linger_ms: Option<u64>,
    },
    /// Has the waiters show that they are there, the first of whom could have had the lease since then.
    RollCall {
        stalled_since: u64,
    },
}

impl Form {
    /// Whether it can grant nothing, and so may be sent any number of times.
    pub fn is_look(self) -> bool {
        matches!(
            self,
            Self::Glance | Self::Poll { .. } | Self::RollCall { .. }
        )
    }
}

/// Plain operations for which this is equal can share all their statements.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Group<'a> {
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
            form: Form::Full,
        }
    }

    pub fn group(&self) -> Option<Group<'_>> {
        match &self.request {
            _ if self.form != Form::Plain => None,
            Request::Acquire(claim) if claim.from_queue?.limit.is_none() => Some(Group::Claim {
                queue: claim.queue()?,
                key_id: &self.caller.key_id,
            }),
            Request::Events(Events { start, limit, .. }) => Some(Group::Watch {
                start: *start,
                limit: *limit,
            }),
            _ => None,
        }
    }

    /// Whether a try whose answer is lost could have taken effect for the caller.
    pub fn is_mutation(&self) -> bool {
        !self.form.is_look() && self.request.is_mutation()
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
    /// Set when another form, sent at once, could.
    pub next: Option<Form>,
}

impl Outcome {
    /// This form could not decide, and changed nothing for the caller.
    pub fn needs(form: Form) -> Self {
        Self {
            next: Some(form),
            ..Err(Refusal::undecided()).into()
        }
    }
}

impl From<Reply> for Outcome {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            pause: None,
            next: None,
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
    /// So many wait ahead of it for the same names that it may go by their polls.
    pub is_far_back: bool,
    /// A glance can tell whether this still holds.
    pub can_glance: bool,
    /// A poll could not tell whether the way is free, so each look must be a full attempt.
    pub needs_attempts: bool,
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
            is_far_back: false,
            can_glance: false,
            needs_attempts: false,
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
