//! What the requests of one isolate share. It is plain data, and decides nothing about a lease.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::admission::Admission;
use super::audience::Audiences;
use super::group::GroupCommit;
use crate::store::LineState;

/// How long one waiter's poll may stand in for another's.
const FRESH_MS: u64 = 250;
/// How long a waiter gives another's poll to come back.
pub(super) const PATIENCE_MS: u64 = 200;

#[derive(Default)]
pub struct Isolate {
    pub(super) group_commit: GroupCommit,
    pub(super) admission: Rc<Admission>,
    pub(super) audiences: Audiences,
    pub(super) polls: RecentPolls,
}

/// The latest poll of each list of waiters, so that those far back need not each ask the database.
/// One that is still out has no state.
#[derive(Default)]
pub(super) struct RecentPolls(RefCell<BTreeMap<String, (u64, Option<LineState>)>>);

impl RecentPolls {
    pub fn note(&self, list: &str, started_at: u64, line: Option<LineState>) {
        let mut polls = self.0.borrow_mut();
        polls.retain(|other, (at, _)| other != list && started_at <= *at + FRESH_MS);
        polls.extend(line.map(|line| (list.into(), (started_at, Some(line)))));
    }

    /// Whether somebody else's poll is out. If there is no recent one at all, the caller's now is.
    pub fn is_out(&self, list: &str, now: u64) -> bool {
        let mut polls = self.0.borrow_mut();
        match polls.get(list) {
            Some((at, line)) if now <= at + FRESH_MS => line.is_none(),
            _ => {
                polls.insert(list.into(), (now, None));
                false
            }
        }
    }

    pub fn fresh(&self, list: &str, now: u64) -> Option<LineState> {
        let (at, line) = *self.0.borrow().get(list)?;
        line.filter(|_| now <= at + FRESH_MS)
    }
}
