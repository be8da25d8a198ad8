//! Faults that other lock services have shipped.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use fencepost_support::*;

#[test]
fn a_waiter_is_not_handed_a_grant_that_ran_out_while_it_waited() {
    let (server, lease) = (shared(), unique("lock"));
    let first = server.hold(&lease, "first");
    let waiter = Waiter::acquiring(server, with(&one(&lease, "b"), json!({"ttl_ms": 2000})));
    sleep_ms(2500);
    server.release(&first).ok();
    let grant = waiter.grant();
    let released_at = number(&server.history(("lease", &lease))[1]["at"]);
    assert!(
        number(&grant["expires_at"]) >= released_at + 2000,
        "{grant}"
    );
}

#[test]
fn a_waiter_that_timed_out_without_a_secret_leaves_no_place_behind() {
    let (server, lease) = (shared(), unique("lock"));
    let grant = server.hold(&lease, "first");
    let brief = json!({"lease": lease, "holder": "brief", "wait_ms": 100});
    server.post("/v1/acquire", brief).refused(409, "held");
    server.release(&grant).ok();
    server.hold(&lease, "next");
}

#[test]
fn waiters_that_timed_out_or_disconnected_do_not_jam_the_queue() {
    let (server, lease) = (shared(), unique("lock"));
    let grant = server.hold(&lease, "first");
    let connections = [1, 2, 3].map(|queued| {
        let request = with(&one(&lease, "disconnected"), json!({"wait_ms": 60_000}));
        let connection = server.begin("/v1/acquire", request);
        eventually("it is queued", || {
            server.read_lease(&lease)["waiters"] == queued
        });
        connection
    });
    for _ in 0..3 {
        server.take_place(&one(&lease, "timed-out"));
    }
    let waiter = Waiter::acquiring(server, one(&lease, "present"));
    drop(connections);
    eventually("only the present waiter is left", || {
        column(&server.read_lease(&lease)["queue"], "holder") == ["present"]
    });
    let lapsed_at = number(&server.get("/v1/stats", &[]).ok()["now"]);
    let waited = lapsed_at - number(&grant["acquired_at"]);
    assert!(
        waited < 45_000,
        "the places were kept for {waited} ms, as if their callers were there"
    );
    server.release(&grant).ok();
    assert_eq!(waiter.grant()["previous"]["holder"], "first");
}

#[test]
fn a_free_lease_passes_over_a_waiter_that_has_gone() {
    let (server, lease) = (shared(), unique("lock"));
    let grant = server.hold(&lease, "first");
    server.take_place(&one(&lease, "gone"));
    let waiter = Waiter::acquiring(server, one(&lease, "present"));
    server.release(&grant).ok();
    assert_eq!(waiter.grant()["previous"]["holder"], "first");
}

#[test]
fn a_late_release_or_revoke_does_not_end_the_successors_grant() {
    let (server, lease) = (shared(), unique("lock"));
    let old = server.expired_grant(&lease, "worker");
    let successor = server.hold(&lease, "worker");
    server.post("/v1/release", &old).refused(409, "stale_token");
    server
        .post("/v1/revoke", naming(&old))
        .refused(409, "stale_token");
    server.set(&successor, json!({"k": 1})).ok();
}

#[test]
fn a_repeated_release_or_revoke_does_not_end_the_successors_grant() {
    let (server, lease) = (shared(), unique("lock"));
    let released = server.hold(&lease, "worker");
    server.release(&released).ok();
    let revoked = server.hold(&lease, "worker");
    server.revoke(&revoked);
    let successor = server.hold(&lease, "worker");
    assert_eq!(server.release(&released).ok()["replayed"], true);
    server
        .post("/v1/revoke", naming(&revoked))
        .refused(409, "stale_token");
    server.set(&successor, json!({"k": 1})).ok();
}

#[test]
fn callers_that_want_two_leases_in_opposite_orders_do_not_deadlock() {
    let (server, pair) = (shared(), names(2));
    let orders = [[&pair[0], &pair[1]], [&pair[1], &pair[0]]];
    let singles = orders[0].map(|lease| server.hold(lease, "single"));
    let [ab, ba] = orders.map(|order| Waiter::acquiring(server, many(&order, "pair")));
    for single in singles.iter().rev() {
        server.release(single).ok();
    }
    server.release(&ab.grant()).ok();
    server.release(&ba.grant()).ok();
    at_once(4, |i| {
        for _ in 0..5 {
            server
                .release(
                    &Waiter::start(server, "/v1/acquire", many(&orders[i % 2], "pair")).grant(),
                )
                .ok();
        }
    });
}

#[test]
fn a_stream_of_file_grants_does_not_starve_a_waiting_directory() {
    let (server, dir) = (shared(), directory());
    let (gave_up, grants) = (AtomicBool::new(false), AtomicUsize::new(0));
    // Each file is taken before the last is released, so the directory is never free by luck.
    // Two editors take turns, since one that holds a file may go ahead of a waiter that it blocks.
    let stream = || {
        let mut last = server.hold(&format!("{dir}first"), "editor");
        let mut editors = ["other editor", "editor"].iter().cycle();
        while !gave_up.load(Ordering::Relaxed) {
            let next =
                server.try_hold(&format!("{dir}{}", unique("file")), editors.next().unwrap());
            server.release(&last).ok();
            if next.status != 200 {
                return next.refused(409, "held");
            }
            last = next.ok();
            grants.fetch_add(1, Ordering::Relaxed);
        }
        panic!("the stream was never held back");
    };
    let (refusal, answer) = alongside(stream, || {
        eventually("files are being granted", || {
            grants.load(Ordering::Relaxed) > 3
        });
        let answer = Waiter::start(server, "/v1/acquire", one(&dir, "sweeper")).try_answer();
        gave_up.store(answer.is_none(), Ordering::Relaxed);
        answer
    });
    assert_eq!(refusal["reason"], "queued");
    assert_eq!(
        answer.expect("the directory is granted").ok()["holder"],
        "sweeper"
    );
}

#[test]
fn claim_goes_round_the_whole_list_instead_of_favouring_its_start() {
    let (server, leases) = (shared(), names(8));
    for expected in leases.iter().cycle().take(24) {
        let grant = server.post("/v1/claim", many(&leases, "worker")).ok();
        assert_eq!(&grant["lease"], expected);
        server.release(&grant).ok();
    }
}
