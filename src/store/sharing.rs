//! Which operations may share one set of statements: only those that come out as they would in turn.

use std::collections::{BTreeMap, BTreeSet};

use super::op::Op;
use super::ranges::queue_of;
use crate::protocol::request::{End, Ending, Request, Then, Write};
use crate::protocol::text::{Name, Secret};

/// Operations share a parameter only up to here. D1 allows 2,000,000 bytes.
const MAX_BYTES: usize = 1_000_000;

/// What is known of a run of operations that share statements.
#[derive(Default)]
pub struct Run<'a> {
    bytes: usize,
    leases: BTreeSet<&'a Name>,
    /// What it does with each token that it presents.
    uses: BTreeMap<u64, BTreeSet<Use<'a>>>,
}

impl<'a> Run<'a> {
    pub fn add(&mut self, op: &'a Op) {
        self.bytes += op.listed_bytes() + op.value_bytes();
        self.leases.extend(op.request.leases());
        for (token, it) in uses(op) {
            self.uses.entry(token).or_default().insert(it);
        }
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
                op.group().is_some()
                    && op.group() == first.group()
                    && !earlier.iter().any(has_secret)
            }
            (Request::Events(_), Request::Events(_)) => {
                op.group().is_some() && op.group() == first.group()
            }
            _ => false,
        };
        is_alike
            && !self.may_be_tied_to(op)
            && self.bytes + op.listed_bytes() + op.value_bytes() <= MAX_BYTES
    }

    /// Renewing or ending a lease acts on all that is tied to it, which has the same token. So the
    /// leases of one token go together only if they are in one directory and are all treated alike,
    /// as when a worker finishes the tasks of one claim.
    fn may_be_tied_to(&self, op: &Op) -> bool {
        uses(op).any(|(token, own)| {
            (self.uses.get(&token)).is_some_and(|others| others.iter().any(|other| *other != own))
        })
    }
}

/// The directory of a lease, how its grant is to end, and for how long it is to be renewed.
type Use<'a> = (Option<&'a str>, Option<&'static str>, Option<u64>);

fn uses(op: &Op) -> impl Iterator<Item = (u64, Use<'_>)> {
    let how = match &op.request {
        Request::Write(Write { grant, then, .. }) => Some(match then {
            Some(Then::End(ending)) => (grant, Some(ending.as_str()), None),
            Some(Then::Renew) => (grant, None, Some(0)),
            None => (grant, None, None),
        }),
        Request::End(end) => Some((&end.grant, Some(end.ending.as_str()), None)),
        Request::Renew(renew) => Some((&renew.grant, None, renew.ttl_ms)),
        _ => None,
    };
    how.into_iter().flat_map(|(grant, ending, ttl_ms)| {
        let names = grant.leases.names().iter();
        names.map(move |lease| (grant.token, (queue_of(lease), ending, ttl_ms)))
    })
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
