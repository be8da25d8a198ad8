//! The bell, which wakes waiters and watchers early.
//!
//! Nothing rests on it but speed. Every sleeper also has a timer, and D1 alone decides what it
//! finds on waking. The bell stores nothing, and knows nothing of who holds what.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use futures_channel::oneshot;

pub use super::runtime::Interest;
use super::runtime::unless;
use crate::store::Ring;

/// How many rings are kept for sleepers still on their way from D1 to the bell.
const RECENT_RINGS: usize = 512;

impl Interest {
    /// Whether `ring` wakes this sleeper. A worker uses up one of the ring's calls for its queue.
    fn answers(&self, ring: &mut Ring) -> bool {
        let calls = self
            .queue
            .as_ref()
            .and_then(|queue| ring.queues.get_mut(queue));
        if let Some(count) = calls.filter(|count| **count > 0) {
            *count -= 1;
            return true;
        }
        let has_events = |prefix| ring.leases.iter().any(|lease| lease.starts_with(prefix));
        (self.ticket).is_some_and(|ticket| ring.tickets.contains(&ticket))
            || (self.lease.as_ref()).is_some_and(|lease| ring.leases.contains(lease))
            || self.prefixes.iter().any(has_events)
    }
}

type Sleeper = (Interest, oneshot::Sender<()>);

#[derive(Default)]
pub struct Bell {
    /// The latest arrival first, since it is the least likely to have given up.
    sleepers: RefCell<BTreeMap<Reverse<u64>, Sleeper>>,
    arrivals: Cell<u64>,
    recent: RefCell<VecDeque<Ring>>,
}

impl Bell {
    /// Wakes the sleepers whom `ring` concerns.
    pub fn ring(&self, mut ring: Ring) {
        let mut sleepers = self.sleepers.borrow_mut();
        for (_, (_, wake)) in
            sleepers.extract_if(.., |_, (interest, _)| interest.answers(&mut ring))
        {
            _ = wake.send(());
        }
        let mut recent = self.recent.borrow_mut();
        recent.truncate(RECENT_RINGS - 1);
        recent.push_front(ring);
    }

    /// Whether a ring came for `interest`, since its attempt and before `timer` finished.
    pub async fn listen(&self, interest: Interest, timer: impl Future) -> bool {
        let was_missed = |ring: &mut Ring| ring.at >= interest.since && interest.answers(ring);
        if self.recent.borrow_mut().iter_mut().any(was_missed) {
            // Once is enough. After the clock has stepped back, an old ring would seem new every time.
            for ring in self.recent.borrow_mut().iter_mut() {
                ring.tickets
                    .retain(|&ticket| Some(ticket) != interest.ticket);
            }
            return true;
        }
        let (wake, woken) = oneshot::channel();
        let number = Reverse(self.arrivals.replace(self.arrivals.get() + 1));
        self.sleepers.borrow_mut().insert(number, (interest, wake));
        let is_rung = unless(timer, woken).await.is_some();
        self.sleepers.borrow_mut().remove(&number);
        is_rung
    }
}
