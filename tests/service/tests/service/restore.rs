//! Putting an older copy of the database back, and `POST /v1/recover`.

use crate::prelude::*;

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
    let server = Server::start();
    hold(&server, "before", "a");
    let forgotten = undone(&server, || {
        at_once(20, |i| {
            number(&hold(&server, &format!("{i}"), "a")["token"])
        })
    });
    let token = number(&hold(&server, "0", "b")["token"]);
    assert!(forgotten.iter().all(|earlier| token > *earlier));
}

#[test]
fn a_cursor_that_the_restore_overtook_is_gone_even_once_history_has_grown_past_it() {
    let server = Server::start();
    let cursor_after = |lease: &str| {
        hold(&server, lease, "a");
        read_lease(&server, lease)["cursor"].clone()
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
    let server = Server::start();
    let revived = hold(&server, "board", "revived");
    let idle = hold(&server, "idle", "a");
    release(&server, &idle);
    let forgotten = undone(&server, || {
        release(&server, &revived);
        hold(&server, "board", "forgotten")
    });
    check(&server, &revived).ok();

    assert_eq!(recover(&server)["revoked"], 1);
    write(&server, &revived, json!({"k": 1})).refused(409, "lease_revoked");
    write(&server, &forgotten, json!({"k": 1})).refused(409, "unknown_token");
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
    write(&server, &hold(&server, "board", "new"), json!({"k": 2})).ok();
    write(&server, &forgotten, json!({"k": 1})).refused(409, "stale_token");
}

#[test]
fn a_restore_brings_deleted_keys_back_and_forgets_newer_ones() {
    let server = Server::start();
    let deleted = mint(&server, "read", &[""]);
    let (path, client) = (
        format!("/v1/keys/{}", text(&deleted["id"])),
        server.with_key(text(&deleted["key"])),
    );
    let newer = undone(&server, || {
        server.delete(&path).ok();
        scoped(&server, "read", &[""])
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
    hold(&server, "queued", "a");
    take_place(&server, &one("queued", "patient"));
    release(
        &server,
        &with(
            &hold(&server, "reserved", "a"),
            json!({"reserve_for": "heir"}),
        ),
    );
    recover(&server);
    server
        .post("/v1/acquire", many(&["queued", "reserved"], "other"))
        .ok();
}

#[test]
fn recover_keeps_state_and_completions_and_records_what_it_ended() {
    let server = Server::start();
    write(&server, &hold(&server, "live", "a"), json!({"k": 1})).ok();
    complete(&server, &hold(&server, "done", "a"));
    expired_grant(&server, "overdue", "a");
    assert_eq!(recover(&server)["revoked"], 1);
    assert_eq!(recover(&server)["revoked"], 0);
    assert_eq!(read_key(&server, "live", "k").ok()["value"], 1);
    try_hold(&server, "done", "b").refused(409, "lease_completed");
    assert_has(
        &history(&server, ("lease", "live"))[2],
        json!({"type": "revoked", "reason": "recover"}),
    );
    assert_eq!(event_types(&server, "overdue"), ["acquired", "expired"]);
}

#[test]
fn a_grant_made_after_recover_can_be_resumed() {
    let server = Server::start();
    recover(&server);
    let grant = hold(&server, "board", "a");
    release(&server, &grant);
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
    let floor = number(&hold(&server, "board", "a")["token"]) + 1_000_000_000_000;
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
    assert_eq!(hold(&server, "board", "b")["token"], floor + 1);
}

#[test]
fn a_token_floor_that_would_leave_no_tokens_is_refused() {
    let server = Server::start();
    let grant = hold(&server, "board", "a");
    let refusal = server
        .post("/v1/recover", json!({"token_floor": (1_u64 << 53) - 1}))
        .refused(400, "invalid_request");
    assert_eq!(refusal["field"], "token_floor");
    check(&server, &grant).ok();
}
