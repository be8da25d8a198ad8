use std::collections::BTreeSet;

use fencepost_support::*;

#[test]
fn a_grant_has_every_field_and_lasts_a_minute_by_default() {
    let lease = unique("lease");
    let grant = shared()
        .call("acquire", json!({"lease": lease, "holder": "A"}))
        .ok();
    let expected = json!({
        "lease": lease, "holder": "A", "ttl_ms": 60_000, "replayed": false, "previous": null,
    });
    assert_eq!(with(&grant, expected), grant);
    assert!(grant["secret"].as_str().unwrap().len() >= 16);
    assert!((1..=60_000).contains(&number(&grant["remaining_ms"])));
    assert_eq!(
        number(&grant["expires_at"]) - number(&grant["acquired_at"]),
        60_000
    );
}

#[test]
fn a_token_is_at_least_the_clock_in_microseconds_and_fits_a_double() {
    let grant = shared().grant();
    let floor = number(&grant["acquired_at"]) * 1_000;
    assert!((floor..1 << 53).contains(&number(&grant["token"])));
}

#[test]
fn tokens_rise_across_leases() {
    let tokens: Vec<_> = (0..20)
        .map(|_| number(&shared().grant()["token"]))
        .collect();
    assert!(tokens.is_sorted_by(|a, b| a < b), "{tokens:?}");
}

#[test]
fn grants_made_at_once_differ_in_token_and_secret() {
    let grants = at_once(50, |_| shared().grant());
    for field in ["token", "secret"] {
        let distinct: BTreeSet<_> = grants.iter().map(|g| g[field].to_string()).collect();
        assert_eq!(distinct.len(), 50, "{field}");
    }
}

fn one_of_fifty_wins(holder: fn(usize) -> String) {
    let (api, lease) = (shared(), unique("lease"));
    let answers = at_once(50, |index| {
        api.call(
            "acquire",
            json!({"lease": lease, "holder": holder(index), "ttl_ms": LONG_MS}),
        )
    });
    let (winners, losers): (Vec<_>, Vec<_>) = answers.iter().partition(|a| a.status == 200);
    assert_eq!(winners.len(), 1);
    let grant = &winners[0].json;
    assert_eq!(api.lease(grant)["token"], grant["token"]);
    for loser in losers {
        assert_eq!(
            loser.refused(409, "held")["conflicts"][0]["holder"],
            grant["holder"]
        );
    }
}

#[test]
fn of_fifty_holders_at_once_one_wins() {
    one_of_fifty_wins(|index| format!("worker-{index}"));
}

#[test]
fn of_fifty_callers_at_once_with_one_holder_name_one_wins() {
    one_of_fifty_wins(|_| "worker".into());
}

#[test]
fn a_refusal_names_the_holder_and_when_to_try_again() {
    let api = shared();
    let grant = api
        .call(
            "acquire",
            with(&new_request(), json!({"meta": {"task": 7}})),
        )
        .ok();
    let answer = api.call("acquire", json!({"lease": grant["lease"], "holder": "B"}));
    let problem = answer.refused(409, "held");
    assert_eq!(problem["reason"], "held");
    assert_eq!(
        column(&problem["conflicts"], "lease"),
        [grant["lease"].clone()]
    );
    let conflict = &problem["conflicts"][0];
    assert_eq!(conflict["holder"], "A");
    assert_eq!(conflict["expires_at"], grant["expires_at"]);
    assert_eq!(conflict["meta"], json!({"task": 7}));
    assert!((1..=LONG_MS).contains(&number(&conflict["remaining_ms"])));
    let seconds: u64 = answer.header("retry-after").unwrap().parse().unwrap();
    assert!((1..=LONG_MS / 1_000).contains(&seconds));
}

#[test]
fn previous_tells_how_the_last_grant_ended() {
    let api = shared();
    let a = api.lapsed_grant();
    let b = api.successor(&a);
    assert_eq!(
        b["previous"],
        json!({"holder": "A", "token": a["token"], "ended": "expired"})
    );
    api.release(&b).ok();
    let c = api.acquire(lease_of(&a), "C", LONG_MS);
    assert_eq!(
        c["previous"],
        json!({"holder": "B", "token": b["token"], "ended": "released"})
    );
}

#[test]
fn an_acquire_sent_twice_gets_the_same_grant_with_its_deadline_unmoved() {
    let (api, request) = (shared(), new_request());
    let first = api.call("acquire", request.clone()).ok();
    assert_eq!(first["secret"], request["secret"]);
    let second = api
        .call("acquire", with(&request, json!({"ttl_ms": 2 * LONG_MS})))
        .ok();
    let differences = json!({"replayed": true, "remaining_ms": second["remaining_ms"]});
    assert_eq!(second, with(&first, differences));
}

#[test]
fn fifty_copies_of_one_acquire_make_one_grant() {
    let request = new_request();
    let grants = at_once(50, |_| shared().call("acquire", request.clone()).ok());
    assert!(
        grants
            .iter()
            .all(|grant| grant["token"] == grants[0]["token"])
    );
    assert_eq!(
        grants
            .iter()
            .filter(|grant| grant["replayed"] == false)
            .count(),
        1
    );
}

#[test]
fn a_late_copy_of_an_acquire_does_not_take_the_lease_again() {
    let (api, request) = (shared(), new_request());
    let a = api.call("acquire", request.clone()).ok();
    api.release(&a).ok();
    api.call("acquire", request.clone())
        .refused(409, "lease_released");

    let b = api.successor(&a);
    api.release(&b).ok();
    api.call("acquire", request).refused(409, "stale_token");
    assert_eq!(api.lease(&a)["token"], b["token"]);
}

#[test]
fn a_copy_of_an_acquire_does_not_revive_an_expired_grant() {
    let (api, request) = (shared(), with(&new_request(), json!({"ttl_ms": 1_000})));
    api.await_expiry(&api.call("acquire", request.clone()).ok());
    api.call("acquire", request).refused(409, "lease_expired");
}

#[test]
fn a_secret_serves_one_holder_and_one_lease() {
    let (api, request, other) = (shared(), new_request(), unique("other"));
    api.call("acquire", request.clone()).ok();
    for change in [json!({"holder": "B"}), json!({"lease": other})] {
        api.call("acquire", with(&request, change))
            .refused(409, "secret_reused");
    }
    api.get("/v1/lease", &[("lease", &other)])
        .refused(404, "not_found");
}

#[test]
fn a_secret_that_was_refused_can_be_sent_again() {
    let api = shared();
    let a = api.grant();
    let request = with(&new_request(), json!({"lease": a["lease"], "holder": "B"}));
    api.call("acquire", request.clone()).refused(409, "held");
    api.release(&a).ok();
    assert_eq!(api.call("acquire", request).ok()["replayed"], false);
}
