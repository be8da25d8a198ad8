//! What a shared grant is, and what it may do.

use fencepost_support::tables::{DAY_MS, age, rows_in};
use fencepost_support::*;

use super::{expired_share, kept_out, paths, reading, share};

#[test]
fn shared_grants_coexist_each_with_its_own_token_secret_and_deadline() {
    let (server, lease) = (shared(), unique("lease"));
    let (a, b) = (share(&lease, "a"), share(&lease, "b"));
    assert_has(&a, json!({"lease": lease, "mode": "shared"}));
    assert!(number(&b["token"]) > number(&a["token"]));
    let borrowed = with(&a, json!({"secret": b["secret"]}));
    server.release(&borrowed).refused(403, "wrong_secret");

    let renewed = server.mutate("renew", &a).ok();
    assert_has(&renewed, json!({"token": a["token"], "mode": "shared"}));
    assert!(number(&server.check(&a).ok()["remaining_ms"]) > LONG_MS);
    assert!(number(&server.check(&b).ok()["remaining_ms"]) <= LONG_MS);
    for replayed in [false, true] {
        assert_eq!(server.release(&a).ok()["replayed"], replayed);
    }
    server.mutate("renew", &a).refused(409, "lease_released");
    server.revoke(&b);
    server.mutate("renew", &b).refused(409, "lease_revoked");

    let events = server.history(("lease", &lease)).into();
    assert_eq!(
        column(&events, "type"),
        ["acquired", "acquired", "released", "revoked"]
    );
    assert_eq!(column(&events, "holder"), ["a", "b", "a", "b"]);
    assert_eq!(events[0]["mode"], "shared");
}

#[test]
fn shared_and_exclusive_grants_keep_each_other_out_wherever_names_overlap() {
    for pair in [["a", "a"], ["d/", "d/x/a"], ["d/x/a", "d/"], ["d/", "d/"]] {
        let [first, second] = paths(pair);
        let reader = share(&first, "reader");
        shared().release(&share(&second, "another")).ok();
        let conflict = &kept_out(one(&second, "writer"), "held")["conflicts"][0];
        assert_has(
            conflict,
            json!({"lease": first, "holder": "reader", "mode": "shared"}),
        );
        let claim = shared().call("claim", many(&[&second], "writer"));
        claim.refused(409, "held");
        shared().release(&reader).ok();
        shared().hold(&second, "writer");
        let refusal = kept_out(reading(&first, "reader"), "held");
        assert_eq!(column(&refusal["conflicts"], "mode"), ["exclusive"]);
    }
    let [read, beside @ ..] = paths(["d/a", "d/a2", "d/a/", "d", "d/a 1"]);
    share(&read, "reader");
    shared().call("acquire", many(&beside, "writer")).ok();
}

#[test]
fn a_shared_grant_can_neither_write_nor_finish_nor_hand_over() {
    let (server, lease) = (shared(), unique("lease"));
    server.release(&server.hold(&lease, "writer")).ok();
    let grant = share(&lease, "reader");
    for (route, fields) in [
        ("write", json!({"set": {"k": 1}})),
        ("write", json!({"delete": ["k"], "then": "release"})),
        ("release", json!({"complete": true})),
        ("release", json!({"reserve_for": "heir"})),
        ("revoke", json!({"reserve_for": "heir"})),
    ] {
        server
            .present(route, &grant, fields)
            .refused(409, "lease_shared");
    }
    server.check(&grant).ok();
    assert_eq!(server.state(&grant), json!({}));
}

#[test]
fn a_resent_request_is_a_replay_and_its_secret_is_for_that_mode_only() {
    let request = reading(&unique("lease"), "a");
    let [first, again] = [(); 2].map(|()| shared().call("acquire", request.clone()).ok());
    assert_has(
        &again,
        json!({"replayed": true, "token": first["token"], "mode": "shared"}),
    );
    let mode = |mode| shared().call("acquire", with(&request, json!({"mode": mode})));
    mode("exclusive").refused(409, "secret_reused");
    invalid(mode("read"), &["mode", "shared"]);
    shared().release(&first).ok();
    mode("shared").refused(409, "lease_released");
}

#[test]
fn several_leases_are_shared_all_or_none_under_one_token() {
    let (server, leases) = (shared(), names(3));
    let request = || with(&many(&leases, "reader"), json!({"mode": "shared"}));
    let writer = server.hold(&leases[2], "writer");
    kept_out(request(), "held");
    assert_eq!(server.history(("lease", &leases[0])).len(), 0);
    server.release(&writer).ok();
    let all = server.call("acquire", request()).ok();
    assert_eq!(column(&all["grants"], "mode"), ["shared"; 3]);
    server.call("renew", all.clone()).ok();
    assert_eq!(server.release(&all).ok()["released"], true);
    server.call("acquire", many(&leases, "writer")).ok();
}

#[test]
fn a_shared_grant_that_ran_out_is_ended_by_the_next_writer() {
    let (server, [src, file]) = (shared(), paths(["src/", "src/a"]));
    let dead = expired_share(&file);
    server.hold(&src, "writer");
    server.mutate("renew", &dead).refused(409, "lease_expired");
    assert_eq!(server.event_types(&file), ["acquired", "expired"]);
}

