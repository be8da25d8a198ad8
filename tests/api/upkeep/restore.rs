//! Putting an older copy of the database back, and `POST /v1/recover`.

use fencepost_support::*;

fn recover(server: &Server) -> Value {
    server.post("/v1/recover", json!({})).ok()
}

/// Copies the database's files, does `work`, and puts the copy back.
fn undone<T>(server: &Server, work: impl FnOnce() -> T) -> T {
    let copy = server.copy_storage();
    let result = work();
    server.restore_storage(&copy);
    result
}

#[test]
fn new_tokens_exceed_those_that_the_restore_forgot() {
    let server = workerd::start();
    server.hold("before", "a");
    let forgotten = undone(&server, || {
        at_once(20, |i| number(&server.hold(&format!("{i}"), "a")["token"]))
    });
    let token = number(&server.hold("0", "b")["token"]);
    assert!(forgotten.iter().all(|earlier| token > *earlier));
}

#[test]
fn a_cursor_that_the_restore_overtook_is_gone_even_once_history_has_grown_past_it() {
    let server = workerd::start();
    let cursor_after = |lease: &str| {
        server.hold(lease, "a");
        server.read_lease(lease)["cursor"].clone()
    };
    let after = |cursor: &Value| {
        server.get(
            "/v1/events",
            &[("after", text(cursor)), ("wait_ms", "60000")],
        )
    };
    let kept = cursor_after("before");
    let overtaken = undone(&server, || cursor_after("lost"));
    after(&overtaken).refused(410, "cursor_gone");
    for lease in ["lost", "more"] {
        cursor_after(lease);
        after(&overtaken).refused(410, "cursor_gone");
    }
    assert_eq!(
        column(&after(&kept).ok()["events"], "lease"),
        ["lost", "more"]
    );
}

#[test]
fn after_recover_no_earlier_grant_can_write_or_resume() {
    let server = workerd::start();
    let revived = server.hold("board", "revived");
    let idle = server.hold("idle", "a");
    server.release(&idle).ok();
    let forgotten = undone(&server, || {
        server.release(&revived).ok();
        server.hold("board", "forgotten")
    });
    server.check(&revived).ok();

    assert_eq!(recover(&server)["revoked"], 1);
    server
        .set(&revived, json!({"k": 1}))
        .refused(409, "lease_revoked");
    server
        .set(&forgotten, json!({"k": 1}))
        .refused(409, "unknown_token");
    for (grant, code) in [
        (&revived, "lease_revoked"),
        (&idle, "lease_revoked"),
        (&forgotten, "unknown_token"),
    ] {
        let resume = with(
            &one(text(&grant["lease"]), "a"),
            json!({"if_token": grant["token"]}),
        );
        server.post("/v1/acquire", resume).refused(409, code);
    }
    server
        .set(&server.hold("board", "new"), json!({"k": 2}))
        .ok();
    server
        .set(&forgotten, json!({"k": 1}))
        .refused(409, "stale_token");
}

#[test]
fn a_restore_brings_deleted_keys_back_and_forgets_newer_ones() {
    let server = workerd::start();
    let deleted = server.mint("read", &[""]);
    let (path, client) = (
        format!("/v1/keys/{}", text(&deleted["id"])),
        server.with_key(text(&deleted["key"])),
    );
    let newer = undone(&server, || {
        server.delete(&path).ok();
        server.scoped("read", &[""])
    });
    recover(&server);
    newer.get("/v1/whoami", &[]).refused(401, "unauthorized");
    client.get("/v1/whoami", &[]).ok();
    server.delete(&path).ok();
    client.get("/v1/whoami", &[]).refused(401, "unauthorized");
}

#[test]
fn recover_clears_queues_and_reservations() {
    let server = Server::start();
    server.hold("queued", "a");
    server.take_place(&one("queued", "patient"));
    server
        .release(&with(
            &server.hold("reserved", "a"),
            json!({"reserve_for": "heir"}),
        ))
        .ok();
    recover(&server);
    server
        .post("/v1/acquire", many(&["queued", "reserved"], "other"))
        .ok();
}

#[test]
fn recover_keeps_state_and_completions_and_records_what_it_ended() {
    let server = Server::start();
    server.set(&server.hold("live", "a"), json!({"k": 1})).ok();
    server.complete(&server.hold("done", "a"));
    server.expired_grant("overdue", "a");
    assert_eq!(recover(&server)["revoked"], 1);
    assert_eq!(recover(&server)["revoked"], 0);
    assert_eq!(server.read_key("live", "k").ok()["value"], 1);
    server.try_hold("done", "b").refused(409, "lease_completed");
    assert_has(
        &server.history(("lease", "live"))[2],
        json!({"type": "revoked", "reason": "recover"}),
    );
    assert_eq!(server.event_types("overdue"), ["acquired", "expired"]);
}

#[test]
fn a_grant_made_after_recover_can_be_resumed() {
    let server = Server::start();
    recover(&server);
    let grant = server.hold("board", "a");
    server.release(&grant).ok();
    server
        .post(
            "/v1/acquire",
            with(&one("board", "a"), json!({"if_token": grant["token"]})),
        )
        .ok();
}

#[test]
fn token_floor_raises_the_counter_and_never_lowers_it() {
    let server = Server::start();
    let floor = number(&server.hold("board", "a")["token"]) + 1_000_000_000_000;
    assert_eq!(
        server
            .post("/v1/recover", json!({"token_floor": floor}))
            .ok()["token_floor"],
        floor
    );
    assert_eq!(
        server.post("/v1/recover", json!({"token_floor": 1})).ok()["token_floor"],
        floor
    );
    assert_eq!(server.hold("board", "b")["token"], floor + 1);
}

#[test]
fn a_token_floor_that_would_leave_no_tokens_is_refused() {
    let server = Server::start();
    let grant = server.hold("board", "a");
    let refusal = server
        .post("/v1/recover", json!({"token_floor": (1_u64 << 53) - 1}))
        .refused(400, "invalid_request");
    assert_eq!(refusal["field"], "token_floor");
    server.check(&grant).ok();
}
