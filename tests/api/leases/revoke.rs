//! `POST /v1/revoke` ends one grant.

use fencepost_support::*;

#[test]
fn a_revoked_grant_can_no_longer_write_renew_or_release() {
    let server = shared();
    let grant = server.hold(&unique("task"), "stuck");
    assert_has(
        &server.revoke(&grant),
        json!({"revoked": true, "replayed": false}),
    );
    server
        .set(&grant, json!({"k": 1}))
        .refused(409, "lease_revoked");
    for path in ["/v1/renew", "/v1/release"] {
        server.post(path, &grant).refused(409, "lease_revoked");
    }
}

#[test]
fn a_repeat_is_a_replay() {
    let grant = shared().hold(&unique("task"), "stuck");
    shared().revoke(&grant);
    assert_eq!(shared().revoke(&grant)["replayed"], true);
}

#[test]
fn the_next_waiter_gets_the_lease_and_the_state() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "stuck");
    server.set(&grant, json!({"step": 3})).ok();
    let waiter = Waiter::acquiring(server, one(&lease, "next"));
    server.revoke(&grant);
    assert_eq!(waiter.grant()["previous"]["ended"], "revoked");
    assert_eq!(server.read_key(&lease, "step").ok()["value"], 3);
}

#[test]
fn a_token_above_the_latest_revokes_nothing() {
    let grant = shared().hold(&unique("task"), "busy");
    let guess = with(
        &naming(&grant),
        json!({"token": number(&grant["token"]) + 1}),
    );
    shared()
        .post("/v1/revoke", guess)
        .refused(409, "unknown_token");
    shared().check(&grant).ok();
}

#[test]
fn it_does_not_undo_a_completion() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "done");
    server.complete(&grant);
    for extra in [json!({}), json!({"reserve_for": "heir"})] {
        server
            .post("/v1/revoke", with(&naming(&grant), extra))
            .refused(409, "lease_completed");
    }
    assert_has(
        &server.read_lease(&lease),
        json!({"status": "completed", "reserved_for": null}),
    );
}
