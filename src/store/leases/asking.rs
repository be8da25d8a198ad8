//! What every statement of an acquire or a claim derives from the request.

use crate::protocol::digest::digest;
use crate::protocol::limits;
use crate::protocol::request::Acquire;
use crate::store::op::Op;
use crate::store::ranges::{self, queue_of};
use crate::store::sql::Pairs;

pub struct Asking<'a> {
    pub op: &'a Op,
    pub request: &'a Acquire,
    /// Equal for two requests that may use the same secret.
    pub digest: String,
    pub list: String,
}

impl<'a> Asking<'a> {
    pub fn new(op: &'a Op, request: &'a Acquire) -> Self {
        let (kind, names) = identify(request);
        Self {
            op,
            request,
            digest: digest([kind, &request.holder, &names]),
            list: list_of(request),
        }
    }

    pub fn key_id(&self) -> &'a str {
        &self.op.caller.key_id
    }

    pub fn principal(&self) -> &'a str {
        self.op.caller.name()
    }

    pub fn scope(&self) -> Vec<&'a str> {
        self.op.caller.scope().within("")
    }

    pub fn secret_hash(&self) -> Option<&'a str> {
        Some(self.request.secret.hash())
    }

    pub fn paths(&self) -> Pairs<'a, Vec<u64>> {
        ranges::paths(self.request.names())
    }

    /// The names that could be tasks. A shared grant starts none.
    pub fn task_names(&self) -> Vec<&'a str> {
        let mut names = self.request.names();
        names.retain(|name| !self.request.shared && queue_of(name).is_some());
        names
    }

    /// How long a place is to last: the rest of the call, and the time to call again.
    pub fn stay_ms(&self) -> u64 {
        self.request.wait_ms + limits::LAPSE_MS
    }

    /// How many rows to look at in each range. All the names of a request share one budget.
    pub fn max_scan(&self) -> u64 {
        (256 / self.names_in_request()).max(4)
    }

    /// The same for lists of waiters.
    pub fn max_lists(&self) -> u64 {
        (2048 / self.names_in_request()).max(8)
    }

    pub fn max_conflicts(&self) -> u64 {
        (limits::CONFLICTS / self.op.batch_size).max(8)
    }

    fn names_in_request(&self) -> u64 {
        self.request.leases.names().len() as u64 * self.op.batch_size
    }
}

/// The kind of request, and a digest of its names.
fn identify(request: &Acquire) -> (&'static str, String) {
    let mut sorted: Vec<&str> = request.leases.names().iter().map(|name| &**name).collect();
    sorted.sort_unstable();
    let kind = match request {
        Acquire {
            from_queue: Some(_),
            ..
        } => "queue",
        Acquire { any: true, .. } => "claim",
        Acquire { shared: true, .. } => "shared",
        Acquire { .. } => "acquire",
    };
    (kind, digest(sorted))
}

/// Equal for those who wait for the same names in the same way.
pub fn list_of(request: &Acquire) -> String {
    match identify(request) {
        ("acquire", names) => names,
        (kind, names) => digest([kind, &names]),
    }
}
