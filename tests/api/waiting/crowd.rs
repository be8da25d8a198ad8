//! Long queues: those that have gone lapse together, and those far back poll for each other.

use std::time::Duration;

use fencepost_support::tables::copy_waiter;
use fencepost_support::*;

fn assert_the_gone_lapse_together(server: &Server) {
    let first = server.hold("lock", "first");
    // These places would last an hour, as if their calls were still going on.
    server.take_place(&one("lock", "gone"));
    copy_waiter(server, "gone", 200);
    let waiters = ["second", "third"].map(|holder| Waiter::acquiring(server, one("lock", holder)));
    let start = now();
    server.release(&first).ok();
    let [second, third] = waiters;
    let grant = second.grant();
    if is_in_process() {
        assert!(
            now() - start <= Duration::from_millis(10_500),
            "{:?}",
            now() - start
        );
    }
    server.release(&grant).ok();
    assert_eq!(third.grant()["previous"]["holder"], "second");
}

#[test]
fn two_hundred_waiters_that_have_gone_delay_the_rest_by_ten_seconds_in_all() {
    assert_the_gone_lapse_together(&Server::start());
}

#[test]
fn they_do_so_without_the_bell_too() {
    assert_the_gone_lapse_together(&Server::builder().no_bell().start());
}

#[test]
fn waiters_far_back_share_their_polls() {
    let server = traced();
    server.hold("lock", "first");
    let wait = |number: usize| {
        with(
            &one("lock", &number.to_string()),
            json!({"wait_ms": 60_000}),
        )
    };
    let _waiters: Vec<_> = (0..200)
        .map(|number| server.begin("/v1/acquire", wait(number)))
        .collect();
    eventually("all have places", || {
        server.read_lease("lock")["waiters"] == 200
    });
    server.probe().reset();
    let start = now();
    sleep_ms(5_000);
    let (trips, rounds) = (server.probe().trips().len(), polls_since(start));
    assert!(trips < 70 * rounds, "{trips} polls in {rounds} rounds");
}
