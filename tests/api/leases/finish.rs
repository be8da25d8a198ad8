//! Completing a lease, and reopening it.

use fencepost_support::*;

fn completed() -> (&'static Server, String, Value) {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    server.complete(&grant);
    (server, lease, grant)
}

fn finishing_write(grant: &Value) -> Value {
    with(grant, json!({"set": {"result": 7}, "then": "complete"}))
}

#[test]
fn a_write_stores_the_result_and_finishes_in_one_step() {
    let (server, lease) = (shared(), unique("task"));
    let answer = server
        .post("/v1/write", finishing_write(&server.hold(&lease, "a")))
        .ok();
    assert_has(&answer, json!({"replayed": false, "live": false}));
    assert_eq!(server.read_key(&lease, "result").ok()["value"], 7);
    assert_eq!(server.read_lease(&lease)["status"], "completed");
}

#[test]
fn a_refused_write_finishes_nothing() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    server.set(&grant, json!({"result": 1})).ok();
    server
        .post("/v1/write", finishing_write(&grant))
        .refused(409, "seq_used");
    server.check(&grant).ok();
}

#[test]
fn an_expired_grant_cannot_finish() {
    let (server, lease) = (shared(), unique("task"));
    let late = with(
        &server.expired_grant(&lease, "a"),
        json!({"complete": true}),
    );
    server
        .post("/v1/release", late)
        .refused(409, "lease_expired");
    server.hold(&lease, "b");
}

#[test]
fn a_completed_lease_is_granted_to_nobody() {
    let (server, lease, grant) = completed();
    for extra in [
        json!({}),
        json!({"wait_ms": 60_000}),
        json!({"takeover": true}),
        json!({"if_token": grant["token"]}),
    ] {
        server
            .post("/v1/acquire", with(&one(&lease, "a"), extra))
            .refused(409, "lease_completed");
    }
    server
        .post("/v1/acquire", many(&[unique("free"), lease], "a"))
        .refused(409, "lease_completed");
}

#[test]
fn the_grant_that_finished_cannot_write_again() {
    let (server, _, grant) = completed();
    server
        .set(&grant, json!({"k": 1}))
        .refused(409, "lease_completed");
}

#[test]
fn a_completed_file_does_not_block_its_directory() {
    let (server, dir) = (shared(), directory());
    server.complete(&server.hold(&format!("{dir}a"), "a"));
    server.hold(&dir, "b");
}

#[test]
fn a_waiter_is_told_of_the_completion_and_leaves_the_queue() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    let waiter = Waiter::acquiring(server, one(&lease, "b"));
    server.complete(&grant);
    waiter.answer().refused(409, "lease_completed");
    assert_eq!(server.read_lease(&lease)["waiters"], 0);
}

#[test]
fn a_plain_release_cannot_be_turned_into_a_completion() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    server.release(&grant).ok();
    server
        .post("/v1/release", with(&grant, json!({"complete": true})))
        .refused(409, "lease_released");
    server.hold(&lease, "b");
}

#[test]
fn a_reopened_lease_can_be_granted_again() {
    let (server, lease, grant) = completed();
    let answer = server.post("/v1/reopen", naming(&grant)).ok();
    assert_has(&answer, json!({"reopened": true, "replayed": false}));
    assert_eq!(
        server.post("/v1/reopen", naming(&grant)).ok()["replayed"],
        true
    );
    assert!(number(&server.hold(&lease, "b")["token"]) > number(&grant["token"]));
}

#[test]
fn a_late_repeat_of_the_finish_does_not_undo_a_reopen() {
    let (server, lease) = (shared(), unique("task"));
    let grant = server.hold(&lease, "a");
    server.post("/v1/write", finishing_write(&grant)).ok();
    server.post("/v1/reopen", naming(&grant)).ok();
    assert_eq!(
        server.post("/v1/write", finishing_write(&grant)).ok()["replayed"],
        true
    );
    assert_eq!(server.complete(&grant)["replayed"], true);
    assert_eq!(server.read_lease(&lease)["status"], "released");
}

#[test]
fn a_late_repeat_of_a_reopen_does_not_undo_the_next_finish() {
    let (server, lease, grant) = completed();
    server.post("/v1/reopen", naming(&grant)).ok();
    server.complete(&server.hold(&lease, "b"));
    server
        .post("/v1/reopen", naming(&grant))
        .refused(409, "stale_token");
    assert_eq!(server.read_lease(&lease)["status"], "completed");
}

#[test]
fn only_a_completed_lease_can_be_reopened() {
    let grant = shared().hold(&unique("task"), "a");
    shared()
        .post("/v1/reopen", naming(&grant))
        .refused(409, "not_completed");
    shared().check(&grant).ok();
}
