//! `reserve_for` on release and revoke.

use fencepost_support::*;

const ENDINGS: [&str; 2] = ["/v1/release", "/v1/revoke"];

fn hand_over(path: &str, grant: &Value, reserve_ms: u64) -> Answer {
    let named = if path == "/v1/revoke" {
        naming(grant)
    } else {
        grant.clone()
    };
    shared().post(
        path,
        with(
            &named,
            json!({"reserve_for": "heir", "reserve_ms": reserve_ms}),
        ),
    )
}

#[track_caller]
fn assert_only_the_heir_gets(lease: &str) {
    let refusal = shared().try_hold(lease, "other").refused(409, "held");
    assert_eq!(refusal["reason"], "reserved");
    assert_eq!(column(&refusal["conflicts"], "holder"), ["heir"]);
    shared().hold(lease, "heir");
}

#[test]
fn only_the_named_holder_may_acquire() {
    for path in ENDINGS {
        let lease = unique("task");
        hand_over(path, &shared().hold(&lease, "a"), LONG_MS).ok();
        assert_only_the_heir_gets(&lease);
    }
}

#[test]
fn a_grant_that_just_expired_can_still_be_handed_over() {
    for path in ENDINGS {
        let lease = unique("task");
        hand_over(path, &shared().expired_grant(&lease, "a"), LONG_MS).ok();
        assert_only_the_heir_gets(&lease);
    }
}

#[test]
fn nothing_is_reserved_once_there_is_a_successor() {
    for path in ENDINGS {
        let lease = unique("task");
        let old = shared().expired_grant(&lease, "a");
        shared().release(&shared().hold(&lease, "b")).ok();
        hand_over(path, &old, LONG_MS).refused(409, "stale_token");
        shared().hold(&lease, "other");
    }
}

#[test]
fn a_reservation_lapses_and_a_replay_does_not_rearm_it() {
    for path in ENDINGS {
        let (server, lease) = (shared(), unique("task"));
        let grant = server.hold(&lease, "a");
        hand_over(path, &grant, 1000).ok();
        eventually("the reservation lapses", || {
            server.read_lease(&lease)["reserved_for"].is_null()
        });
        assert_eq!(hand_over(path, &grant, LONG_MS).ok()["replayed"], true);
        server.hold(&lease, "other");
    }
}

#[test]
fn a_reservation_lasts_thirty_seconds_by_default() {
    let (server, lease) = (shared(), unique("task"));
    let answer = server
        .release(&with(
            &server.hold(&lease, "a"),
            json!({"reserve_for": "heir"}),
        ))
        .ok();
    // Each statement reads the clock anew, and the reservation's comes before the event's.
    let events = server.history(("lease", &lease));
    let (acquired_at, released_at) = (number(&events[0]["at"]), number(&events[1]["at"]));
    let reserved_at = number(&answer["reserved_until"]) - 30_000;
    assert!((acquired_at..=released_at).contains(&reserved_at));
}

#[test]
fn the_named_holder_is_served_from_the_back_of_the_queue() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    let [front, heir] =
        ["front", "heir"].map(|holder| Waiter::acquiring(server, one(&lease, holder)));
    hand_over("/v1/release", &grant, LONG_MS).ok();
    let inherited = heir.grant();
    assert_eq!(inherited["previous"]["holder"], "a");
    server.release(&inherited).ok();
    assert_eq!(front.grant()["previous"]["holder"], "heir");
}

#[test]
fn the_queue_moves_on_when_the_named_holder_does_not_come() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    let waiter = Waiter::acquiring(server, one(&lease, "front"));
    let until = number(&hand_over("/v1/release", &grant, 1000).ok()["reserved_until"]);
    assert!(number(&waiter.grant()["acquired_at"]) >= until);
}

#[test]
fn a_reservation_is_used_up_by_the_grant() {
    let (server, lease) = (shared(), unique("task"));
    hand_over("/v1/release", &server.hold(&lease, "a"), LONG_MS).ok();
    server.release(&server.hold(&lease, "heir")).ok();
    server.hold(&lease, "other");
}

#[test]
fn a_reservation_keeps_others_from_overlapping_names() {
    for (reserved, wanted) in [("src/", "src/a.rs"), ("src/a.rs", "src/")] {
        let (server, dir) = (shared(), directory());
        hand_over(
            "/v1/release",
            &server.hold(&format!("{dir}{reserved}"), "a"),
            LONG_MS,
        )
        .ok();
        let refusal = server
            .try_hold(&format!("{dir}{wanted}"), "other")
            .refused(409, "held");
        assert_eq!(refusal["reason"], "reserved");
    }
}

#[test]
fn a_revoked_holder_cannot_name_its_successor() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    server.revoke(&grant);
    hand_over("/v1/release", &grant, LONG_MS).refused(409, "lease_revoked");
    server.hold(&lease, "other");
}

#[test]
fn a_wrong_secret_reserves_nothing() {
    let (server, lease) = (shared(), unique("task"));
    let forged = with(
        &server.expired_grant(&lease, "a"),
        json!({"secret": fresh_secret()}),
    );
    hand_over("/v1/release", &forged, LONG_MS).refused(403, "wrong_secret");
    server.hold(&lease, "other");
}

#[test]
fn an_admin_ends_a_reservation_only_for_the_holder_that_it_names() {
    let (server, grant) = (shared(), shared().grant());
    let mistyped = json!({"reserve_for": "hier", "reserve_ms": LONG_MS});
    server.release(&with(&grant, mistyped)).ok();
    let next = Waiter::acquiring(server, one(lease_of(&grant), "heir"));
    for (holder, unreserved) in [("heir", false), ("hier", true), ("hier", false)] {
        let request = json!({"lease": grant["lease"], "holder": holder});
        assert_eq!(
            server.call("unreserve", request).ok()["unreserved"],
            unreserved
        );
    }
    next.grant();
    let types = ["acquired", "released", "unreserved", "acquired"];
    assert_eq!(server.event_types(lease_of(&grant)), types);
}
