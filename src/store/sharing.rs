//! Which operations may share one set of statements: only those that come out as they would in turn.

use std::collections::BTreeSet;

use super::op::Op;
use super::ranges::queue_of;
use crate::protocol::request::{End, Ending, Renew, Request, Write};
use crate::protocol::text::{Name, Secret};

/// Operations share a parameter only up to here. D1 allows 2,000,000 bytes.
const MAX_BYTES: usize = 1_000_000;

/// What is known of a run of operations that share statements.
#[derive(Default)]
pub struct Run<'a> {
    bytes: usize,
    leases: BTreeSet<&'a Name>,
    /// The token and the directory of each grant that it presents.
    grants: BTreeSet<(u64, Option<&'a str>)>,
}

impl<'a> Run<'a> {
    pub fn add(&mut self, op: &'a Op) {
        self.bytes += op.listed_bytes() + op.value_bytes();
        self.leases.extend(op.request.leases());
        self.grants.extend(grants(op));
    }

    /// Whether `op` may join the run, which is `earlier`.
    pub fn admits(&self, earlier: &[&Op], op: &Op) -> bool {
        let Some(first) = earlier.first() else {
            return false;
        };
        let is_apart = || (op.request.leases().iter()).all(|lease| !self.leases.contains(lease));
        let is_alike = match (&first.request, &op.request) {
            (Request::Renew(_), Request::Renew(_)) => is_apart(),
            (Request::End(first), Request::End(end)) => {
                is_plain(first) && is_plain(end) && is_apart()
            }
            (Request::Write(first), Request::Write(write)) => {
                (first.enqueue.is_none() && write.enqueue.is_none())
                    && (is_apart() || earlier.iter().all(|other| leaves_alone(other, op, write)))
            }
            (Request::Acquire(_), Request::Acquire(claim)) => {
                let has_secret = |other: &&Op| matches!(&other.request, Request::Acquire(it) if it.secret.hash() == claim.secret.hash());
                op.twin().is_some() && op.twin() == first.twin() && !earlier.iter().any(has_secret)
            }
            (Request::Events(_), Request::Events(_)) => {
                op.twin().is_some() && op.twin() == first.twin()
            }
            _ => false,
        };
        is_alike
            && !self.may_be_tied_to(op)
            && self.bytes + op.listed_bytes() + op.value_bytes() <= MAX_BYTES
    }

    /// Renewing or ending a task acts on the other leases that it needs too. They have its
    /// token, and are never in its own queue.
    fn may_be_tied_to(&self, op: &Op) -> bool {
        grants(op).any(|own @ (token, _)| {
            let mut same_token = self.grants.range((token, None)..(token + 1, None));
            same_token.any(|other| *other != own)
        })
    }
}

fn grants(op: &Op) -> impl Iterator<Item = (u64, Option<&str>)> {
    let grant = match &op.request {
        Request::Write(Write { grant, .. })
        | Request::End(End { grant, .. })
        | Request::Renew(Renew { grant, .. }) => Some(grant),
        _ => None,
    };
    grant
        .into_iter()
        .flat_map(|grant| (grant.leases.names().iter()).map(|lease| (grant.token, queue_of(lease))))
}

/// It needs none of the parameters that belong to a whole set of statements.
fn is_plain(end: &End) -> bool {
    matches!(end.ending, Ending::Released | Ending::Completed)
        && end.reason.is_none()
        && end.reserve.is_none()
}

/// Whether `other` is a write under another lease, or under the very same grant to other keys.
fn leaves_alone(other: &Op, op: &Op, write: &Write) -> bool {
    let (token, secret) = (
        write.grant.token,
        write.grant.secret.as_ref().map(Secret::hash),
    );
    other.request.leases() != op.request.leases()
        || other.writes().iter().all(|theirs| {
            (theirs.then.is_none()
                && write.then.is_none()
                && other.caller.key_id == op.caller.key_id)
                && theirs.grant.token == token
                && theirs.grant.secret.as_ref().map(Secret::hash) == secret
                && !write
                    .changes
                    .keys()
                    .any(|key| theirs.changes.contains_key(key))
        })
}
