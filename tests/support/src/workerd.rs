//! The built Worker on workerd and D1, whatever the back end, for tests that need real parts: a URL
//! or a socket, D1's row counts, Wasm memory, a kill, or another Worker.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, LazyLock, Mutex, Weak};

use crate::{Builder, Server};

/// A server for the whole test program. Tests that use it keep apart with [`crate::unique`] names.
pub fn shared() -> &'static Server {
    static SHARED: LazyLock<Server> = LazyLock::new(|| builder().launch_workerd(None));
    &SHARED
}

pub fn builder() -> Builder {
    Builder {
        needs_workerd: true,
        ..Builder::default()
    }
}

pub fn start() -> Server {
    builder().start()
}

/// Leave for one test to run servers. It keeps a machine with many cores from starting one for every
/// test. A test's servers share a slot, since tests that each waited for a second would deadlock.
pub(crate) struct Slot;

static FREE_SLOTS: Mutex<usize> = Mutex::new(3);
static SLOT_FREED: Condvar = Condvar::new();

impl Slot {
    pub fn take() -> Arc<Self> {
        thread_local!(static HELD: RefCell<Weak<Slot>> = RefCell::default());
        HELD.with_borrow(Weak::upgrade).unwrap_or_else(|| {
            let free = FREE_SLOTS.lock().unwrap();
            *SLOT_FREED.wait_while(free, |free| *free == 0).unwrap() -= 1;
            let slot = Arc::new(Self);
            HELD.set(Arc::downgrade(&slot));
            slot
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *FREE_SLOTS.lock().unwrap() += 1;
        SLOT_FREED.notify_one();
    }
}