#[test]
fn a_reader_fences_a_writer_that_ran_out() {
    let server = shared();
    let dead = server.lapsed_grant();
    share(lease_of(&dead), "reader");
    assert_eq!(
        server.event_types(lease_of(&dead)),
        ["acquired", "expired", "acquired"]
    );
    server.refuses_all(&dead, 409, "lease_expired");
}

#[test]
fn previous_if_token_and_lease_reads_speak_of_exclusive_grants_only() {
    let (server, [top, lease]) = (shared(), paths(["", "a"]));
    let written = server.hold(&lease, "writer");
    server.release(&written).ok();
    let previous = json!({"holder": "writer", "token": written["token"], "ended": "released"});
    for name in [&lease, &top, &lease] {
        let reader = share(name, "reader");
        assert!(*name == top || reader["previous"] == previous, "{reader}");
        let listed = server.get("/v1/leases", &[("prefix", &top)]).ok();
        assert_eq!(column(&listed["leases"], "holder"), ["writer"]);
        server.release(&reader).ok();
    }
    let resume = json!({"if_token": written["token"]});
    let resumed = server.call("acquire", with(&one(&lease, "writer"), resume));
    assert_eq!(resumed.ok()["previous"], previous);
}

#[test]
fn a_takeover_turns_the_callers_own_grant_into_the_other_mode() {
    let (server, lease) = (shared(), unique("lease"));
    let take_over = |mode| with(&one(&lease, "a"), json!({"mode": mode, "takeover": true}));
    let (own, other) = (share(&lease, "a"), share(&lease, "b"));
    let refusal = kept_out(take_over("exclusive"), "held");
    assert_eq!(column(&refusal["conflicts"], "holder"), ["b"]);
    server.release(&other).ok();
    let writer = server.call("acquire", take_over("exclusive")).ok();
    server.check(&own).refused(409, "lease_revoked");
    server.call("acquire", take_over("shared")).ok();
    server.refuses_all(&writer, 409, "lease_revoked");
}

#[test]
fn a_reservation_or_a_completion_keeps_readers_out_too() {
    let server = shared();
    let (reserved, completed) = (server.grant(), server.grant());
    let heir = json!({"reserve_for": "heir", "reserve_ms": LONG_MS});
    server.present("release", &reserved, heir).ok();
    kept_out(reading(lease_of(&reserved), "reader"), "reserved");
    server.complete(&completed);
    server
        .call("acquire", reading(lease_of(&completed), "reader"))
        .refused(409, "lease_completed");
}

#[test]
fn shared_grants_are_not_in_live_leases_and_are_recovered_and_cleaned_up() {
    let server = Server::start();
    let grant = server.call("acquire", reading("docs/", "a")).ok();
    assert_eq!(rows_in(&server, "live_leases"), 0);
    assert_eq!(server.get("/v1/leases", &[]).ok()["leases"], json!([]));
    assert_eq!(server.get("/v1/stats", &[]).ok()["leases_held"], 1);
    assert_eq!(server.call("recover", json!({})).ok()["revoked"], 1);
    server.mutate("renew", &grant).refused(409, "lease_revoked");
    server.cron();
    age(&server, 2 * DAY_MS);
    server.cron();
    for table in ["leases", "grants"] {
        assert_eq!(rows_in(&server, table), 0, "{table}");
    }
}

/// A thousand shared grants on one name, as their batches' results.
fn crowd(lease: &str, ttl_ms: u64) -> Vec<Value> {
    let fields = json!({"op": "acquire", "ttl_ms": ttl_ms});
    let op = |n| with(&reading(lease, &format!("reader-{n}")), fields.clone());
    batches((0..1000).map(op).collect())
}

fn batches(ops: Vec<Value>) -> Vec<Value> {
    let bodies = ops.chunks(100).flat_map(|ops| {
        let results = &shared().call("batch", json!({"ops": ops})).ok()["results"];
        assert_eq!(column(results, "status"), vec![200; ops.len()]);
        column(results, "body")
    });
    bodies.collect()
}

#[test]
fn a_thousand_readers_hold_one_lease_and_the_last_to_leave_lets_a_writer_in() {
    let lease = unique("lease");
    let readers = crowd(&lease, LONG_MS);
    let query = [("lease", &*lease), ("limit", "1000")];
    let listed = shared().get("/v1/holders", &query).ok();
    assert_eq!(listed["more"], false);
    assert!(column(&listed["holders"], "token") == column(&readers.clone().into(), "token"));
    let refusal = kept_out(one(&lease, "writer"), "held");
    assert_eq!(items(&refusal["conflicts"]).len(), 128);

    let release = |grant| with(grant, json!({"op": "release"}));
    batches(readers[..999].iter().map(release).collect());
    kept_out(one(&lease, "writer"), "held");
    shared().release(&readers[999]).ok();
    shared().hold(&lease, "writer");
}

#[test]
fn a_thousand_readers_that_died_keep_no_writer_out() {
    let lease = unique("lease");
    let last = crowd(&lease, 1000).pop().unwrap();
    eventually("all have expired", || shared().check(&last).status == 409);
    shared().hold(&lease, "writer");
    assert_eq!(shared().history(("lease", &lease)).len(), 2001);
}
