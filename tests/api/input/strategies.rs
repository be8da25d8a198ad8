//! Generators of JSON *text*, since a parsed value has lost the spellings that must survive.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Any JSON value, with numbers past any machine type, needless escapes, lone surrogates, repeated
/// keys and white space.
pub fn json_text() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        "null|true|false",
        r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,25})?([eE][+-]?[0-9]{1,4})?",
        json_string(),
    ];
    scalar.prop_recursive(5, 32, 4, |value| {
        let padded = |text: BoxedStrategy<String>| {
            ("[ \t\r\n]{0,2}", text, "[ \t\r\n]{0,2}").prop_map(|(a, b, c)| a + &b + &c)
        };
        let key = prop_oneof![json_string(), "\"[ab]\""].boxed();
        let member =
            (padded(key), padded(value.clone())).prop_map(|(key, value)| format!("{key}:{value}"));
        prop_oneof![
            vec(padded(value), 0..4).prop_map(|items| format!("[{}]", items.join(","))),
            vec(member, 0..4).prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

fn json_string() -> impl Strategy<Value = String> {
    r#""([^"\\\x00-\x1f]|[a-z'%;\[\]{}\x7f\u{2028}\u{feff}]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}|\\ud800|\\u0000){0,10}""#
}

/// A valid name or key, rich in what SQL, JSON paths, URLs and normalization treat specially.
pub fn name() -> impl Strategy<Value = String> {
    let character = r#"(\P{Cc}|[ea/%_'"\\$.\[*+&=#? ]|[\u{301}\u{323}\u{212b}\u{1100}\u{1161}\u{fffd}\u{10ffff}])"#;
    let text = proptest::string::string_regex(&format!("{character}{{1,12}}")).unwrap();
    text.prop_filter("no white space at either end", |text| text.trim() == text)
}

/// `text` as a JSON string in which every character is a `\u` escape.
pub fn escaped(text: &str) -> String {
    let units: Vec<String> = text
        .encode_utf16()
        .map(|unit| format!("\\u{unit:04x}"))
        .collect();
    format!("\"{}\"", units.concat())
}

/// A valid request, with its path.
pub fn request() -> impl Strategy<Value = (&'static str, String)> {
    let grant = r#""lease":"input","token":7,"secret":"0123456789abcdef""#;
    let tasks = r#""queue":"inputs/","tasks":[{"id":1,"payload":[1],"priority":-1,"delay_ms":1,"max_attempts":2,"retry_ms":1},{"id":"b","after":[1],"with":["input"]}]"#;
    select(vec![
        ("/v1/tasks", format!("{{{tasks}}}")),
        (
            "/v1/write",
            format!(r#"{{{grant},"set":{{"k":1}},"enqueue":{{{tasks}}}}}"#),
        ),
        (
            "/v1/claim",
            r#"{"queue":"inputs/","holder":"a","limit":2,"until_drained":true}"#.to_owned(),
        ),
        (
            "/v1/fail",
            format!(r#"{{{grant},"error":"no","retry_ms":1,"final":true}}"#),
        ),
        (
            "/v1/tasks/retry",
            r#"{"queue":"inputs/","status":"failed"}"#.to_owned(),
        ),
        (
            "/v1/tasks/cancel",
            r#"{"queue":"inputs/","ids":[1,"b"]}"#.to_owned(),
        ),
        (
            "/v1/erase",
            r#"{"prefix":"erasing/","older_than_ms":1}"#.to_owned(),
        ),
        ("/v1/tasks/purge", r#"{"queue":"inputs/"}"#.to_owned()),
        (
            "/v1/commit",
            format!(r#"{{"writes":[{{{grant},"set":{{"k":1}}}}],"holds":[{{{grant}}}]}}"#),
        ),
        ("/v1/check", format!(r#"{{{grant},"covering":true}}"#)),
        (
            "/v1/acquire",
            r#"{"lease":"input","holder":"a","mode":"shared"}"#.to_owned(),
        ),
        (
            "/v1/acquire",
            r#"{"lease":"input/","holder":"a","ttl_ms":1000,"meta":{"n":1},"takeover":true}"#
                .to_owned(),
        ),
        (
            "/v1/claim",
            r#"{"leases":["input","other"],"holder":"a","secret":"0123456789abcdef"}"#.to_owned(),
        ),
        ("/v1/renew", format!(r#"{{{grant},"ttl_ms":1000}}"#)),
        (
            "/v1/release",
            format!(r#"{{{grant},"reserve_for":"b","reserve_ms":1000}}"#),
        ),
        (
            "/v1/write",
            format!(r#"{{{grant},"seq":2,"set":{{"k":[1]}},"delete":["l"],"then":"renew"}}"#),
        ),
        (
            "/v1/revoke",
            r#"{"lease":"input","token":7,"reason":"stuck"}"#.to_owned(),
        ),
        (
            "/v1/keys",
            r#"{"name":"input","role":"read","prefixes":["a/"],"ttl_ms":1000}"#.to_owned(),
        ),
    ])
}
