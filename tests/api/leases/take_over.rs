//! `takeover`: the same principal and holder replaces its own grant.

use fencepost_support::*;

fn taking_over(request: Value) -> Value {
    with(&request, json!({"takeover": true}))
}

fn take_over(lease: &str, holder: &str) -> Answer {
    shared().post("/v1/acquire", taking_over(one(lease, holder)))
}

#[test]
fn a_restarted_agent_gets_a_new_grant_and_its_twin_is_fenced() {
    let lease = unique("agent");
    let twin = shared().hold(&lease, "a");
    let grant = take_over(&lease, "a").ok();
    assert_has(
        &grant["previous"],
        json!({"token": twin["token"], "ended": "revoked"}),
    );
    shared()
        .set(&twin, json!({"k": 1}))
        .refused(409, "stale_token");
    shared().set(&grant, json!({"k": 2})).ok();
}

#[test]
fn another_holder_cannot_take_over() {
    let lease = unique("agent");
    let grant = shared().hold(&lease, "a");
    take_over(&lease, "b").refused(409, "held");
    shared().check(&grant).ok();
}

#[test]
fn another_principal_cannot_take_over_by_using_the_holder_name() {
    let lease = unique("agent");
    let grant = shared().scoped("write", &[&lease]).hold(&lease, "a");
    take_over(&lease, "a").refused(409, "held");
    shared().check(&grant).ok();
}

#[test]
fn on_a_free_lease_it_is_a_plain_acquire() {
    assert_eq!(
        take_over(&unique("agent"), "a").ok()["previous"],
        Value::Null
    );
}

#[test]
fn it_goes_ahead_of_those_who_wait() {
    let lease = unique("agent");
    shared().hold(&lease, "a");
    let patient = one(&lease, "patient");
    shared().take_place(&patient);
    take_over(&lease, "a").ok();
    assert_eq!(shared().take_place(&patient), 1);
}

#[test]
fn it_does_not_jump_the_queue_once_the_grant_has_ended() {
    let lease = unique("agent");
    let grant = shared().hold(&lease, "a");
    shared().take_place(&one(&lease, "patient"));
    shared().release(&grant).ok();
    assert_eq!(
        take_over(&lease, "a").refused(409, "held")["reason"],
        "queued"
    );
}

#[test]
fn a_late_repeat_does_not_take_the_lease_back() {
    let lease = unique("agent");
    shared().hold(&lease, "a");
    let first_restart = taking_over(one(&lease, "a"));
    shared().post("/v1/acquire", &first_restart).ok();
    let second_restart = take_over(&lease, "a").ok();
    shared()
        .post("/v1/acquire", &first_restart)
        .refused(409, "stale_token");
    shared().check(&second_restart).ok();
}

#[test]
fn a_refused_takeover_of_several_revokes_nothing() {
    let leases = names(2);
    let own = shared().hold(&leases[0], "a");
    shared().hold(&leases[1], "b");
    shared()
        .post("/v1/acquire", taking_over(many(&leases, "a")))
        .refused(409, "held");
    shared().check(&own).ok();
}

#[test]
fn it_applies_to_the_exact_name_only() {
    let dir = directory();
    shared().hold(&format!("{dir}a.rs"), "a");
    take_over(&dir, "a").refused(409, "held");
}
