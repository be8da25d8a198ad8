//! Tables for people, JSON for programs, and watching.

use fencepost_support::{Rule, Value, eventually, json, with, workerd::shared};

use crate::stage::Stage;

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn ls_is_a_table_of_the_leases_under_a_prefix() {
    let s = Stage::new();
    let token = s.rival()["token"].to_string();
    let shown = s.sh("fencepost ls $L").ok();
    let [heading, row] = shown.lines().collect::<Vec<_>>()[..] else {
        panic!("{shown}")
    };
    assert_eq!(
        words(heading),
        ["LEASE", "STATUS", "HOLDER", "TOKEN", "LEFT", "WAITERS"]
    );
    assert_eq!(words(row)[..4], [&s.lease, "held", "rival", &token]);
    assert_eq!(heading.find("TOKEN"), row.find(&token));
}

#[test]
fn ls_filters_by_status_and_holder() {
    let s = Stage::new();
    s.rival();
    s.sh("fencepost run $L-b --holder rival -- true; fencepost acquire $L-c")
        .ok();
    let listed = s
        .sh("fencepost ls $L --status held --holder rival --json")
        .json();
    assert_eq!(listed.as_array().unwrap().len(), 1);
    assert_eq!(listed[0]["lease"], s.lease);
}

#[test]
fn show_lists_the_queue() {
    let s = Stage::new();
    s.rival();
    let _waiter = s.job("--holder patient", "true");
    s.await_waiters(1);
    let shown = s.sh("fencepost show $L").ok();
    assert_eq!(
        words(shown.lines().last().unwrap())[..2],
        ["waiting", "patient"]
    );
}

#[test]
fn show_of_an_unknown_lease_is_not_found() {
    Stage::new().sh("fencepost show $L").exits(66);
}

#[test]
fn entries_lists_the_values_under_a_prefix() {
    let script = "fencepost put a/1 x a/2 y b z; fencepost entries --prefix a/ --json";
    let listed = Stage::new().holding(script).json();
    let values: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["value"])
        .collect();
    assert_eq!(values, ["x", "y"]);
}

#[test]
fn other_users_text_cannot_act_on_a_terminal() {
    let s = Stage::new();
    let (name, hostile) = ("a\u{202e}b", "\x1b[2J\u{9b}2J\x7f\u{202e}");
    let request = json!({"lease": s.lease, "holder": name, "meta": hostile, "ttl_ms": 600_000});
    let grant = shared().post("/v1/acquire", request).ok();
    shared()
        .post("/v1/write", with(&grant, json!({"set": {name: hostile}})))
        .ok();
    let script = "fencepost acquire $L --wait 1s 2>&1 || true
        fencepost show $L; fencepost ls $L; fencepost entries $L; fencepost entries $L --json
        fencepost events $L; fencepost watch $L --last 1 --count 1";
    let shown = s.sh(script).ok();
    assert!(
        shown.contains(r"a\u202eb") && shown.contains(r"\u001b[2J\u009b2J"),
        "{shown}"
    );
    assert!(
        !shown.contains(['\x1b', '\u{9b}', '\x7f', '\u{202e}']),
        "{shown:?}"
    );
}

#[test]
fn events_prints_the_history_or_its_end() {
    let s = Stage::new();
    s.job("", "fencepost put k 1").finish().ok();
    let kinds = |flags: &str| {
        let table = s.sh(&format!("fencepost events $L {flags}")).ok();
        table
            .lines()
            .map(|line| words(line)[1])
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(kinds(""), "EVENT acquired written released");
    assert_eq!(kinds("--last 1"), "EVENT released");
}

#[test]
fn watch_prints_each_event_once_and_rides_out_an_outage() {
    let (s, proxy) = Stage::proxied();
    let grant = s.rival();
    let after = s.info()["cursor"].as_str().unwrap().to_owned();
    proxy.rule(Rule::new("drop_answer").skip(1).times(2));
    let flags = "--count 2 --retry-for 0 --json";
    let watch = s.start(&format!(
        "exec fencepost watch --prefix $L --after '{after}' {flags}"
    ));
    eventually("the watch has begun", || proxy.log().len() >= 2);
    shared()
        .post("/v1/write", with(&grant, json!({"set": {"k": 1}})))
        .ok();
    watch.await_stdout("written");
    shared().post("/v1/release", grant).ok();
    let shown = watch.finish().ok();
    let kind = |line| serde_json::from_str::<Value>(line).unwrap()["type"].clone();
    assert_eq!(
        shown.lines().map(kind).collect::<Vec<_>>(),
        ["written", "released"]
    );
}

#[test]
fn get_follows_a_value_through_an_outage_and_a_delete() {
    let (s, proxy) = Stage::proxied();
    let grant = s.rival();
    let write = |change| shared().post("/v1/write", with(&grant, change)).ok();
    write(json!({"seq": 1, "set": {"k": "first"}}));
    proxy.rule(Rule::new("drop_request").path("/v1/events").times(3));
    let follow = s.start("exec fencepost get $L k --follow --count 2 --retry-for 0");
    follow.await_stdout("first");
    write(json!({"seq": 2, "delete": ["k"]}));
    follow.await_stderr("has no key");
    write(json!({"seq": 3, "set": {"k": [2]}}));
    assert_eq!(follow.finish().ok(), "first\n[2]\n");
}
