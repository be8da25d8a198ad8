//! A request that is terminated, as at the CPU limit, does not take its isolate with it.

use fencepost_support::*;

/// The statuses of the request that is terminated and of the two after it.
fn terminate(server: &Server, when: &str) -> [u16; 3] {
    server.probe().terminate(when);
    [(); 3].map(|()| server.call("acquire", new_request()).status)
}

#[test]
fn the_isolate_goes_on_when_a_requests_next_step_is_dropped() {
    let server = workerd::builder().probe().start();
    assert_eq!(terminate(&server, "between tasks"), [500, 200, 200]);
    assert_eq!(server.probe().wasm_instances(), 1);
}

#[test]
fn the_wasm_starts_afresh_when_a_request_is_stopped_inside_it() {
    let server = workerd::builder().probe().start();
    let grant = server.grant();
    for round in 1..=3 {
        assert_eq!(terminate(&server, "in Wasm"), [500, 503, 200]);
        assert_eq!(server.probe().wasm_instances(), 1 + round);
    }
    let waiter = Waiter::acquiring(&server, one(lease_of(&grant), "B"));
    server.release(&grant).ok();
    assert_eq!(waiter.grant()["holder"], "B");
}
