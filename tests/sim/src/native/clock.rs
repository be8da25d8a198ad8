//! Virtual time, and the timers that wait for it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use fencepost_worker::service::Task;
use futures_channel::oneshot;

#[derive(Clone)]
pub struct Clock(Rc<Timers>);

#[derive(Default)]
struct Timers {
    now: Cell<u64>,
    /// By when each is due, and then by the order in which they were set.
    waiting: RefCell<BTreeMap<(u64, u64), oneshot::Sender<()>>>,
    set: Cell<u64>,
}

impl Clock {
    pub(super) fn starting_at(now: u64) -> Self {
        Self(Rc::new(Timers {
            now: now.into(),
            ..Timers::default()
        }))
    }

    pub fn now_ms(&self) -> u64 {
        self.0.now.get()
    }

    /// As on Cloudflare, the timer is set when the task is first polled.
    pub fn sleep(&self, ms: u64) -> Task<'static> {
        let timers = Rc::clone(&self.0);
        Box::pin(async move {
            let (fire, fired) = oneshot::channel();
            let number = timers.set.replace(timers.set.get() + 1);
            let due = timers.now.get() + ms;
            timers.waiting.borrow_mut().insert((due, number), fire);
            _ = fired.await;
        })
    }

    pub(super) fn advance(&self, ms: u64) {
        self.0.now.set(self.now_ms() + ms);
    }

    pub(super) fn next_timer(&self) -> Option<u64> {
        let mut waiting = self.0.waiting.borrow_mut();
        while waiting.first_entry()?.get().is_canceled() {
            waiting.pop_first();
        }
        let (&(due, _), _) = waiting.first_key_value()?;
        Some(due.saturating_sub(self.now_ms()))
    }

    /// Fires the first timer that is due, if any is.
    pub(super) fn fire_next(&self) -> bool {
        let is_due = self.next_timer() == Some(0);
        if is_due && let Some((_, fire)) = self.0.waiting.borrow_mut().pop_first() {
            _ = fire.send(());
        }
        is_due
    }
}
