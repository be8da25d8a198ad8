//! Group commit: requests that arrive while a batch is out share the next one.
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
use super::invocation::{Invocation, Sent};
use crate::protocol::request::Request;
use crate::store::Op;

/// The most operations in a batch, and about the most bytes of SQL and parameters.
const MAX_OPS: usize = 64;
const MAX_BYTES: usize = 256 * 1024;
/// How long a request queues behind a batch before taking it for stalled.
const QUEUE_MS: u64 = 250;
/// With this many requests in a batch and behind it, the isolate is under load for so long after the answer.
const LOAD: usize = 4;
const LOAD_MS: u64 = 20;
/// The most turns of the event loop that a batch waits, under load, for more requests.
const GATHER_TURNS: usize = 4;

/// What the requests of one isolate share. The request that sends a batch is its leader, and the
/// others in it are its followers.
#[derive(Default)]
pub struct GroupCommit {
    /// A batch is out, or a request has been woken to send one.
    has_leader: Cell<bool>,
    /// Counts batches, so that one which was given up on cannot name the next leader.
    latest_batch: Cell<u64>,
    queue: RefCell<VecDeque<Rc<Follower>>>,
    /// When the last batch was answered, and how many requests were then in it or queued.
    last_load: Cell<(u64, usize)>,
}

struct Follower {
    ops: Rc<[Op]>,
    bytes: usize,
    progress: RefCell<Progress>,
    wake: Box<dyn Fn()>,
}

enum Progress {
    Queued,
    /// In a batch that another request has sent.
    InFlight,
    Done(Sent),
}

/// Sends `ops` at once if no batch is out, and otherwise in the next batch.
pub async fn send(invocation: &Invocation, ops: &Rc<[Op]>, timeout_ms: u64) -> Sent {
    let Some(bytes) = joinable_bytes(ops) else {
        return invocation.round_trip(ops.iter(), timeout_ms).await;
    };
    let isolate = invocation.runtime.isolate();
    let group = &isolate.group_commit;
    if group.has_leader.get() {
        let (wake, mut woken) = invocation.runtime.wake_up();
        let follower = Rc::new(Follower {
            ops: Rc::clone(ops),
            bytes,
            progress: RefCell::new(Progress::Queued),
            wake,
        });
        group.queue.borrow_mut().push_back(Rc::clone(&follower));
        let is_late = invocation.within(QUEUE_MS, &mut woken).await.is_none();
        if is_late && matches!(*follower.progress.borrow(), Progress::InFlight) {
            invocation.within(timeout_ms, &mut woken).await;
        }
        match follower.progress.replace(Progress::InFlight) {
            Progress::Done(sent) => return sent,
            Progress::InFlight => return Err(Failure::TIMED_OUT),
            Progress::Queued => {
                (group.queue.borrow_mut()).retain(|other| !Rc::ptr_eq(other, &follower));
            }
        }
    }
    group.lead(invocation, ops, bytes, timeout_ms).await
}

impl GroupCommit {
    /// Sends `ops` with as much of the queue as fits, then wakes the next leader.
    async fn lead(
        &self,
        invocation: &Invocation,
        ops: &[Op],
        bytes: usize,
        timeout_ms: u64,
    ) -> Sent {
        self.has_leader.set(true);
        let batch = self.latest_batch.get() + 1;
        self.latest_batch.set(batch);
        self.gather(invocation).await;
        let followers = self.take_followers(ops.len(), bytes);
        let theirs = followers.iter().flat_map(|follower| follower.ops.iter());
        let sent = invocation
            .round_trip(ops.iter().chain(theirs), timeout_ms)
            .await;

        if self.latest_batch.get() == batch {
            let mut queue = self.queue.borrow_mut();
            let requests = 1 + followers.len() + queue.len();
            self.last_load.set((invocation.runtime.now_ms(), requests));
            // Woken while still queued, a request sends the next batch itself.
            let next = queue.pop_front().inspect(|next| (next.wake)());
            self.has_leader.set(next.is_some());
        }
        let mut sent = sent.map(Vec::into_iter).map_err(|mut failure| {
            failure.was_shared = !followers.is_empty();
            failure
        });
        let mut share = |count| {
            sent.as_mut()
                .map(|outcomes| outcomes.take(count).collect())
                .map_err(|failure| failure.clone())
        };
        let own = share(ops.len());
        for follower in followers {
            follower
                .progress
                .replace(Progress::Done(share(follower.ops.len())));
            (follower.wake)();
        }
        own
    }

    /// Under load, lets more requests reach the queue for as long as they keep coming.
    ///
    /// The runtime finishes what it has begun before it reads its sockets, so without this a batch
    /// leaves behind requests that have already arrived. A lone request sets no timer here.
    async fn gather(&self, invocation: &Invocation) {
        let (answered_at, expected) = self.last_load.get();
        if expected < LOAD || invocation.runtime.now_ms() > answered_at + LOAD_MS {
            return;
        }
        let mut before = 0;
        for _ in 0..GATHER_TURNS {
            let present = 1 + self.queue.borrow().len();
            if present == before || present >= expected.min(MAX_OPS) {
                return;
            }
            before = present;
            invocation.runtime.sleep(0).await;
        }
    }

    /// Takes from the front of the queue while there is room.
    fn take_followers(&self, mut count: usize, mut bytes: usize) -> Vec<Rc<Follower>> {
        let mut queue = self.queue.borrow_mut();
        let fitting = queue.iter().take_while(|follower| {
            count += follower.ops.len();
            bytes += follower.bytes;
            count <= MAX_OPS && bytes <= MAX_BYTES
        });
        let fitting = fitting.count();
        let mut followers: Vec<_> = queue.drain(..fitting).collect();
        for follower in &followers {
            follower.progress.replace(Progress::InFlight);
        }
        // None has been answered, so any order is fair. Like requests side by side share statements.
        followers.sort_by_key(
            |follower| match follower.ops.first().map(|op| &op.request) {
                Some(Request::Write(_)) => 0,
                Some(Request::Renew(_)) => 1,
                _ => 2,
            },
        );
        followers
    }
}

/// Roughly what `ops` add to a batch, unless they are too large or too unpredictable to share one.
fn joinable_bytes(ops: &[Op]) -> Option<usize> {
    let bytes = |op: &Op| {
        let listed = op.listed_bytes();
        Some(match &op.request {
            Request::Write(write) if write.enqueue.is_some() => return None,
            Request::Write(_) | Request::Renew(_) => op.value_bytes() + 4 * listed,
            Request::Acquire(it) if it.from_queue.is_some_and(|from| from.limit.is_some()) => {
                return None;
            }
            Request::Acquire(_) | Request::Poll(_) => 16_000 + 4 * listed,
            Request::End(_) | Request::Reopen(_) | Request::Leave(_) => 6000 + 3 * listed,
            Request::Check(_) | Request::Lease(_) => 1500 + listed,
            _ => return None,
        })
    };
    let total = ops.iter().map(bytes).sum::<Option<usize>>()?;
    (ops.len() <= MAX_OPS / 2 && total <= MAX_BYTES / 4).then_some(total)
}
