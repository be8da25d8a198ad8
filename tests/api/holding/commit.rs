//! Writes under several leases, all or none.

use fencepost_support::*;

use super::{expired_share, share};

fn write(grant: &Value, more: Value) -> Value {
    with(&with(grant, json!({"set": {"k": "committed"}})), more)
}

/// A commit that sets `k` under each of `written`.
fn commit(written: &[&Value], holds: &[&Value]) -> Answer {
    let writes: Vec<_> = written.iter().map(|it| write(it, json!({}))).collect();
    shared().call("commit", json!({"writes": writes, "holds": holds}))
}

#[track_caller]
fn assert_untouched(grant: &Value) {
    assert_eq!(shared().event_types(lease_of(grant)), ["acquired"]);
    assert_eq!(shared().state(grant), json!({}));
}

#[test]
fn every_write_applies_with_its_own_seq_and_ending() {
    let server = shared();
    let grants = [(); 4].map(|()| server.grant());
    server.set(&grants[0], json!({"old": 1})).ok();
    sleep_ms(5);
    let writes = [
        write(&grants[0], json!({"seq": 7, "delete": ["old"]})),
        write(&grants[1], json!({"then": "renew"})),
        write(&grants[2], json!({"then": "release"})),
        write(&grants[3], json!({"then": "complete"})),
    ];
    let answer = server.call("commit", json!({"writes": writes})).ok();
    assert_eq!(answer["replayed"], false);
    assert_eq!(column(&answer["results"], "next_seq"), [8, 2, 2, 2]);
    assert_eq!(
        column(&answer["results"], "live"),
        [true, true, false, false]
    );
    for (grant, status) in grants.iter().zip(["held", "held", "released", "completed"]) {
        assert_eq!(server.state(grant), json!({"k": "committed"}));
        assert_eq!(server.lease(grant)["status"], status);
    }
    assert!(number(&server.lease(&grants[1])["expires_at"]) > number(&grants[1]["expires_at"]));
}

