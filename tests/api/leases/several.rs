//! `leases` on acquire, renew and release.

use fencepost_support::*;

/// Three leases under one token.
fn three() -> (&'static Server, Vec<String>, Value) {
    let (server, leases) = (shared(), names(3));
    let all = server.post("/v1/acquire", many(&leases, "a")).ok();
    (server, leases, all)
}

fn presenting(all: &Value, leases: &[String]) -> Value {
    json!({"leases": leases, "token": all["token"], "secret": all["secret"]})
}

#[test]
fn the_grants_share_one_token_and_secret_in_the_order_asked() {
    let (server, mut leases) = (shared(), names(3));
    leases.swap(0, 2);
    let all = server.post("/v1/acquire", many(&leases, "a")).ok();
    assert_eq!(column(&all["grants"], "lease"), leases);
    for grant in items(&all["grants"]) {
        assert_has(
            grant,
            json!({"token": all["token"], "secret": all["secret"]}),
        );
        server.set(grant, json!({"k": 1})).ok();
    }
}

#[test]
fn one_held_lease_means_that_none_is_granted() {
    let (server, leases) = (shared(), names(3));
    server.hold(&leases[1], "other");
    let refusal = server
        .post("/v1/acquire", many(&leases, "a"))
        .refused(409, "held");
    assert_eq!(column(&refusal["conflicts"], "lease"), &leases[1..2]);
    for free in [&leases[0], &leases[2]] {
        server
            .get("/v1/lease", &[("lease", free)])
            .refused(404, "not_found");
    }
}

#[test]
fn of_simultaneous_requests_that_overlap_in_pairs_one_wins() {
    let (server, leases) = (shared(), names(3));
    let answers = at_once(18, |i| {
        server.post(
            "/v1/acquire",
            many(&[&leases[i % 3], &leases[(i + 1) % 3]], "racer"),
        )
    });
    assert_eq!(
        answers.iter().filter(|answer| answer.status == 200).count(),
        1
    );
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer.code() == "held")
            .count(),
        17
    );
}

#[test]
fn a_repeat_in_any_order_is_a_replay() {
    let (server, mut leases, all) = three();
    leases.reverse();
    let repeat = with(&many(&leases, "a"), json!({"secret": all["secret"]}));
    let replay = server.post("/v1/acquire", repeat).ok();
    assert_has(&replay, json!({"token": all["token"], "replayed": true}));
}

#[test]
fn the_secret_with_a_subset_of_its_leases_is_refused() {
    let (server, leases, all) = three();
    let subset = with(&many(&leases[..2], "a"), json!({"secret": all["secret"]}));
    server
        .post("/v1/acquire", subset)
        .refused(409, "secret_reused");
}

#[test]
fn a_repeat_does_not_grant_again_a_lease_that_has_ended() {
    let (server, leases, all) = three();
    server.release(&all["grants"][1]).ok();
    let repeat = with(&many(&leases, "a"), json!({"secret": all["secret"]}));
    let refusal = server
        .post("/v1/acquire", repeat)
        .refused(409, "lease_released");
    assert_eq!(column(&refusal["lost"], "lease"), &leases[1..2]);
}

#[test]
fn each_lease_ends_on_its_own() {
    let (server, leases, all) = three();
    server.release(&all["grants"][0]).ok();
    server.revoke(&all["grants"][1]);
    let statuses: Vec<_> = leases
        .iter()
        .map(|l| server.read_lease(l)["status"].clone())
        .collect();
    assert_eq!(statuses, ["released", "revoked", "held"]);
    server.set(&all["grants"][2], json!({"k": 1})).ok();
}

#[test]
fn renew_extends_only_the_subset_it_names() {
    let (server, leases, all) = three();
    let longer = with(
        &presenting(&all, &leases[..2]),
        json!({"ttl_ms": 2 * LONG_MS}),
    );
    assert_eq!(
        column(&server.post("/v1/renew", longer).ok()["grants"], "lease"),
        &leases[..2]
    );
    let extended = |lease: &String| number(&server.read_lease(lease)["remaining_ms"]) > LONG_MS;
    assert_eq!(
        leases.iter().map(extended).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn renew_with_a_lost_lease_extends_none_and_lists_the_lost() {
    let (server, leases, all) = three();
    server.revoke(&all["grants"][1]);
    server.release(&all["grants"][2]).ok();
    server.hold(&leases[2], "successor");
    let answer = server.post("/v1/renew", with(&all, json!({"ttl_ms": 2 * LONG_MS})));
    assert_eq!(answer.status, 409);
    let lost = json!([
        {"lease": leases[1], "code": "lease_revoked"},
        {"lease": leases[2], "code": "stale_token"},
    ]);
    assert_eq!(answer.json["lost"], lost);
    assert_eq!(
        server.read_lease(&leases[0])["expires_at"],
        all["grants"][0]["expires_at"]
    );
}

#[test]
fn release_frees_those_still_held_and_reports_each() {
    let (server, leases, all) = three();
    server.release(&all["grants"][0]).ok();
    server.revoke(&all["grants"][1]);
    let successor = server.hold(&leases[1], "successor");
    let report = server.release(&presenting(&all, &leases)).ok();
    assert_eq!(report["released"], false);
    assert_has(
        &report["results"][0],
        json!({"released": true, "replayed": true}),
    );
    assert_has(
        &report["results"][1],
        json!({"released": false, "code": "stale_token"}),
    );
    assert_has(
        &report["results"][2],
        json!({"released": true, "replayed": false}),
    );
    server.check(&successor).ok();
    server.hold(&leases[2], "successor");
}

#[test]
fn a_waiter_gets_nothing_until_all_its_leases_are_free() {
    let (server, leases, all) = three();
    let request = many(&leases, "b");
    let waiter = Waiter::acquiring(server, request.clone());
    server.release(&presenting(&all, &leases[..2])).ok();
    assert_eq!(server.take_place(&request), 1);
    assert_eq!(
        server.try_hold(&leases[0], "hasty").refused(409, "held")["reason"],
        "queued"
    );
    server.release(&all["grants"][2]).ok();
    assert_eq!(column(&waiter.grant()["grants"], "lease"), leases);
}

#[test]
fn a_request_takes_256_leases_and_no_more() {
    let (server, leases) = (shared(), names(257));
    server
        .post("/v1/acquire", many(&leases, "a"))
        .refused(400, "invalid_request");
    let all = server.post("/v1/acquire", many(&leases[..256], "a")).ok();
    assert_eq!(
        items(&server.post("/v1/renew", &all).ok()["grants"]).len(),
        256
    );
    assert_eq!(server.release(&all).ok()["released"], true);
}
