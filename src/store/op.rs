//! One attempt at a request, and what came of it.

use std::rc::Rc;

use crate::protocol::access::Caller;
use crate::protocol::answer::Reply;
use crate::protocol::request::Request;
use crate::protocol::text::Name;

#[derive(Clone)]
pub struct Op {
    pub caller: Rc<Caller>,
    pub request: Request,
    /// How many operations share this one's HTTP answer, and so its room.
    pub batch_size: u64,
}

impl Op {
    pub fn new(caller: &Rc<Caller>, request: Request) -> Self {
        Self {
            caller: Rc::clone(caller),
            request,
            batch_size: 1,
        }
    }

    /// The most bytes that this adds to a list of grants or names, were every character escaped.
    pub fn listed_bytes(&self) -> usize {
        let row = |lease: &Name| 300 + 2 * (lease.len() + self.caller.name().len());
        let rows: usize = self.request.leases().iter().map(row).sum();
        let Request::Write(write) = &self.request else {
            return rows;
        };
        // A deleted key is listed twice, and the first key once more.
        let keys = write.changes.keys().map(|key| 10 + 4 * key.len());
        rows + keys.clone().next().unwrap_or(0) + keys.sum::<usize>()
    }

    /// The same for a write's values, which only one statement is sent.
    pub fn value_bytes(&self) -> usize {
        let Request::Write(write) = &self.request else {
            return 0;
        };
        let values = write.changes.values().flatten();
        values.map(|value| 2 * value.len()).sum()
    }
}

pub struct Outcome {
    pub reply: Reply,
    /// Set when waiting could bring a better reply.
    pub pause: Option<Pause>,
}

impl From<Reply> for Outcome {
    fn from(reply: Reply) -> Self {
        Self { reply, pause: None }
    }
}

/// What a waiter or a watcher needs in order to sleep until its next attempt.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    /// The database's clock at the attempt. An earlier ring is old news.
    pub since: u64,
    /// A waiter's place in the queue.
    pub ticket: Option<u64>,
    /// When the deadlines in a waiter's way will have passed.
    pub clears_in_ms: Option<u64>,
}
