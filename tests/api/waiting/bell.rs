//! The bell makes waiting quick, and nothing depends on it.

use fencepost_support::*;

type Ending<'a> = &'a dyn Fn(&Value) -> Value;

/// Parks a waiter behind a grant, frees the lease by `end`, and gives the waiter's answer.
fn wake_by(server: &Server, wanted: &str, held: &str, end: impl Fn(&Value)) -> Answer {
    let (dir, tag) = (directory(), unique("waiter"));
    let grant = server.hold(&format!("{dir}{held}"), "first");
    let waiter = Waiter::start(
        &server.tagged(&tag),
        "/v1/acquire",
        one(&format!("{dir}{wanted}"), "next"),
    );
    until_parked(server, &tag);
    end(&grant);
    waiter.answer()
}

fn assert_waiters_are_served_in_order(server: &Server) {
    let lease = unique("lock");
    let mut grant = server.hold(&lease, "first");
    let waiters = ["b", "a"].map(|holder| Waiter::acquiring(server, one(&lease, holder)));
    for waiter in waiters {
        server.release(&grant).ok();
        server.try_hold(&lease, "hasty").refused(409, "held");
        let next = waiter.grant();
        assert_eq!(next["previous"]["token"], grant["token"]);
        grant = next;
    }
}

#[test]
fn every_way_of_ending_a_grant_wakes_the_waiter() {
    let server = Server::builder().probe().start();
    let then = |ending: &str, grant: &Value| {
        server
            .post(
                "/v1/write",
                with(grant, json!({"set": {"k": 1}, "then": ending})),
            )
            .ok()
    };
    let in_batch = |grant: &Value| {
        server
            .post(
                "/v1/batch",
                json!({"ops": [with(grant, json!({"op": "release"}))]}),
            )
            .ok()
    };
    let endings: [(Ending, u16); 6] = [
        (&|grant| server.release(grant).ok(), 200),
        (
            &|grant| {
                server
                    .release(&with(grant, json!({"reserve_for": "next"})))
                    .ok()
            },
            200,
        ),
        (&|grant| server.revoke(grant), 200),
        (&|grant| then("release", grant), 200),
        (&in_batch, 200),
        (&|grant| then("complete", grant), 409),
    ];
    for (end, status) in endings {
        assert_beats_the_poll(|| {
            assert_eq!(
                wake_by(&server, "a", "a", |grant| drop(end(grant))).status,
                status
            );
        });
    }
}

#[test]
fn the_bell_rings_across_overlapping_names() {
    let server = Server::builder().probe().start();
    for (wanted, held) in [("src/", "src/a.rs"), ("src/a.rs", "src/")] {
        assert_beats_the_poll(|| {
            wake_by(&server, wanted, held, |grant| {
                drop(server.release(grant).ok())
            })
            .ok();
        });
    }
}

#[test]
fn a_turn_that_is_given_up_or_used_passes_on_without_a_poll() {
    let server = Server::builder().probe().start();
    assert_beats_the_poll(|| {
        let (slots, tags) = (names(2), [unique("b"), unique("c")]);
        let all = server.post("/v1/acquire", many(&slots, "first")).ok();
        let leaver = many(&slots, "leaver");
        server.take_place(&leaver);
        let waiters = tags.map(|tag| {
            let waiter = Waiter::start(&server.tagged(&tag), "/v1/claim", many(&slots, &tag));
            until_parked(&server, &tag);
            waiter
        });
        server.release(&all).ok();
        server
            .post("/v1/leave", json!({"secret": leaver["secret"]}))
            .ok();
        let [b, c] = waiters.map(Waiter::grant);
        assert_ne!(b["lease"], c["lease"]);
    });
}

#[test]
fn a_ring_that_overtakes_the_parking_waiter_is_not_lost() {
    let server = Server::builder().probe().start();
    assert_beats_the_poll(|| {
        let probe = server.probe();
        probe.reset();
        probe.inject(Fault::bell().matching("/park").gate("late"));
        let end = |grant: &Value| {
            server.release(grant).ok();
            eventually("the bell has rung", || {
                probe.bells().iter().any(|c| c.path == "/ring" && c.done)
            });
            probe.open("late");
        };
        wake_by(&server, "a", "a", end).ok();
    });
}

