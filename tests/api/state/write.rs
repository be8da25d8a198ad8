use fencepost_support::*;

#[test]
fn a_write_takes_seq_one_by_default_and_names_the_next() {
    let api = shared();
    let grant = api.grant();
    let answer = api.write(&grant, json!({"set": {"a": 1}})).ok();
    let expected = json!({
        "token": grant["token"], "seq": 1, "next_seq": 2, "replayed": false, "live": true,
    });
    assert_eq!(with(&answer, expected), answer);
    assert!((1..=LONG_MS).contains(&number(&answer["remaining_ms"])));
}

#[test]
fn one_write_sets_and_deletes() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {"a": 1, "b": 1}})).ok();
    api.write(
        &grant,
        json!({"seq": 2, "set": {"a": 2, "c": 2}, "delete": ["b"]}),
    )
    .ok();
    assert_eq!(api.state(&grant), json!({"a": 2, "c": 2}));
    api.entry(&grant, "b").refused(404, "not_found");
}

#[test]
fn seq_counts_for_each_key_alone() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"seq": 5, "set": {"a": 1}})).ok();
    api.write(&grant, json!({"seq": 1, "set": {"b": 1}})).ok();
    assert_eq!(api.state(&grant), json!({"a": 1, "b": 1}));
}

#[test]
fn a_successor_starts_again_from_seq_one() {
    let api = shared();
    let a = api.grant();
    api.write(
        &a,
        json!({"seq": 1_000, "set": {"plan": "A"}, "then": "release"}),
    )
    .ok();
    api.write(&api.successor(&a), json!({"set": {"plan": "B"}}))
        .ok();
    assert_eq!(api.state(&a), json!({"plan": "B"}));
}

#[test]
fn a_write_sent_twice_is_a_replay_that_changes_nothing() {
    let api = shared();
    let (grant, write) = (api.grant(), json!({"set": {"a": 1}, "delete": ["b"]}));
    api.write(&grant, write.clone()).ok();
    let written_at = api.entry(&grant, "a").ok()["written_at"].clone();
    let replay = api.write(&grant, write).ok();
    assert_eq!(
        with(&replay, json!({"replayed": true, "live": true})),
        replay
    );
    assert_eq!(api.entry(&grant, "a").ok()["written_at"], written_at);
}

#[test]
fn a_retry_that_arrives_after_a_later_write_undoes_nothing() {
    let api = shared();
    let (grant, first) = (api.grant(), json!({"seq": 1, "set": {"plan": "old"}}));
    api.write(&grant, first.clone()).ok();
    api.write(&grant, json!({"seq": 2, "set": {"plan": "new"}}))
        .ok();
    let problem = api.write(&grant, first).refused(409, "seq_used");
    assert_eq!(problem["next_seq"], 3);
    assert!(problem["detail"].as_str().unwrap().contains("next_seq"));
    assert_eq!(api.state(&grant), json!({"plan": "new"}));
}

#[test]
fn a_retry_that_arrives_after_a_delete_does_not_bring_the_key_back() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"seq": 2, "delete": ["plan"]}))
        .ok();
    api.write(&grant, json!({"seq": 1, "set": {"plan": "old"}}))
        .refused(409, "seq_used");
    assert_eq!(api.state(&grant), json!({}));
}

#[test]
fn a_different_write_under_a_used_seq_is_not_a_replay() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {"a": 1, "b": 1}})).ok();
    for other in [
        r#""set": {"a": 2, "b": 1}"#,
        r#""set": {"a": 1.0, "b": 1}"#,
        r#""set": {"a": 1}"#,
        r#""set": {"a": 1, "b": 1, "c": 1}"#,
        r#""set": {"a": 1}, "delete": ["b"]"#,
        r#""set": {"a": 1, "b": 1}, "then": "release""#,
    ] {
        assert_eq!(api.write_text(&grant, other).code(), "seq_used", "{other}");
    }
    assert_eq!(api.state(&grant), json!({"a": 1, "b": 1}));
}

