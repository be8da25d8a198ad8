use fencepost_support::*;

#[test]
fn renewing_keeps_the_token_and_moves_the_deadline() {
    let api = shared();
    let grant = api.grant();
    let renewed = api
        .present("renew", &grant, json!({"ttl_ms": 2 * LONG_MS}))
        .ok();
    assert_eq!(proof(&renewed), proof(&grant));
    assert!(number(&renewed["expires_at"]) >= number(&grant["expires_at"]) + LONG_MS);
    assert_eq!(api.lease(&grant)["expires_at"], renewed["expires_at"]);
}

#[test]
fn a_renewal_lasts_the_grants_own_ttl_by_default() {
    let api = shared();
    let grant = api.grant();
    eventually("time has passed", || {
        api.lease(&grant)["remaining_ms"] != LONG_MS
    });
    let renewed = api.call("renew", proof(&grant)).ok();
    assert!(number(&renewed["expires_at"]) > number(&grant["expires_at"]));
    assert!(number(&renewed["remaining_ms"]) <= LONG_MS);
}

#[test]
fn a_late_or_repeated_renewal_never_shortens_the_deadline() {
    let api = shared();
    let grant = api.grant();
    for _ in 0..2 {
        let renewed = api.present("renew", &grant, json!({"ttl_ms": 1_000})).ok();
        assert_eq!(renewed["expires_at"], grant["expires_at"]);
    }
}

#[test]
fn a_renewal_that_arrives_after_the_release_does_not_undo_it() {
    let api = shared();
    let grant = api.grant();
    api.release(&grant).ok();
    api.call("renew", proof(&grant))
        .refused(409, "lease_released");
    assert_eq!(api.lease(&grant)["status"], "released");
}

#[test]
fn an_expiry_that_a_refusal_recorded_outlasts_a_clock_stepping_back() {
    let api = shared();
    let grant = api.lapsed_grant();
    api.call("renew", proof(&grant))
        .refused(409, "lease_expired");
    // A deadline moved forward is what a clock moved back looks like to the row.
    let sql = "UPDATE leases SET expires_at = expires_at + 3600000 WHERE name = ?";
    api.sql(sql, &[grant["lease"].clone()]);
    api.refuses_all(&grant, 409, "lease_expired");
}
