//! Load shedding. D1 runs one query at a time, so a flood of large requests would keep every
//! renewal waiting. Large ones therefore take turns, and those that get none are turned away.
//!
//! Each isolate counts for itself. Small requests, renewals and releases among them, are not counted.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::runtime::Runtime;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Request;
use crate::store::{Form, Op};

/// A body above this size is large.
pub const SMALL_BYTES: usize = 64 * 1024;
/// The weight of a large body or a page, and of all that may be under way at once. One value weighs 1.
pub const LARGE: usize = 4;
const CAPACITY: usize = 4 * LARGE;
/// How long a request waits for its turn. Once the first in line has waited half of it, nobody else joins.
const WAIT_MS: u64 = 2000;
/// A turn that was never given back, as when its request was terminated, counts for no longer than this.
const TURN_MS: u64 = 7000;

/// The requests that have a turn, and behind them those that wait for one.
#[derive(Default)]
pub(super) struct Admission(RefCell<Vec<Rc<Entry>>>);

struct Entry {
    weight: usize,
    since: u64,
    has_turn: Cell<bool>,
    wake: OnceCell<Box<dyn Fn()>>,
}

/// Dropping it lets the next in line start.
pub(super) struct Turn(Rc<Admission>, Rc<Entry>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.remove(|entry| Rc::ptr_eq(entry, &self.1));
    }
}

impl Admission {
    /// Removes entries, and gives a turn to as many of the others as fit.
    fn remove(&self, is_over: impl Fn(&Rc<Entry>) -> bool) {
        let mut entries = self.0.borrow_mut();
        entries.retain(|entry| !is_over(entry));
        let mut weight = 0;
        for entry in entries.iter() {
            weight += entry.weight;
            if weight > CAPACITY {
                return;
            }
            if !entry.has_turn.replace(true) {
                entry.wake.get().inspect(|wake| wake());
            }
        }
    }

    fn is_backed_up(&self, now: u64) -> bool {
        (self.0.borrow().iter()).any(|it| !it.has_turn.get() && it.since + WAIT_MS / 2 < now)
    }
}

pub(super) async fn take_turn(
    runtime: &(dyn Runtime + 'static),
    admission: &Rc<Admission>,
    weight: usize,
) -> Result<Turn, Refusal> {
    let since = runtime.now_ms();
    let entry = Rc::new(Entry {
        weight,
        since,
        has_turn: Cell::new(false),
        wake: OnceCell::new(),
    });
    admission.0.borrow_mut().push(Rc::clone(&entry));
    let turn = Turn(Rc::clone(admission), Rc::clone(&entry));
    admission.remove(|entry| entry.since + TURN_MS < since);
    if !entry.has_turn.get() && !admission.is_backed_up(since) {
        let (wake, woken) = runtime.wake_up();
        _ = entry.wake.set(wake);
        runtime.within(WAIT_MS, woken).await;
        // The runtime would otherwise go from turn to turn without reading its sockets.
        runtime.sleep(0).await;
    }
    entry.has_turn.get().then_some(turn).ok_or_else(|| {
        let detail = "The service is busy with other large requests, and this one changed nothing. \
                      Wait for `Retry-After`, then resend it.";
        Refusal::new(Code::RateLimited, detail).with(|facts| facts.retry_after = Some(1))
    })
}

/// How much of the database's time `ops` may take. 0 needs no turn.
pub(super) fn weight(ops: &[Op]) -> usize {
    let bytes = |op: &Op| match &op.request {
        Request::Write(_) | Request::Commit(_) => op.listed_bytes() + op.value_bytes() / 2,
        Request::Acquire(_) if ops.len() > 1 => SMALL_BYTES / 8,
        // A crowd of watchers has one small read out at a time.
        Request::Events(_) if op.form == Form::Plain => 0,
        Request::Acquire(_) | Request::Leave(_) => 0,
        Request::End(end)
            if end
                .suspension
                .as_ref()
                .is_some_and(|it| it.enqueue.is_some()) =>
        {
            SMALL_BYTES + 1
        }
        Request::Tasks(list) if list.wait_ms > 0 => 0,
        Request::Renew(_) | Request::End(_) | Request::Check(_) | Request::Lease(_) => 0,
        // An operator must be able to stop the key that causes a flood.
        Request::Whoami
        | Request::CreateKey(_)
        | Request::DeleteKey { .. }
        | Request::SetQueue(_) => 0,
        Request::Unreserve { .. } => 0,
        Request::Reopen(_) | Request::Recover { .. } | Request::CleanUp { .. } => 0,
        _ => SMALL_BYTES + 1,
    };
    match ops {
        [
            Op {
                request: Request::Entry { .. },
                ..
            },
        ] => 1,
        _ if ops.iter().map(bytes).sum::<usize>() > SMALL_BYTES => LARGE,
        _ => 0,
    }
}
