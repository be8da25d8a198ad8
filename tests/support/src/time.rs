//! Time and threads, as tests use them.

use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

/// The time on the test's clock, from some start.
pub fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

pub fn sleep_ms(ms: u64) {
    thread::sleep(Duration::from_millis(ms));
}

/// Waits for a condition, for long enough that a loaded machine does not fail the test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = now() + Duration::from_secs(60);
    while !holds() {
        assert!(now() < deadline, "waited 60 s until {what}");
        sleep_ms(25);
    }
}

/// Runs `task(0)` to `task(count - 1)` on threads that start together.
pub fn at_once<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, task) = (&Barrier::new(count), &task);
    thread::scope(|scope| {
        let start = |index| {
            scope.spawn(move || {
                barrier.wait();
                task(index)
            })
        };
        let threads: Vec<_> = (0..count).map(start).collect();
        threads.into_iter().map(join).collect()
    })
}

/// Runs two things at once, and gives what each returned.
pub fn alongside<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (join(first), second)
    })
}

fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    let ended = thread.join();
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
