//! `POST /v1/revoke` ends one grant.

use crate::prelude::*;

#[test]
fn a_revoked_grant_can_no_longer_write_renew_or_release() {
    let server = shared();
    let grant = hold(server, &unique("task"), "stuck");
    assert_has(
        &revoke(server, &grant),
        json!({"revoked": true, "replayed": false}),
    );
    write(server, &grant, json!({"k": 1})).refused(409, "lease_revoked");
    for path in ["/v1/renew", "/v1/release"] {
        server.post(path, &grant).refused(409, "lease_revoked");
    }
}

#[test]
fn a_repeat_is_a_replay() {
    let grant = hold(shared(), &unique("task"), "stuck");
    revoke(shared(), &grant);
    assert_eq!(revoke(shared(), &grant)["replayed"], true);
}

#[test]
fn the_next_waiter_gets_the_lease_and_the_state() {
    let (server, lease) = (shared(), unique("task"));
    let grant = hold(server, &lease, "stuck");
    write(server, &grant, json!({"step": 3})).ok();
    let waiter = Waiter::acquiring(server, one(&lease, "next"));
    revoke(server, &grant);
    assert_eq!(waiter.grant()["previous"]["ended"], "revoked");
    assert_eq!(read_key(server, &lease, "step").ok()["value"], 3);
}

#[test]
fn a_token_above_the_latest_revokes_nothing() {
    let grant = hold(shared(), &unique("task"), "busy");
    let guess = with(
        &naming(&grant),
        json!({"token": number(&grant["token"]) + 1}),
    );
    shared()
        .post("/v1/revoke", guess)
        .refused(409, "unknown_token");
    check(shared(), &grant).ok();
}

#[test]
fn it_does_not_undo_a_completion() {
    let (server, lease) = (shared(), unique("task"));
    let grant = hold(server, &lease, "done");
    complete(server, &grant);
    for extra in [json!({}), json!({"reserve_for": "heir"})] {
        server
            .post("/v1/revoke", with(&naming(&grant), extra))
            .refused(409, "lease_completed");
    }
    assert_has(
        &read_lease(server, &lease),
        json!({"status": "completed", "reserved_for": null}),
    );
}
