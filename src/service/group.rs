//! Group commit: requests that arrive while a batch is out share the next one. Where D1 is far away,
//! several batches may be out at once, so that a few callers need not wait for each other's trips.
//!
//! The isolate holds no lease state for this, only requests on their way to D1,
//! as plain data. Each keeps its own guard in SQL, and is answered only after
//! the commit. A request sends at most one batch for each of its own attempts,
//! so none spends its query or CPU budget on others without bound. And none
//! relies on another: each waits under a timer of its own, then acts alone.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::failure::Failure;
use super::packing::{self, MAX_OPS, Room};
use super::platform::Sent;
use super::runtime::Runtime;
use crate::store::{Op, Outcome};

/// How long a request queues behind a batch before taking it for stalled.
const QUEUE_MS: u64 = 250;
/// One more batch may be out for each so many milliseconds that the fastest trip has taken: the first
/// while D1 keeps up, and the second while trips take half as long again.
const STAGGER_MS: u64 = 4;
const BUSY_STAGGER_MS: u64 = 20;
const MAX_OUT: u64 = 8;
/// With this many requests in a batch and behind it, the isolate is under load for so long after the answer.
const LOAD: usize = 4;
const LOAD_MS: u64 = 20;
/// The most turns of the event loop that a batch waits, under load, for more requests.
const GATHER_TURNS: usize = 4;

/// What the requests of one isolate share. The request that sends a batch is its leader, and the
/// others in it are its followers.
#[derive(Default)]
pub struct GroupCommit {
    /// How long each batch waits for company before it leaves. Only a crowd of watchers sets this.
    pub pace_ms: Cell<u64>,
    /// How many batches are out, or have a request that has been woken to send them.
    leaders: Cell<u64>,
    /// Rises when those are given up on, so that they cannot name the next leaders.
    epoch: Cell<u64>,
    /// How long the fastest trip took, and the latest.
    trips_ms: Cell<Option<(u64, u64)>>,
    queue: RefCell<VecDeque<Rc<Follower>>>,
    /// When the last batch was answered, and how many requests were then in it or queued.
    last_load: Cell<(u64, usize)>,
}

struct Follower {
    ops: Rc<[Op]>,
    progress: RefCell<Progress>,
    wake: Box<dyn Fn()>,
}

enum Progress {
    Queued,
    /// It is to send the next batch itself.
    Leads,
    /// In a batch that another request has sent.
    InFlight,
    Done(Sent),
}

