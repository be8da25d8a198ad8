//! The virtual clock itself, which every test in process relies on.

use std::time::{Duration, Instant};

use fencepost_support::tables::DAY_MS;
use fencepost_support::*;

#[test]
fn time_passes_only_while_every_thread_waits() {
    if !is_in_process() {
        return;
    }
    let server = Server::start();
    let grant = server.acquire("lease", "a", 1_000);
    let busy_then_check = || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(100) {
            std::thread::yield_now();
        }
        server.check(&grant)
    };
    let start = now();
    let (checked, ()) = alongside(busy_then_check, || sleep_ms(DAY_MS));
    checked.ok();
    assert_eq!(now() - start, Duration::from_millis(DAY_MS));
    server.check(&grant).refused(409, "lease_expired");
}

#[test]
#[should_panic = "on the second thread"]
fn a_failure_on_another_thread_fails_the_test() {
    at_once(2, |index| {
        shared().grant();
        assert_eq!(index, 0, "on the second thread");
    });
}
