//! `put` and `get`.

use fencepost_support::{Proxy, Rule, Value, eventually, json, workerd::shared};

use crate::stage::Stage;

fn writes(proxy: &Proxy) -> Vec<Value> {
    let log = proxy
        .log()
        .into_iter()
        .filter(|it| it["path"] == "/v1/write");
    log.map(|entry| entry["body"].clone()).collect()
}

#[test]
fn put_inside_run_needs_no_flags_and_can_be_repeated() {
    let s = Stage::new();
    let job = "for v in a b a a; do fencepost put k $v; fencepost get k; done";
    assert_eq!(s.job("", job).finish().ok(), "a\nb\na\na\n");
    assert_eq!(s.count_events("written"), 4);
}

#[test]
fn concurrent_puts_each_apply_once_through_a_faulty_network() {
    let (s, proxy) = Stage::proxied();
    proxy.chances(json!({"drop_answer": 0.15, "repeat_request": 0.15, "echo_request": 0.15}));
    let job = "for n in $(seq 16); do fencepost put k $n & all=\"$all $!\"; done
        for one in $all; do wait $one; done";
    s.job("", job).finish().ok();
    assert_eq!(s.count_events("written"), 16);
    let bodies: std::collections::HashSet<_> = writes(&proxy).into_iter().collect();
    assert_eq!(bodies.len(), 16);
}

#[test]
fn puts_that_share_no_directory_still_follow_each_other() {
    let s = Stage::new();
    let script = "mkdir far; fencepost put k 1; TMPDIR=far fencepost put k 2; fencepost put k 3";
    s.holding(script).ok();
    assert_eq!((s.stored("k"), s.count_events("written")), (json!(3), 3));
}

#[test]
fn a_put_under_a_used_number_is_refused_and_the_next_goes_above_it() {
    let s = Stage::new();
    let script = "mkdir far; TMPDIR=far fencepost put k 1 --seq 8000000000000000
        fencepost put k 2 || echo $?; fencepost get k; fencepost put k 3; fencepost get k";
    assert_eq!(s.holding(script).says("seq_used").ok(), "65\n1\n3\n");
}

#[test]
fn a_put_overtaken_after_an_unknown_outcome_is_not_renumbered() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_answer").path("/v1/write"));
    proxy.rule(Rule::new("drop_request").path("/v1/write").always());
    let run = s.job("", "fencepost put k old --retry-for 1h");
    eventually("the write applies", || s.stored("k") == "old");
    let mut later: Value = serde_json::from_str(writes(&proxy)[0].as_str().unwrap()).unwrap();
    later["seq"] = json!(later["seq"].as_u64().unwrap() + 1);
    later["set"]["k"] = json!("new");
    shared().post("/v1/write", later).ok();
    proxy.reset();
    run.finish().exits(65).says("may have applied");
    assert_eq!(s.stored("k"), "new");
}

#[test]
fn a_put_of_unknown_outcome_names_the_number_that_resends_it_safely() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_answer").path("/v1/write"));
    let script = r#"fencepost put k 1 --retry-for 0 2> error || test $? = 69
        fencepost put k 1 --json --seq "$(sed 's/.*--seq \([0-9]*\).*/\1/' error)""#;
    assert_eq!(s.holding(script).json()["replayed"], true);
    assert_eq!(s.count_events("written"), 1);
}

#[test]
fn a_stale_put_is_fenced_even_if_it_repeats_the_last_value() {
    let s = Stage::new();
    let script = "fencepost put k 1; fencepost revoke $L --token $FENCEPOST_TOKEN
        fencepost put k 1 --json";
    let problem = s.holding(script).exits(76).problem();
    assert_eq!(problem["code"], "lease_revoked");
    assert_eq!(problem["may_have_applied"], false);
}

#[test]
fn a_value_is_json_if_it_reads_as_json_and_else_a_string() {
    let s = Stage::new();
    s.holding(r#"fencepost put n -5 o '{"a": [true]}' t 'two words' e ''"#)
        .ok();
    let expected = [
        json!(-5),
        json!({"a": [true]}),
        json!("two words"),
        json!(""),
    ];
    assert_eq!(["n", "o", "t", "e"].map(|key| s.stored(key)), expected);
}

#[test]
fn json_reads_back_byte_for_byte() {
    let value = r#"{"z": 1.0, "a": 123456789012345678901234567890}"#;
    let script = format!("fencepost put k '{value}'; fencepost get $L k; fencepost get k --json");
    let shown = Stage::new().holding(&script).ok();
    assert_eq!(shown.matches(value).count(), 2, "{shown}");
}

#[test]
fn text_from_standard_input_reads_back_as_it_came() {
    let s = Stage::new();
    let text = "[not json]\n\t\"é\" \x1b\n\n";
    s.write("in", text);
    assert_eq!(
        s.holding("fencepost put --string k - < in; fencepost get k")
            .ok(),
        text
    );
}

#[test]
fn string_keeps_a_number_as_text() {
    let s = Stage::new();
    s.holding("fencepost put --string k 1.10").ok();
    assert_eq!(s.stored("k"), "1.10");
    s.sh("fencepost run $L-n -- sh -c 'fencepost put --as-json k 1.10; fencepost get k --json | grep :1.10'").ok();
}

#[test]
fn a_put_that_makes_no_sense_changes_nothing() {
    for (arguments, cause) in [
        (r#"a 1 k '{"a": 1'"#, "starts like JSON"),
        ("k 1.10", "--string or --as-json"),
        ("k 12e4567", "--string or --as-json"),
        ("k 1e5", "--string or --as-json"),
        ("k '[12e4567]'", "out of range"),
        ("--as-json k 12e4567", "out of range"),
        ("--as-json k word", "is not valid JSON"),
        ("a 1 k", "has no value"),
        ("k 1 k 2", "twice"),
        ("a - b -", "Only one"),
    ] {
        let s = Stage::new();
        s.holding(&format!("fencepost put {arguments}"))
            .exits(2)
            .says(cause);
        assert_eq!(s.count_events("written"), 0);
    }
}

#[test]
fn a_deleted_key_is_not_found_and_can_be_put_again() {
    let script = "fencepost put k 1; fencepost put --delete k; fencepost get k || echo $?
        fencepost put k 2; fencepost get k";
    assert_eq!(Stage::new().holding(script).ok(), "66\n2\n");
}

#[test]
fn put_without_a_grant_names_what_is_missing() {
    Stage::new()
        .sh("fencepost put k 1")
        .exits(2)
        .says("--token");
}
