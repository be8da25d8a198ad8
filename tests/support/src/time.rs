//! Time and threads, as tests use them. They work on either back end, where `std`'s do not: in
//! process, the clock moves only when it knows that every thread of the test is waiting.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::timeline::Timeline;

/// The time on the test's clock, from some start. Start the server before the first reading.
pub fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let Some(timeline) = Timeline::if_virtual() else {
        return START.elapsed();
    };
    let now_ms = timeline.run(|world| world.now_ms);
    Duration::from_millis(now_ms.expect("the clock runs, unless the service panicked"))
}

pub fn sleep_ms(ms: u64) {
    match Timeline::if_virtual() {
        Some(timeline) => _ = timeline.wait(ms, |_| None::<()>),
        None => thread::sleep(Duration::from_millis(ms)),
    }
}

/// Waits for a condition, for long enough that a loaded machine does not fail the test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let mut deadline = None;
    while !holds() {
        let deadline = *deadline.get_or_insert_with(|| now() + Duration::from_secs(60));
        assert!(now() < deadline, "waited 60 s until {what}");
        sleep_ms(25);
    }
}

/// Runs `task(0)` to `task(count - 1)` on threads that start together.
pub fn at_once<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, task) = (&Barrier::new(count), &task);
    thread::scope(|scope| {
        let start = |index| {
            let (work, result) = Background::prepare(move || {
                barrier.wait();
                task(index)
            });
            scope.spawn(work);
            result
        };
        let results: Vec<_> = (0..count).map(start).collect();
        let ended: Vec<_> = results.into_iter().map(Background::ended).collect();
        ended.into_iter().map(unwind).collect()
    })
}

/// Runs two things at once, and gives what each returned.
pub fn alongside<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let (work, first) = Background::prepare(first);
        scope.spawn(work);
        let second = catch_unwind(AssertUnwindSafe(second));
        (unwind(first.ended()), unwind(second))
    })
}

/// What another thread of the test will return.
pub(crate) struct Background<T>(Receiver<thread::Result<T>>);

impl<T: Send> Background<T> {
    /// Gives what the new thread must run, and the means to get its result.
    pub fn prepare(work: impl FnOnce() -> T + Send) -> (impl FnOnce() + Send, Self) {
        let member = Timeline::current().admit();
        let (reply, result) = channel();
        let report = move || _ = reply.send(catch_unwind(AssertUnwindSafe(work)));
        (move || member.run(report), Self(result))
    }

    /// The result, unless `patience` runs out first.
    pub fn join_within(&self, patience: Duration) -> Option<T> {
        let deadline = now() + patience;
        while now() < deadline {
            if let Some(ended) = self.poll() {
                return Some(unwind(ended));
            }
        }
        None
    }

    fn ended(self) -> thread::Result<T> {
        loop {
            if let Some(ended) = self.poll() {
                return ended;
            }
        }
    }

    /// Waits a moment for the thread to end. A plain join would stop the virtual clock.
    fn poll(&self) -> Option<thread::Result<T>> {
        const MOMENT_MS: u64 = 10;
        if Timeline::if_virtual().is_some() {
            let ended = self.0.try_recv().ok();
            return ended.or_else(|| {
                sleep_ms(MOMENT_MS);
                None
            });
        }
        match self.0.recv_timeout(Duration::from_millis(MOMENT_MS)) {
            Err(RecvTimeoutError::Timeout) => None,
            ended => Some(ended.expect("a thread reports how it ended")),
        }
    }
}

fn unwind<T>(ended: thread::Result<T>) -> T {
    ended.unwrap_or_else(|panic| resume_unwind(panic))
}
