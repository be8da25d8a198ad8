//! Only the live grant changes anything.

use fencepost_support::*;

#[test]
fn a_paused_holder_is_refused_before_its_successor_has_written() {
    let api = shared();
    let a = api.lapsed_grant();
    let b = api.successor(&a);
    api.refuses_all(&a, 409, "stale_token");
    assert_eq!(api.state(&b), json!({}));
    api.check(&b).ok();
}

#[test]
fn a_paused_holder_is_refused_after_its_successor_has_written() {
    let api = shared();
    let a = api.lapsed_grant();
    let b = api.successor(&a);
    api.write(&b, json!({"set": {"plan": "B"}})).ok();
    api.refuses_all(&a, 409, "stale_token");
    let entry = api.entry(&b, "plan").ok();
    assert_eq!(entry["value"], "B");
    assert_eq!(entry["holder"], "B");
    assert_eq!(entry["token"], b["token"]);
}

#[test]
fn a_stale_holder_cannot_delete() {
    let api = shared();
    let a = api.lapsed_grant();
    let b = api.successor(&a);
    api.write(&b, json!({"set": {"plan": "B"}})).ok();
    api.write(&a, json!({"seq": 9, "delete": ["plan"]}))
        .refused(409, "stale_token");
    assert_eq!(api.state(&b), json!({"plan": "B"}));
}

#[test]
fn an_expired_grant_is_refused_though_nobody_has_taken_the_lease() {
    let api = shared();
    // A grant each, since the first refusal records the expiry.
    at_once(MUTATIONS.len(), |index| {
        let grant = api.lapsed_grant();
        api.mutate(MUTATIONS[index], &grant)
            .refused(409, "lease_expired");
        api.refuses_all(&grant, 409, "lease_expired");
        assert_eq!(api.state(&grant), json!({}));
    });
}

#[test]
fn another_leases_token_changes_nothing() {
    let api = shared();
    let (older, grant, newer) = (api.grant(), api.grant(), api.grant());
    api.write(&grant, json!({"set": {"plan": "A"}})).ok();
    let here = json!({"lease": grant["lease"]});
    api.refuses_all(&with(&older, here.clone()), 409, "stale_token");
    api.refuses_all(&with(&newer, here), 409, "unknown_token");
}

#[test]
fn a_made_up_high_token_changes_nothing_and_locks_no_key() {
    let api = shared();
    let grant = api.grant();
    for token in [number(&grant["token"]) + 1, (1 << 53) - 1] {
        api.refuses_all(&with(&grant, json!({"token": token})), 409, "unknown_token");
    }
    api.write(&grant, json!({"set": {"plan": "A"}})).ok();
}

#[test]
fn the_right_token_with_a_wrong_secret_changes_nothing() {
    let api = shared();
    let (grant, other) = (api.grant(), api.grant());
    api.write(&grant, json!({"set": {"plan": "A"}})).ok();
    for secret in [json!(unique("guess")), other["secret"].clone()] {
        api.refuses_all(
            &with(&grant, json!({"secret": secret})),
            403,
            "wrong_secret",
        );
    }
}

#[test]
fn a_stale_holder_that_learns_the_new_token_is_still_refused() {
    let api = shared();
    let a = api.grant();
    api.release(&a).ok();
    let b = api.successor(&a);
    api.refuses_all(&with(&a, json!({"token": b["token"]})), 403, "wrong_secret");
}

#[test]
fn a_grant_of_a_lease_that_does_not_exist_is_unknown() {
    let api = shared();
    let grant = with(&api.grant(), json!({"lease": unique("nowhere")}));
    for operation in MUTATIONS {
        api.mutate(operation, &grant).refused(409, "unknown_token");
    }
    api.check(&grant).refused(409, "unknown_token");
    assert_eq!(api.state(&grant), json!({}));
}

#[test]
fn a_wrong_secret_is_reported_before_the_end_of_the_grant() {
    let api = shared();
    let grant = api.grant();
    api.release(&grant).ok();
    api.refuses_all(
        &with(&grant, json!({"secret": unique("guess")})),
        403,
        "wrong_secret",
    );
}

#[test]
fn a_stale_token_is_reported_before_a_wrong_secret() {
    let api = shared();
    let a = api.grant();
    api.release(&a).ok();
    api.successor(&a);
    api.refuses_all(
        &with(&a, json!({"secret": unique("guess")})),
        409,
        "stale_token",
    );
}

#[test]
fn the_end_of_a_grant_is_reported_before_a_used_seq() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {"plan": 1}, "then": "release"}))
        .ok();
    api.write(&grant, json!({"set": {"plan": 2}}))
        .refused(409, "lease_released");
}

#[test]
fn the_same_key_under_two_leases_is_two_keys() {
    let api = shared();
    let (older, newer) = (api.grant(), api.grant());
    api.write(&newer, json!({"set": {"plan": "newer"}})).ok();
    api.write(&older, json!({"set": {"plan": "older"}})).ok();
    assert_eq!(api.state(&newer), json!({"plan": "newer"}));
    assert_eq!(api.state(&older), json!({"plan": "older"}));
}

#[test]
fn check_confirms_a_live_token() {
    let api = shared();
    let answer = api.check(&api.grant()).ok();
    assert_eq!(answer["live"], true);
    assert_eq!(answer["holder"], "A");
    assert!((1..=LONG_MS).contains(&number(&answer["remaining_ms"])));
}

#[test]
fn check_says_why_a_token_is_not_live() {
    let api = shared();
    let a = api.lapsed_grant();
    api.check(&a).refused(409, "lease_expired");
    let b = api.successor(&a);
    api.check(&a).refused(409, "stale_token");
    api.release(&b).ok();
    api.check(&b).refused(409, "lease_released");
}
