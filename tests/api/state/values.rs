//! A stored value reads back byte for byte.

use fencepost_support::*;

const VALUES: &[&str] = &[
    "123456789012345678901234567890",
    "9007199254740993",
    "1.0",
    "-0",
    "1E+400",
    "0.10000000000000000000001",
    "null",
    "true",
    r#""""#,
    r#""null""#,
    r#""{\"a\": 1}""#,
    r#""\u0000 \u00e9 \/ \ud83d\ude00 \\u0041""#,
    r#""\ud800""#,
    "\"cafe\u{301} 😀 \u{2028} \u{feff}\"",
    r#"{"z":1,"a":2,"10":3,"2":4}"#,
    r#"{"a":1,"a":2}"#,
    "{ \"spaced\" :\r\n\t[ 1 , 2 ] }",
    "[]",
    "{}",
];

#[track_caller]
fn assert_holds(answer: Answer, field: &str, value: &str) {
    let member = |end| format!("\"{field}\":{value}{end}");
    let found = answer.text.contains(&member(',')) || answer.text.contains(&member('}'));
    assert!(found, "{value:.200} is not in {:.400}", answer.text);
}

fn round_trip(value: &str) {
    let api = shared();
    let grant = api.grant();
    api.write_text(&grant, &format!(r#""set": {{"k": {value} }}"#))
        .ok();
    assert_holds(api.entry(&grant, "k"), "value", value);
    assert_holds(
        api.get("/v1/state", &[("lease", lease_of(&grant))]),
        "value",
        value,
    );
}

#[test]
fn every_kind_of_value_reads_back_byte_for_byte() {
    VALUES.iter().copied().for_each(round_trip);
}

#[test]
fn values_written_together_read_back_byte_for_byte() {
    let api = shared();
    let grant = api.grant();
    let members = VALUES
        .iter()
        .enumerate()
        .map(|(key, value)| format!(r#""{key}":{value}"#));
    let members = members.collect::<Vec<_>>().join(",");
    api.write_text(&grant, &format!(r#""set": {{{members}}}"#))
        .ok();
    for (key, value) in VALUES.iter().enumerate() {
        assert_holds(api.entry(&grant, &key.to_string()), "value", value);
    }
}

#[test]
fn a_large_value_that_doubles_when_escaped_reads_back() {
    round_trip(&format!("\"{}\"", r#"\"\\"#.repeat(229_000)));
}

#[test]
fn meta_reads_back_byte_for_byte() {
    let api = shared();
    for meta in VALUES {
        let request = new_request();
        let answer =
            api.call_with_bytes("acquire", body_with(&request, &format!(r#""meta":{meta}"#)));
        assert_eq!(answer.status, 200, "{}", answer.text);
        assert_holds(
            api.get("/v1/lease", &[("lease", lease_of(&request))]),
            "meta",
            meta,
        );
    }
}