#[test]
fn a_write_with_its_keys_in_another_order_is_the_same_write() {
    let api = shared();
    let grant = api.grant();
    api.write_text(&grant, r#""set": {"a": 1, "b": 2}, "delete": ["c", "d"]"#)
        .ok();
    let again = api.write_text(&grant, r#""delete": ["d", "c"], "set": {"b": 2, "a": 1}"#);
    assert_eq!(again.ok()["replayed"], true);
}

#[test]
fn a_write_is_no_longer_a_replay_once_one_of_its_keys_has_moved_on() {
    let api = shared();
    let (grant, first) = (api.grant(), json!({"set": {"a": 1, "b": 1}}));
    api.write(&grant, first.clone()).ok();
    api.write(&grant, json!({"seq": 2, "set": {"b": 2}})).ok();
    api.write(&grant, first).refused(409, "seq_used");
}

#[test]
fn a_replay_needs_the_right_secret() {
    let api = shared();
    let (grant, write) = (api.grant(), json!({"set": {"a": 1}}));
    api.write(&grant, write.clone()).ok();
    let guess = with(&grant, json!({"secret": unique("guess")}));
    api.write(&guess, write).refused(403, "wrong_secret");
}

#[test]
fn one_conflicting_key_keeps_a_many_key_write_from_changing_anything() {
    let api = shared();
    for conflicting in ["k000", "k050", "k099"] {
        let grant = api.grant();
        api.write(&grant, json!({"seq": 1, "set": {"doomed": "kept"}}))
            .ok();
        api.write(&grant, json!({"seq": 7, "set": {conflicting: "kept"}}))
            .ok();
        let set: Value = (0..100)
            .map(|index| (format!("k{index:03}"), "new"))
            .collect();
        let write = json!({"seq": 3, "set": set, "delete": ["doomed"], "then": "release"});
        assert_eq!(
            api.write(&grant, write).refused(409, "seq_used")["next_seq"],
            8
        );
        assert_eq!(
            api.state(&grant),
            json!({"doomed": "kept", conflicting: "kept"})
        );
        api.check(&grant).ok();
    }
}

#[test]
fn of_different_writes_at_once_under_one_seq_one_applies_whole() {
    let api = shared();
    let grant = api.grant();
    let answers = at_once(20, |n| api.write(&grant, json!({"set": {"a": n, "b": n}})));
    let winner = answers
        .iter()
        .position(|answer| answer.status == 200)
        .unwrap();
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer.code() == "seq_used")
            .count(),
        19
    );
    assert_eq!(api.state(&grant), json!({"a": winner, "b": winner}));
}

#[test]
fn writes_in_any_order_leave_the_highest_seq() {
    let api = shared();
    let grant = api.grant();
    at_once(20, |n| {
        api.write(&grant, json!({"seq": n + 1, "set": {"a": n + 1}}))
    });
    assert_eq!(api.state(&grant), json!({"a": 20}));
}

#[test]
fn then_release_ends_the_grant_with_the_write() {
    let api = shared();
    let grant = api.grant();
    let answer = api
        .write(&grant, json!({"set": {"a": 1}, "then": "release"}))
        .ok();
    assert_eq!(answer["live"], false);
    assert_eq!(api.lease(&grant)["status"], "released");
    assert_eq!(api.state(&grant), json!({"a": 1}));
}

#[test]
fn a_replay_after_a_successor_is_acknowledged_and_does_not_release_again() {
    let api = shared();
    let (a, write) = (api.grant(), json!({"set": {"a": 1}, "then": "release"}));
    api.write(&a, write.clone()).ok();
    let b = api.successor(&a);
    let replay = api.write(&a, write).ok();
    assert_eq!(
        with(&replay, json!({"replayed": true, "live": false})),
        replay
    );
    api.check(&b).ok();
}

#[test]
fn then_renew_moves_the_deadline_once() {
    let api = shared();
    let (grant, write) = (api.grant(), json!({"set": {"a": 1}, "then": "renew"}));
    let deadline_after_writing = || {
        eventually("time has passed", || {
            api.lease(&grant)["remaining_ms"] != LONG_MS
        });
        api.write(&grant, write.clone()).ok();
        number(&api.lease(&grant)["expires_at"])
    };
    let renewed = deadline_after_writing();
    assert!(renewed > number(&grant["expires_at"]));
    assert_eq!(deadline_after_writing(), renewed);
}

#[test]
fn a_write_without_then_leaves_the_deadline() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {"a": 1}})).ok();
    assert_eq!(api.lease(&grant)["expires_at"], grant["expires_at"]);
}

#[test]
fn a_write_needs_a_key() {
    let api = shared();
    let grant = api.grant();
    for empty in [
        json!({}),
        json!({"set": {}, "delete": []}),
        json!({"then": "release"}),
    ] {
        invalid(api.write(&grant, empty), &["set"]);
    }
}

#[test]
fn a_key_cannot_be_both_set_and_deleted() {
    let write = json!({"set": {"plan": 1}, "delete": ["plan"]});
    invalid(shared().write(&shared().grant(), write), &["plan"]);
}
