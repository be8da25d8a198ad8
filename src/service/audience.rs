//! Many who watch the same names would each query for every event. So a crowd of them reads
//! together, and the larger it is the less often: each answer then brings more events.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::group::GroupCommit;

/// This many watchers of the same names, in one isolate, are a crowd.
const CROWD: u64 = 8;
/// A crowd reads once in as many milliseconds as it has watchers, and at least once in this many.
const SLOWEST_PACE_MS: u64 = 1000;
/// How long a crowd's size is remembered, since its watchers leave and come back with each answer.
const MEMORY_MS: u64 = 8400;

/// The watchers in an isolate, by the lease or the prefixes that they watch.
#[derive(Default)]
pub(super) struct Audiences(RefCell<BTreeMap<Watched, Rc<Audience>>>);

pub(super) type Watched = (Option<String>, Vec<String>);

/// Each watcher holds a reference, and so is counted.
#[derive(Default)]
pub(super) struct Audience {
    reads: GroupCommit,
    /// The most watchers that there have been of late, and until when that counts.
    peak: Cell<(u64, u64)>,
}

impl Audiences {
    pub fn join(&self, watched: Watched, now: u64) -> Rc<Audience> {
        let mut all = self.0.borrow_mut();
        if !all.contains_key(&watched) {
            all.retain(|_, it| Rc::strong_count(it) > 1 || now < it.peak.get().1);
        }
        Rc::clone(all.entry(watched).or_default())
    }
}

impl Audience {
    /// The way to read together, if the watchers are a crowd.
    pub fn crowd(self: &Rc<Self>, now: u64) -> Option<&GroupCommit> {
        let (present, (peak, until)) = (Rc::strong_count(self) as u64 - 1, self.peak.get());
        if present >= peak || now >= until {
            self.peak.set((present, now + MEMORY_MS));
        }
        let size = self.peak.get().0;
        self.reads.pace_ms.set(size.min(SLOWEST_PACE_MS));
        (size >= CROWD).then_some(&self.reads)
    }
}
