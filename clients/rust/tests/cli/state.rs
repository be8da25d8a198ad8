//! `history`, the options of `entries`, and `erase`.

use fencepost_support::{column, json, workerd::shared};

use crate::stage::Stage;

#[test]
fn a_bad_value_is_found_in_the_history_and_rolled_back() {
    let s = Stage::new();
    let job = r#"fencepost put k '{"n": 1.0}'; fencepost put k bad --keep 5
        fencepost history k --back 1 | fencepost put --as-json k - --keep 5
        fencepost get k"#;
    assert_eq!(s.job("", job).finish().ok(), "{\"n\": 1.0}\n");
    let versions = s.sh("fencepost history $L k --json").json();
    assert_eq!(column(&versions, "value")[1], "bad");

    s.job("", "fencepost put --delete k --keep 2").finish().ok();
    let table = s.sh("fencepost history $L k").ok();
    let numbers = Vec::from_iter(table.lines().filter_map(|line| line.split(' ').next()));
    assert_eq!(numbers, ["BACK", "1", "2"]);
    assert!(table.ends_with("\"bad\"\n"), "{table}");
    s.sh("fencepost history $L k --back 0")
        .says("no value number 0");
    s.sh("fencepost history $L other").says("has no key");
}

#[test]
fn entries_go_backwards_and_give_sizes() {
    let s = Stage::new();
    s.job("", "fencepost put a 1 b é").finish().ok();
    let list = |flags| s.sh(&format!("fencepost entries $L --json {flags}")).json();
    assert_eq!(column(&list("--reverse"), "key"), ["b", "a"]);
    assert_eq!(column(&list("--reverse --sizes"), "size"), [4, 1]);
}

#[test]
fn erase_needs_a_prefix_and_a_yes_and_takes_every_step() {
    let s = Stage::new();
    let name = s.sh("printf %s $L").ok();
    let [wide, held] = ["wide", "held"].map(|it| shared().hold(&format!("{name}/{it}"), "a"));
    for start in (0..2500).step_by(500) {
        let keys = (start..start + 500).map(|key| (key.to_string(), json!(1)));
        shared().set(&wide, keys.collect()).ok();
    }
    shared().release(&wide).ok();
    shared().set(&held, json!({"k": 1})).ok();
    s.sh("fencepost erase $L/").exits(2);
    s.sh("fencepost erase \"$UNSET\" --yes").exits(2);
    let young = s
        .sh("fencepost erase $L/ --older-than 1h --yes --json")
        .json();
    assert_eq!(young, json!({"changed": 0, "kept": 2, "more": false}));
    let said = s.sh("fencepost erase $L/ --yes").ok();
    assert_eq!(
        said,
        "Names erased: 1. Kept as tasks, in use or too recent: 1.\n"
    );
    assert_eq!(shared().state(&wide), json!({}));
}

/// Numbers that neither a `u64` nor an `f64` holds, and a string that a `String` does not.
pub const UNUSUAL: &str =
    r#"{"n":[123456789012345678901234567890,0.12345678901234567890123,1.10],"s":"\ud800"}"#;

#[test]
fn a_value_a_payload_a_result_and_a_meta_come_out_as_they_went_in() {
    let s = Stage::new();
    s.write("value", UNUSUAL);
    s.write(
        "task.jsonl",
        &format!(r#"{{"id": "t", "payload": {UNUSUAL}}}"#),
    );
    let set_up = r#"fencepost acquire $L --ttl 1h --meta "$(cat value)" --export > grant; . ./grant
        fencepost put k - < value
        fencepost tasks add $L-q/ --file task.jsonl; fencepost work $L-q/ --capture -- cat"#;
    s.sh(set_up).ok();
    for (command, times) in [
        ("get $L k", 1),
        ("get $L k --json", 1),
        ("entries $L --json", 1),
        ("history $L k --json", 1),
        ("show $L", 1),
        ("ls $L --json", 1),
        ("holders $L --json", 1),
        ("acquire $L --wait 0 --json 2>&1 || [ $? = 75 ]", 1),
        ("tasks wait $L-q/ t", 1),
        ("tasks show $L-q/ t", 2),
        ("tasks ls $L-q/ --json", 1),
        ("tasks results $L-q/", 1),
        (
            "batch <<END\n[{\"op\": \"state\", \"lease\": \"$L\", \"key\": \"k\"}]\nEND",
            1,
        ),
    ] {
        let shown = s.sh(&format!("fencepost {command}")).ok();
        assert_eq!(shown.matches(UNUSUAL).count(), times, "{command}: {shown}");
    }
}
