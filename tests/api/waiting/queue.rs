//! `wait_ms`: first come, first served.

use std::time::Duration;

use fencepost_support::*;

/// A lease that "first" holds.
fn held() -> (&'static Server, String, Value) {
    let (server, lease) = (shared(), unique("queue"));
    let grant = server.hold(&lease, "first");
    (server, lease, grant)
}

#[test]
fn a_free_lease_is_granted_without_waiting() {
    let (server, lease) = (shared(), unique("queue"));
    server
        .post(
            "/v1/acquire",
            with(&one(&lease, "a"), json!({"wait_ms": 60_000})),
        )
        .ok();
    assert_has(
        &server.read_lease(&lease),
        json!({"holder": "a", "waiters": 0}),
    );
}

#[test]
fn waiters_are_served_in_the_order_they_came() {
    let (server, lease, mut grant) = held();
    let holders = ["m", "z", "a", "q", "b"];
    let waiters = holders.map(|holder| Waiter::acquiring(server, one(&lease, holder)));
    assert_eq!(
        column(&server.read_lease(&lease)["queue"], "holder"),
        holders
    );
    for (waiter, holder) in waiters.into_iter().zip(holders) {
        server.release(&grant).ok();
        let next = waiter.grant();
        assert_eq!(next["holder"], holder);
        assert_eq!(next["previous"]["token"], grant["token"]);
        grant = next;
    }
    assert_eq!(server.read_lease(&lease)["waiters"], 0);
}

#[test]
fn a_caller_that_does_not_wait_cannot_jump_the_queue() {
    let (server, lease, grant) = held();
    server.take_place(&one(&lease, "patient"));
    server.release(&grant).ok();
    let refusal = server.try_hold(&lease, "hasty").refused(409, "held");
    assert_has(
        &refusal,
        json!({"reason": "queued", "conflicts": [], "position": null}),
    );
}

#[test]
fn the_second_in_line_cannot_pass_the_first() {
    let (server, lease, grant) = held();
    let (first, second) = (one(&lease, "a"), one(&lease, "b"));
    server.take_place(&first);
    server.take_place(&second);
    server.release(&grant).ok();
    assert_eq!(server.take_place(&second), 2);
    server.post("/v1/acquire", &first).ok();
    assert_eq!(server.take_place(&second), 1);
}

#[test]
fn a_holder_that_releases_goes_to_the_back() {
    let (server, lease, grant) = held();
    server.take_place(&one(&lease, "patient"));
    server.release(&grant).ok();
    assert_eq!(server.take_place(&one(&lease, "first")), 2);
}

#[test]
fn a_wait_that_times_out_says_who_holds_and_where_the_caller_stands() {
    let (server, lease, _) = held();
    server.take_place(&one(&lease, "a"));
    let answer = server.post(
        "/v1/acquire",
        with(&one(&lease, "b"), json!({"wait_ms": 300})),
    );
    assert!(answer.header("retry-after").is_some());
    let refusal = answer.refused(409, "held");
    assert_has(&refusal, json!({"reason": "held", "position": 2}));
    assert_eq!(column(&refusal["conflicts"], "holder"), ["first"]);
}

#[test]
fn a_refused_caller_that_does_not_wait_takes_no_place() {
    let (server, lease, _) = held();
    server.try_hold(&lease, "passer-by").refused(409, "held");
    assert_eq!(server.read_lease(&lease)["waiters"], 0);
}

#[test]
fn calling_again_keeps_a_place_while_a_silent_one_lapses() {
    let (server, lease, _) = held();
    let (silent, caller) = (one(&lease, "silent"), one(&lease, "caller"));
    let start = now();
    server.take_place(&silent);
    server.take_place(&caller);
    let behind = one(&lease, "behind");
    eventually("the silent place lapses", || {
        sleep_ms(500);
        server.take_place(&behind);
        server.take_place(&caller) == 1
    });
    assert!(
        now() - start > Duration::from_millis(9_900),
        "lapsed before 10 s"
    );
    assert_eq!(
        server.take_place(&silent),
        3,
        "a lapsed place is not given back"
    );
}

#[test]
fn a_long_wait_keeps_its_place_past_ten_seconds() {
    let (server, lease, _) = held();
    let _waiter = Waiter::acquiring(server, one(&lease, "patient"));
    let since = server.read_lease(&lease)["queue"][0]["since"].clone();
    sleep_ms(11_000);
    assert_has(
        &server.read_lease(&lease)["queue"][0],
        json!({"holder": "patient", "since": since}),
    );
}

#[test]
fn one_secret_waiting_twice_has_one_place_and_gets_one_grant() {
    let (server, lease, grant) = held();
    let request = one(&lease, "twin");
    let twins = [(); 2].map(|()| Waiter::acquiring(server, request.clone()));
    assert_eq!(server.read_lease(&lease)["waiters"], 1);
    server.release(&grant).ok();
    let [a, b] = twins.map(Waiter::grant);
    assert_eq!(a["token"], b["token"]);
    assert_ne!(a["replayed"], b["replayed"]);
}

#[test]
fn leaving_passes_the_turn_to_the_next_in_line() {
    let (server, lease, grant) = held();
    let (leaver, next) = (one(&lease, "leaver"), one(&lease, "next"));
    server.take_place(&leaver);
    server.take_place(&next);
    server.release(&grant).ok();
    let leave = || {
        server
            .post("/v1/leave", json!({"secret": leaver["secret"]}))
            .ok()
    };
    assert_eq!(leave()["left"], true);
    assert_eq!(leave()["left"], false);
    server.post("/v1/acquire", &next).ok();
}

#[test]
fn a_waiter_gets_a_lease_whose_holder_went_silent() {
    let (server, lease) = (shared(), unique("queue"));
    let dead = server.acquire(&lease, "dead", 1500);
    let grant = Waiter::start(server, "/v1/acquire", one(&lease, "standby")).grant();
    assert_eq!(grant["previous"]["ended"], "expired");
    assert!(number(&grant["acquired_at"]) >= number(&dead["expires_at"]));
}

#[test]
fn a_holder_renews_and_writes_while_others_wait() {
    let (server, lease, grant) = held();
    server.take_place(&one(&lease, "patient"));
    server.post("/v1/renew", &grant).ok();
    server.set(&grant, json!({"k": 1})).ok();
}

#[test]
fn a_queue_does_not_delay_other_leases() {
    let (server, lease, _) = held();
    server.take_place(&one(&lease, "patient"));
    server.hold(&format!("{lease}x"), "neighbour");
}

#[test]
fn a_wait_over_a_minute_is_refused() {
    let request = with(&one(&unique("queue"), "a"), json!({"wait_ms": 60_001}));
    let refusal = shared()
        .post("/v1/acquire", request)
        .refused(400, "invalid_request");
    assert_eq!(refusal["field"], "wait_ms");
}