impl GroupCommit {
    /// Sends `ops` at once if another batch may go out, and otherwise in the next batch.
    pub async fn send(
        &self,
        runtime: &(dyn Runtime + 'static),
        ops: &Rc<[Op]>,
        timeout_ms: u64,
    ) -> Sent {
        if !packing::can_share(ops) {
            return runtime.round_trip(ops.iter(), timeout_ms).await;
        }
        if self.leaders.get() < self.max_out() {
            self.leaders.set(self.leaders.get() + 1);
        } else {
            let (wake, mut woken) = runtime.wake_up();
            let follower = Rc::new(Follower {
                ops: Rc::clone(ops),
                progress: RefCell::new(Progress::Queued),
                wake,
            });
            self.queue.borrow_mut().push_back(Rc::clone(&follower));
            let patience_ms = QUEUE_MS + 2 * self.pace_ms.get();
            let is_late = runtime.within(patience_ms, &mut woken).await.is_none();
            if is_late && matches!(*follower.progress.borrow(), Progress::InFlight) {
                runtime.within(timeout_ms, &mut woken).await;
            }
            match follower.progress.replace(Progress::InFlight) {
                Progress::Done(sent) => return sent,
                Progress::InFlight => return Err(Failure::TIMED_OUT),
                Progress::Leads => {}
                Progress::Queued => {
                    self.epoch.set(self.epoch.get() + 1);
                    self.leaders.set(1);
                    (self.queue.borrow_mut()).retain(|other| !Rc::ptr_eq(other, &follower));
                }
            }
        }
        self.lead(runtime, ops, timeout_ms).await
    }

    /// The fastest trip is mostly distance. A slower one has waited for D1, which more batches would not help.
    fn max_out(&self) -> u64 {
        let trips_ms = self.trips_ms.get().filter(|_| self.pace_ms.get() == 0);
        let (fastest, latest) = trips_ms.unwrap_or_default();
        let is_busy = 2 * latest > 3 * fastest;
        let stagger = if is_busy { BUSY_STAGGER_MS } else { STAGGER_MS };
        (fastest / stagger).clamp(1, MAX_OUT)
    }

    /// Sends `ops` with as much of the queue as fits, then wakes the next leader.
    async fn lead(&self, runtime: &(dyn Runtime + 'static), ops: &[Op], timeout_ms: u64) -> Sent {
        let epoch = self.epoch.get();
        self.gather(runtime).await;
        let followers = self.take_followers(ops);
        let theirs = followers.iter().map(|follower| &*follower.ops);
        let order = packing::arrange([ops].into_iter().chain(theirs));
        let in_order = order.iter().map(|(_, op)| *op);
        let sent_at = runtime.now_ms();
        let sent = runtime.round_trip(in_order, timeout_ms).await;
        if sent.is_ok() {
            let took_ms = runtime.now_ms().saturating_sub(sent_at);
            let fastest = (self.trips_ms.get()).map_or(took_ms, |(ms, _)| ms.min(took_ms));
            self.trips_ms.set(Some((fastest, took_ms)));
        }

        if self.epoch.get() == epoch {
            let mut queue = self.queue.borrow_mut();
            let requests = 1 + followers.len() + queue.len();
            self.last_load.set((runtime.now_ms(), requests));
            let has_room = self.leaders.get() <= self.max_out();
            match has_room.then(|| queue.pop_front()).flatten() {
                Some(next) => {
                    next.progress.replace(Progress::Leads);
                    (next.wake)();
                }
                None => self.leaders.set(self.leaders.get().saturating_sub(1)),
            }
        }
        let mut shares: Vec<Vec<Outcome>> = (0..=followers.len()).map(|_| Vec::new()).collect();
        let failure = sent.map(|outcomes| {
            for ((request, _), outcome) in order.iter().zip(outcomes) {
                if let Some(share) = shares.get_mut(*request) {
                    share.push(outcome);
                }
            }
        });
        let failure = failure.map_err(|mut failure| {
            failure.was_shared = !followers.is_empty();
            failure
        });
        let mut shares = shares.into_iter();
        let mut next_share = || failure.clone().map(|()| shares.next().unwrap_or_default());
        let own = next_share();
        for follower in &followers {
            follower.progress.replace(Progress::Done(next_share()));
            (follower.wake)();
        }
        own
    }

    /// Under load, lets more requests reach the queue for as long as they keep coming.
    ///
    /// The runtime finishes what it has begun before it reads its sockets, so without this a batch
    /// leaves behind requests that have already arrived. A lone request sets no timer here.
    async fn gather(&self, runtime: &(dyn Runtime + 'static)) {
        if self.pace_ms.get() > 0 {
            return runtime.sleep(self.pace_ms.get()).await;
        }
        let (answered_at, expected) = self.last_load.get();
        if expected < LOAD || runtime.now_ms() > answered_at + LOAD_MS {
            return;
        }
        let mut before = 0;
        for _ in 0..GATHER_TURNS {
            let present = 1 + self.queue.borrow().len();
            if present == before || present >= expected.min(MAX_OPS) {
                return;
            }
            before = present;
            runtime.sleep(0).await;
        }
    }

    /// Takes from the front of the queue while there is room beside the leader's `ops`.
    fn take_followers(&self, ops: &[Op]) -> Vec<Rc<Follower>> {
        let mut queue = self.queue.borrow_mut();
        if queue.is_empty() {
            return Vec::new();
        }
        let mut room = Room::default();
        room.fits(ops);
        let fitting = queue.iter().take_while(|it| room.fits(&it.ops)).count();
        let followers: Vec<_> = queue.drain(..fitting).collect();
        for follower in &followers {
            follower.progress.replace(Progress::InFlight);
        }
        followers
    }
}
