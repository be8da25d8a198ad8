//! Which requests fit in one batch of a group commit, and in what order they go.

use std::collections::BTreeSet;

use crate::protocol::request::Request;
use crate::store::{Form, Group, Op};

/// The most operations in a batch, and about the most bytes of SQL and parameters.
pub const MAX_OPS: usize = 64;
const MAX_BYTES: usize = 256 * 1024;

/// What a batch holds so far.
#[derive(Default)]
pub struct Room<'a> {
    ops: usize,
    bytes: usize,
    groups: BTreeSet<Group<'a>>,
}

impl<'a> Room<'a> {
    /// Adds `ops`, and says whether the batch is still within its limits.
    pub fn fits(&mut self, ops: &'a [Op]) -> bool {
        for op in ops {
            let is_grouped = op.group().is_some_and(|group| !self.groups.insert(group));
            self.ops += usize::from(!(is_grouped && matches!(op.request, Request::Events(_))));
            self.bytes += bytes(op, is_grouped).unwrap_or(MAX_BYTES);
        }
        self.ops <= MAX_OPS && self.bytes <= MAX_BYTES
    }
}

/// Whether `ops` are small and predictable enough to share a batch.
pub fn can_share(ops: &[Op]) -> bool {
    let total: Option<usize> = ops.iter().map(|op| bytes(op, false)).sum();
    ops.len() <= MAX_OPS / 2 && total.is_some_and(|total| total <= MAX_BYTES / 3)
}

/// Roughly what `op` adds to a batch. One that joins a group adds no statement.
fn bytes(op: &Op, is_grouped: bool) -> Option<usize> {
    let listed = op.listed_bytes();
    Some(match &op.request {
        Request::Write(write) if write.enqueue.is_some() => return None,
        Request::Write(_) | Request::Renew(_) => op.value_bytes() + 4 * listed,
        Request::Acquire(it) if it.from_queue.is_some_and(|from| from.limit.is_some()) => {
            return None;
        }
        Request::Acquire(it) if is_grouped => 1500 + 8 * it.meta.as_ref().map_or(0, String::len),
        Request::Acquire(_) => match op.form {
            Form::Plain | Form::CaughtUp => 14_000 + 4 * listed,
            Form::Full => 36_000 + 12 * listed,
            Form::Glance | Form::Poll { .. } | Form::RollCall { .. } => 4000 + 2 * listed,
        },
        Request::End(end) if end.suspension.is_some() => return None,
        Request::End(_) | Request::Reopen(_) | Request::Leave(_) => 6000 + 3 * listed,
        Request::Check(_) | Request::Lease(_) => 1500 + listed,
        Request::Events(_) if is_grouped => 100,
        Request::Events(_) if op.form == Form::Plain => 16_000,
        _ => return None,
    })
}

/// The operations of several requests in the order in which to run them, each with its request's number.
///
/// None has been answered, so any order is fair, and like operations side by side share statements.
/// A request's own stay in order and together, but for a last one that can join a group.
pub fn arrange<'a>(requests: impl Iterator<Item = &'a [Op]>) -> Vec<(usize, &'a Op)> {
    let mut order = Vec::new();
    for (number, ops) in requests.enumerate() {
        let kind = match ops.first().map(|op| &op.request) {
            Some(Request::Write(_)) => 0,
            Some(Request::Renew(_)) => 1,
            Some(Request::End(_)) => 2,
            _ => 3,
        };
        order.extend(ops.iter().map(|op| (op.group().ok_or(kind), number, op)));
    }
    order.sort_by_key(|(place, ..)| (place.is_ok(), *place));
    order
        .into_iter()
        .map(|(_, number, op)| (number, op))
        .collect()
}
