//! `if_token`: one more condition, which bypasses nothing.

use fencepost_support::*;

fn resuming(grant: &Value) -> Value {
    with(
        &one(text(&grant["lease"]), "sleeper"),
        json!({"if_token": grant["token"]}),
    )
}

fn resume(grant: &Value) -> Answer {
    shared().post("/v1/acquire", resuming(grant))
}

fn released(lease: &str) -> Value {
    let grant = shared().hold(lease, "sleeper");
    shared().release(&grant).ok();
    grant
}

#[test]
fn a_holder_that_overslept_resumes_under_a_new_token() {
    let old = shared().expired_grant(&unique("plan"), "sleeper");
    let new = resume(&old).ok();
    assert!(number(&new["token"]) > number(&old["token"]));
    assert_has(
        &new["previous"],
        json!({"token": old["token"], "ended": "expired"}),
    );
    shared()
        .set(&old, json!({"k": 1}))
        .refused(409, "stale_token");
}

#[test]
fn a_grant_in_between_fails_it_even_after_that_has_ended() {
    let lease = unique("plan");
    let old = released(&lease);
    released(&lease);
    resume(&old).refused(409, "stale_token");
}

#[test]
fn a_grant_in_between_on_a_directory_above_fails_it() {
    let dir = directory();
    let old = released(&format!("{dir}src/a.rs"));
    released(&dir);
    resume(&old).refused(409, "stale_token");
}

#[test]
fn a_grant_in_between_on_a_name_under_it_fails_it() {
    let dir = directory();
    let old = released(&dir);
    released(&format!("{dir}src/a.rs"));
    resume(&old).refused(409, "stale_token");
}

#[test]
fn grants_on_siblings_and_earlier_overlaps_do_not_fail_it() {
    let dir = directory();
    released(&dir);
    let old = released(&format!("{dir}a.rs"));
    released(&format!("{dir}b.rs"));
    resume(&old).ok();
}

#[test]
fn a_revoked_grant_cannot_be_resumed() {
    let old = shared().hold(&unique("plan"), "sleeper");
    shared().revoke(&old);
    resume(&old).refused(409, "lease_revoked");
}

#[test]
fn a_token_that_the_lease_never_had_is_unknown() {
    let old = released(&unique("plan"));
    resume(&with(&old, json!({"token": number(&old["token"]) + 1}))).refused(409, "unknown_token");
    resume(&with(&old, json!({"lease": unique("never")}))).refused(409, "unknown_token");
}

#[test]
fn it_does_not_displace_the_live_grant_it_names() {
    let live = shared().hold(&unique("plan"), "sleeper");
    resume(&live).refused(409, "held");
}

#[test]
fn it_does_not_jump_the_queue_and_fails_when_its_turn_comes_too_late() {
    let (server, lease) = (shared(), unique("plan"));
    let old = server.hold(&lease, "sleeper");
    let patient = one(&lease, "patient");
    server.take_place(&patient);
    server.release(&old).ok();
    assert_eq!(resume(&old).refused(409, "held")["reason"], "queued");
    let waiter = Waiter::acquiring(server, resuming(&old));
    server
        .release(&server.post("/v1/acquire", patient).ok())
        .ok();
    waiter.answer().refused(409, "stale_token");
}

#[test]
fn a_repeat_of_a_resume_is_a_replay() {
    let request = resuming(&released(&unique("plan")));
    let grant = shared().post("/v1/acquire", &request).ok();
    let replay = shared().post("/v1/acquire", &request).ok();
    assert_has(&replay, json!({"token": grant["token"], "replayed": true}));
}

#[test]
fn it_takes_one_lease_only() {
    let request = with(&many(&names(2), "sleeper"), json!({"if_token": 1}));
    shared()
        .post("/v1/acquire", request)
        .refused(400, "invalid_request");
}