#[test]
fn values_are_kept_byte_for_byte() {
    let (server, value) = (shared(), r#"{"z": 1.0, "a": [1E+400, "\u0000\ud800"]}"#);
    let grant = server.grant();
    let write = body_with(&proof(&grant), &format!(r#""set": {{"k": {value}}}"#));
    let body = format!(r#"{{"writes": [{write}]}}"#);
    server.call_with_bytes("commit", body).ok();
    assert!(server.entry(&grant, "k").text.contains(value));
}

#[test]
fn one_lost_grant_refuses_all_whether_it_is_written_or_only_held() {
    let server = shared();
    let [revoked, stale, guessed] = [(); 3].map(|()| server.grant());
    server.revoke(&revoked);
    server.release(&stale).ok();
    server.successor(&stale);
    let guessed = with(&guessed, json!({"secret": fresh_secret()}));
    let unknown = with(&revoked, json!({"lease": unique("never")}));
    for (lost, status, code) in [
        (revoked, 409, "lease_revoked"),
        (stale, 409, "stale_token"),
        (guessed, 403, "wrong_secret"),
        (unknown, 409, "unknown_token"),
        (server.lapsed_grant(), 409, "lease_expired"),
        (expired_share(&unique("read")), 409, "lease_expired"),
    ] {
        let good = server.grant();
        for answer in [commit(&[&good], &[&lost]), commit(&[&good, &lost], &[])] {
            assert_has(
                &answer.refused(status, code),
                json!({"lease": lost["lease"], "lost": [{"lease": lost["lease"], "code": code}]}),
            );
        }
        assert_untouched(&good);
        assert_eq!(server.state(&lost), json!({}));
    }
}

#[test]
fn a_refusal_is_that_of_the_first_lost_grant_and_lists_them_all() {
    let server = shared();
    let [good, revoked, released] = [(); 3].map(|()| server.grant());
    server.revoke(&revoked);
    server.release(&released).ok();
    let refusal = commit(&[&good, &revoked], &[&released]).refused(409, "lease_revoked");
    assert_eq!(
        column(&refusal["lost"], "code"),
        ["lease_revoked", "lease_released"]
    );
    assert_eq!(
        server.event_types(lease_of(&revoked)),
        ["acquired", "revoked", "fenced"]
    );
}

#[test]
fn holds_may_be_shared_or_several_and_are_left_as_they_were() {
    let server = shared();
    let (result, read) = (server.grant(), share(&directory(), "reader"));
    let several = server.call("acquire", many(&names(2), "a")).ok();
    commit(&[&result], &[&read, &several, &read, &result]).ok();
    assert_untouched(&read);
    assert_untouched(&several["grants"][0]);

    server.revoke(&several["grants"][1]);
    let refusal = commit(&[&server.grant()], &[&several]).refused(409, "lease_revoked");
    assert_eq!(refusal["lease"], several["grants"][1]["lease"]);
}

#[test]
fn a_write_under_a_shared_grant_or_at_a_used_seq_refuses_all() {
    let server = shared();
    let (good, used) = (server.grant(), server.grant());
    commit(&[&good, &share(&unique("read"), "a")], &[]).refused(409, "lease_shared");
    server.write(&used, json!({"seq": 4, "set": {"k": 1}})).ok();
    assert_has(
        &commit(&[&good, &used], &[]).refused(409, "seq_used"),
        json!({"lease": used["lease"], "next_seq": 5, "lost": []}),
    );
    assert_untouched(&good);
}

#[test]
fn a_resend_is_a_replay_even_after_the_grants_have_ended() {
    let server = shared();
    let [a, b, read] = [(); 3].map(|()| server.grant());
    commit(&[&a, &b], &[&read]).ok();
    for grant in [&read, &a, &b] {
        assert_eq!(commit(&[&a, &b], &[&read]).ok()["replayed"], true);
        server.release(grant).ok();
    }
    let replay = commit(&[&a, &b], &[&read]).ok();
    assert_eq!(column(&replay["results"], "live"), [false, false]);
    assert_eq!(
        server.event_types(lease_of(&a)),
        ["acquired", "written", "released"]
    );
}

#[test]
fn only_the_very_same_commit_is_a_replay() {
    let server = shared();
    let [a, b, c] = [(); 3].map(|()| server.grant());
    commit(&[&a, &b], &[]).ok();
    for other in [
        commit(&[&a], &[]),
        commit(&[&a, &c], &[]),
        commit(&[&a, &b], &[&c]),
        server.call("write", write(&a, json!({}))),
    ] {
        other.refused(409, "seq_used");
    }
    assert_untouched(&c);
}

#[test]
fn a_late_resend_does_not_undo_a_later_write() {
    let server = shared();
    let (a, b) = (server.grant(), server.grant());
    commit(&[&a, &b], &[]).ok();
    server.write(&b, json!({"seq": 2, "set": {"k": 2}})).ok();
    commit(&[&a, &b], &[]).refused(409, "seq_used");
    assert_eq!(server.state(&b), json!({"k": 2}));
}

#[test]
fn a_commit_that_releases_a_lease_wakes_its_waiter() {
    let grant = shared().grant();
    let next = Waiter::acquiring(shared(), one(lease_of(&grant), "next"));
    let writes = [write(&grant, json!({"then": "release"}))];
    shared().call("commit", json!({"writes": writes})).ok();
    assert_eq!(next.grant()["previous"]["token"], grant["token"]);
}

#[test]
fn a_commit_takes_100_writes_500_keys_and_256_holds_and_no_more() {
    let server = shared();
    let [held, written] = [256, 101].map(|n| server.call("acquire", many(&names(n), "a")).ok());
    let five = json!({"set": {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}});
    let grants = items(&written["grants"]);
    let writes: Vec<_> = grants.iter().map(|it| with(it, five.clone())).collect();
    let send =
        |writes: &[Value], holds| server.call("commit", json!({"writes": writes, "holds": holds}));
    invalid(send(&[], json!([])), &["writes", "empty"]);
    invalid(send(&writes, json!([])), &["writes", "100"]);
    let one_more = [with(&writes[0], json!({"delete": ["f"]}))];
    let too_many_keys = [&one_more, &writes[1..100]].concat();
    invalid(send(&too_many_keys, json!([])), &["501", "500"]);
    let too_many_holds = json!([held, grants[100]]);
    invalid(send(&writes[..1], too_many_holds), &["holds", "256"]);
    invalid(send(&writes[..1], json!([naming(&grants[1])])), &["secret"]);
    invalid(commit(&[&grants[0], &grants[0]], &[]), &["two writes"]);
    assert_untouched(&grants[0]);
    let answer = send(&writes[..100], json!([held])).ok();
    assert_eq!(items(&answer["results"]).len(), 100);
}
