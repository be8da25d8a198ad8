//! What the requests of one isolate share. It is plain data, and decides nothing about a lease.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::group::GroupCommit;
use crate::store::LineState;

/// How long one waiter's poll may stand in for another's.
const FRESH_MS: u64 = 250;

#[derive(Default)]
pub struct Isolate {
    pub(super) group_commit: GroupCommit,
    pub(super) polls: RecentPolls,
}

/// The latest poll of each list of waiters, so that those far back need not each ask the database.
#[derive(Default)]
pub(super) struct RecentPolls(RefCell<BTreeMap<String, (u64, LineState)>>);

impl RecentPolls {
    pub fn note(&self, list: &str, started_at: u64, line: Option<LineState>) {
        let mut polls = self.0.borrow_mut();
        polls.retain(|other, (at, _)| other != list && started_at <= *at + FRESH_MS);
        polls.extend(line.map(|line| (list.into(), (started_at, line))));
    }

    pub fn fresh(&self, list: &str, now: u64) -> Option<LineState> {
        let (at, line) = *self.0.borrow().get(list)?;
        (now <= at + FRESH_MS).then_some(line)
    }
}
