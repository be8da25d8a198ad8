//! Group commit: requests that arrive while a batch is out share the next one.
//!
//! The isolate holds no lease state for this, only requests on their way to D1,
//! as plain data. Each keeps its own guard in SQL, and is answered only after
//! the commit. A request sends at most one batch for each of its own attempts,
//! so none spends its query or CPU budget on others without bound. And none
//! relies on another: each waits under a timer of its own, then acts alone.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::js::{Trigger, now_ms, sleep, within};
use super::{Edge, Sent, d1};
use crate::protocol::request::Request;
use crate::store::Op;
use crate::store::failure::Failure;

/// The most operations in a batch, and about the most bytes of SQL and parameters.
const MAX_OPS: usize = 64;
const MAX_BYTES: usize = 256 * 1024;
/// How long a request queues behind a batch before taking it for stalled.
const QUEUE_MS: u64 = 250;
/// This many requests, in a batch and behind it, are a crowd for so long after its answer.
const CROWD: usize = 4;
const CROWD_MS: u64 = 20;
/// The most turns of the event loop that a batch gives to a crowd's next requests.
const GATHER_TURNS: usize = 4;

#[derive(Default)]
struct Lane {
    /// A batch is out, or a request has been woken to send one.
    is_busy: bool,
    /// Counts batches, so that one which was given up on cannot free the lane.
    latest: u64,
    queue: VecDeque<Rc<Member>>,
    /// When the last batch was answered, and how many requests were then in it or queued.
    answered_at: u64,
    seen: usize,
}

struct Member {
    ops: Rc<[Op]>,
    bytes: usize,
    seat: RefCell<Seat>,
    wake: Trigger,
}

enum Seat {
    Queued,
    /// In a batch that another request has sent.
    Riding,
    Done(Sent),
}

thread_local!(static LANE: RefCell<Lane> = RefCell::default());

pub async fn send(edge: &Edge, ops: &Rc<[Op]>, patience_ms: u64) -> Sent {
    let Some(bytes) = joinable_bytes(ops) else {
        return d1::send(edge, ops.iter(), patience_ms).await;
    };
    if LANE.with_borrow(|lane| lane.is_busy) {
        let (wake, mut woken) = Trigger::new();
        let member = Rc::new(Member {
            ops: Rc::clone(ops),
            bytes,
            seat: RefCell::new(Seat::Queued),
            wake,
        });
        LANE.with_borrow_mut(|lane| lane.queue.push_back(Rc::clone(&member)));
        let is_late = within(QUEUE_MS, &mut woken).await.is_none();
        if is_late && matches!(*member.seat.borrow(), Seat::Riding) {
            within(patience_ms, &mut woken).await;
        }
        match member.seat.replace(Seat::Riding) {
            Seat::Done(sent) => return sent,
            Seat::Riding => return Err(Failure::STALLED),
            Seat::Queued => {
                LANE.with_borrow_mut(|lane| lane.queue.retain(|other| !Rc::ptr_eq(other, &member)))
            }
        }
    }
    lead(edge, ops, bytes, patience_ms).await
}

/// Sends `ops` with as much of the queue as fits, then passes the lane on.
async fn lead(edge: &Edge, ops: &[Op], bytes: usize, patience_ms: u64) -> Sent {
    let number = LANE.with_borrow_mut(|lane| {
        lane.is_busy = true;
        lane.latest += 1;
        lane.latest
    });
    gather().await;
    let riders = LANE.with_borrow_mut(|lane| board(&mut lane.queue, ops.len(), bytes));
    let all = ops
        .iter()
        .chain(riders.iter().flat_map(|rider| rider.ops.iter()));
    let sent = d1::send(edge, all, patience_ms).await;

    LANE.with_borrow_mut(|lane| {
        if lane.latest == number {
            lane.answered_at = now_ms();
            lane.seen = 1 + riders.len() + lane.queue.len();
            // Woken while still queued, a request sends the next batch itself.
            lane.is_busy = lane
                .queue
                .pop_front()
                .map(|next| next.wake.pull())
                .is_some();
        }
    });
    let mut sent = sent.map(Vec::into_iter).map_err(|failure| Failure {
        was_shared: !riders.is_empty(),
        ..failure
    });
    let mut share = |count| {
        sent.as_mut()
            .map(|outcomes| outcomes.take(count).collect())
            .map_err(|failure| failure.clone())
    };
    let own = share(ops.len());
    for rider in riders {
        rider.seat.replace(Seat::Done(share(rider.ops.len())));
        rider.wake.pull();
    }
    own
}

/// Lets a crowd's next requests reach the queue, for as long as they keep coming.
///
/// The runtime finishes what it has begun before it reads its sockets, so without this a batch
/// leaves behind requests that have already arrived. Where there is no crowd it returns at once.
async fn gather() {
    let (answered_at, seen) = LANE.with_borrow(|lane| (lane.answered_at, lane.seen));
    if seen < CROWD || now_ms() > answered_at + CROWD_MS {
        return;
    }
    let mut before = 0;
    for _ in 0..GATHER_TURNS {
        let present = 1 + LANE.with_borrow(|lane| lane.queue.len());
        if present == before || present >= seen.min(MAX_OPS) {
            return;
        }
        before = present;
        sleep(0).await;
    }
}

/// Takes from the front of the queue while there is room.
fn board(queue: &mut VecDeque<Rc<Member>>, mut count: usize, mut bytes: usize) -> Vec<Rc<Member>> {
    let fitting = queue.iter().take_while(|member| {
        count += member.ops.len();
        bytes += member.bytes;
        count <= MAX_OPS && bytes <= MAX_BYTES
    });
    let fitting = fitting.count();
    let mut riders: Vec<_> = queue.drain(..fitting).collect();
    for rider in &riders {
        rider.seat.replace(Seat::Riding);
    }
    // None has been answered, so any order is fair. Like requests side by side share statements.
    riders.sort_by_key(|rider| match rider.ops.first().map(|op| &op.request) {
        Some(Request::Write(_)) => 0,
        Some(Request::Renew(_)) => 1,
        _ => 2,
    });
    riders
}

/// Roughly what `ops` add to a batch, unless they are too large or too unpredictable to share one.
fn joinable_bytes(ops: &[Op]) -> Option<usize> {
    let bytes = |op: &Op| {
        let listed = op.listed_bytes();
        Some(match &op.request {
            Request::Write(_) | Request::Renew(_) => op.value_bytes() + 4 * listed,
            Request::Acquire(_) => 16_000 + 4 * listed,
            Request::End(_) | Request::Reopen(_) | Request::Leave(_) => 6000 + 3 * listed,
            Request::Check(_) | Request::Lease(_) => 1500 + listed,
            _ => return None,
        })
    };
    let total = ops.iter().map(bytes).sum::<Option<usize>>()?;
    (ops.len() <= MAX_OPS / 2 && total <= MAX_BYTES / 4).then_some(total)
}
