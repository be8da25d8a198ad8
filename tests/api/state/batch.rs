use fencepost_support::*;

fn op(name: &str, body: &Value, more: Value) -> Value {
    with(&with(body, json!({"op": name})), more)
}

fn batch(ops: &[Value]) -> Value {
    shared().call("batch", json!({"ops": ops})).ok()["results"].take()
}

#[test]
fn operations_run_in_order_and_see_each_other() {
    let grant = shared().grant();
    let lease = json!({"lease": grant["lease"]});
    let results = batch(&[
        op("write", &grant, json!({"set": {"k": "first"}})),
        op("state", &lease, json!({"key": "k"})),
        op("release", &grant, json!({})),
        op("acquire", &lease, json!({"holder": "B"})),
        op("write", &grant, json!({"seq": 2, "set": {"k": "late"}})),
        op("lease", &lease, json!({})),
    ]);
    assert_eq!(column(&results, "status"), [200, 200, 200, 200, 409, 200]);
    assert_eq!(results[1]["body"]["value"], "first");
    assert_eq!(results[4]["body"]["code"], "stale_token");
    assert_eq!(results[5]["body"]["token"], results[3]["body"]["token"]);
    assert_eq!(shared().state(&grant), json!({"k": "first"}));
}

#[test]
fn a_refused_or_bad_operation_leaves_its_neighbours_alone() {
    let grant = shared().grant();
    let results = batch(&[
        op("write", &grant, json!({"set": {"a": 1}})),
        op(
            "write",
            &grant,
            json!({"set": {"b": 1}, "secret": unique("guess")}),
        ),
        op("renew", &grant, json!({"ttl": 5})),
        op("explode", &grant, json!({})),
        op("acquire", &new_request(), json!({"wait_ms": 1})),
        op("batch", &json!({}), json!({"ops": []})),
        json!("renew"),
        op("write", &grant, json!({"set": {"c": 1}})),
    ]);
    assert_eq!(
        column(&results, "status"),
        [200, 403, 400, 400, 400, 400, 400, 200]
    );
    assert_eq!(shared().state(&grant), json!({"a": 1, "c": 1}));
}

#[test]
fn a_refusal_in_a_batch_is_the_routes_own() {
    let grant = with(&shared().grant(), json!({"token": 1}));
    let alone = shared()
        .call("renew", grant.clone())
        .refused(409, "stale_token");
    assert_eq!(
        batch(&[op("renew", &grant, json!({}))]),
        json!([{"status": 409, "body": alone}])
    );
}

#[test]
fn a_batch_sent_twice_takes_effect_once() {
    let grant = shared().grant();
    let ops = [
        op("acquire", &new_request(), json!({})),
        op("write", &grant, json!({"set": {"k": 1}})),
        op("release", &grant, json!({})),
    ];
    for replayed in [false, true] {
        let bodies = json!(column(&batch(&ops), "body"));
        assert_eq!(column(&bodies, "replayed"), [replayed; 3]);
    }
}

#[test]
fn an_operation_twice_in_one_batch_takes_effect_once() {
    let acquire = op("acquire", &new_request(), json!({}));
    let write = op("write", &shared().grant(), json!({"set": {"k": 1}}));
    let results = batch(&[acquire.clone(), acquire, write.clone(), write]);
    assert_eq!(
        column(&json!(column(&results, "body")), "replayed"),
        [false, true, false, true]
    );
}

#[test]
fn tokens_rise_within_a_batch() {
    let ops: Vec<_> = (0..100)
        .map(|_| op("acquire", &new_request(), json!({})))
        .collect();
    let grants = column(&batch(&ops), "body");
    assert!(grants.is_sorted_by(|a, b| number(&a["token"]) < number(&b["token"])));
}

#[test]
fn each_renewal_in_a_batch_keeps_its_own_guard_and_ttl() {
    let api = shared();
    let (long, longer, released, lapsed) =
        (api.grant(), api.grant(), api.grant(), api.lapsed_grant());
    api.release(&released).ok();
    let results = batch(&[
        op("renew", &long, json!({"ttl_ms": 2 * LONG_MS})),
        op(
            "renew",
            &long,
            json!({"ttl_ms": 9 * LONG_MS, "secret": longer["secret"]}),
        ),
        op("renew", &released, json!({})),
        op("renew", &lapsed, json!({})),
        op("renew", &longer, json!({"ttl_ms": 4 * LONG_MS})),
    ]);
    let codes = column(&json!(column(&results, "body")), "code");
    assert_eq!(
        json!(codes),
        json!([
            null,
            "wrong_secret",
            "lease_released",
            "lease_expired",
            null
        ])
    );
    let hours_left = |grant| number(&api.lease(grant)["remaining_ms"]).div_ceil(LONG_MS);
    assert_eq!(
        [&long, &longer, &released, &lapsed].map(hours_left),
        [2, 4, 0, 0]
    );
}

#[test]
fn a_value_passes_through_a_batch_byte_for_byte() {
    let (grant, value) = (
        shared().grant(),
        r#"{"z": 1.0, "a": 12345678901234567890123}"#,
    );
    let write = body_with(
        &op("write", &grant, json!({})),
        &format!(r#""set": {{"k": {value}}}"#),
    );
    let read = json!({"op": "state", "lease": grant["lease"], "key": "k"});
    let answer = shared().call_with_bytes("batch", format!(r#"{{"ops": [{write}, {read}]}}"#));
    assert!(answer.text.contains(value), "{}", answer.text);
}