#[test]
fn a_known_deadline_wakes_a_waiter_by_timer_without_the_bell() {
    let server = Server::builder().no_bell().start();
    assert_beats_the_poll(|| {
        let lease = unique("lock");
        server.acquire(&lease, "dead", 1000);
        Waiter::start(&server, "/v1/acquire", one(&lease, "standby")).grant();
    });
}

#[test]
fn a_waiter_learns_the_deadline_of_a_grant_made_while_it_was_parked() {
    let server = Server::builder().probe().start();
    assert_beats_the_poll(|| {
        let (lease, tag) = (unique("lock"), unique("second"));
        let grant = server.hold(&lease, "first");
        let doomed = Waiter::acquiring(
            &server,
            with(&one(&lease, "doomed"), json!({"ttl_ms": 1000})),
        );
        let second = Waiter::start(&server.tagged(&tag), "/v1/acquire", one(&lease, "second"));
        until_parked(&server, &tag);
        server.release(&grant).ok();
        assert_eq!(second.grant()["previous"]["token"], doomed.grant()["token"]);
    });
}

#[test]
fn waiting_stays_fair_with_the_bell_unbound() {
    assert_waiters_are_served_in_order(&Server::builder().no_bell().start());
}

#[test]
fn waiting_stays_fair_when_every_call_to_the_bell_fails() {
    let server = Server::builder().probe().start();
    server
        .probe()
        .inject(Fault::bell().error("Durable Object reset").always());
    assert_waiters_are_served_in_order(&server);
    assert!(!server.probe().bells().is_empty());
}

#[test]
fn waiting_stays_fair_and_releases_are_answered_when_the_bell_never_answers() {
    let server = Server::builder().probe().start();
    server
        .probe()
        .inject(Fault::bell().gate("never opened").always());
    assert_waiters_are_served_in_order(&server);
    let calls = server.probe().bells();
    assert!(calls.iter().any(|call| call.path == "/ring"));
    assert!(calls.iter().all(|call| !call.done));
}

#[test]
fn places_outlive_a_restart_that_loses_the_bell() {
    let server = Server::start();
    eventually("a restart is quicker than a place lapses", || {
        let lease = unique("lock");
        server.hold(&lease, "first");
        let (front, back) = (one(&lease, "front"), one(&lease, "back"));
        let _parked = [&front, &back].map(|request| Waiter::acquiring(&server, request.clone()));
        server.restart();
        [server.take_place(&back), server.take_place(&front)] == [2, 1]
    });
}

#[test]
fn a_release_with_no_waiters_does_not_call_the_bell() {
    let server = Server::builder().probe().start();
    server.hold("elsewhere", "first");
    server.take_place(&one("elsewhere", "patient"));
    let quiet = server.tagged("quiet");
    let grant = quiet.hold("lock", "a");
    quiet.set(&grant, json!({"k": 1})).ok();
    quiet.release(&grant).ok();
    // A ring is sent after its answer, so a later one shows that the probe has caught up.
    wake_by(&server, "a", "a", |grant| drop(server.release(grant).ok())).ok();
    eventually("a later release rings", || {
        server.probe().bells().iter().any(|c| c.path == "/ring")
    });
    assert!(
        server
            .probe()
            .bells()
            .iter()
            .all(|call| call.tag.as_deref() != Some("quiet"))
    );
}

#[test]
fn a_ring_from_before_the_clock_stepped_back_wakes_a_waiter_at_most_once() {
    let server = traced();
    let mut grant = server.hold("lock", "first");
    let start = grant["acquired_at"].clone();
    let stop_clock_at = |ms: u64| {
        let view = format!("DROP VIEW clock; CREATE VIEW clock (now) AS SELECT {start} + {ms}");
        server.apply(&unique("clock"), &view);
    };
    // Both waiters take their places at the same instant, and so get the same number.
    for tag in ["earlier", "later"] {
        stop_clock_at(0);
        let request = with(&one("lock", tag), json!({"wait_ms": 60_000}));
        let waiter = server.tagged(tag).begin("/v1/acquire", request);
        until_parked(&server, tag);
        sleep_ms(100);
        stop_clock_at(1000);
        server.release(&grant).ok();
        grant = waiter.answer().ok();
    }
}
