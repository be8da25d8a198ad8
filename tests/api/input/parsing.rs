//! Damaged requests are the caller's fault, and odd spellings of good ones are understood.

use fencepost_support::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::properties::{check, post};
use super::strategies::{json_text, name, request};

fn assert_answered_or_refused_with_a_reason(reply: &Answer) {
    if reply.status != 200 {
        assert!([400, 403, 409].contains(&reply.status), "{}", reply.text);
        let problem = &reply.json;
        assert!(
            problem["code"].is_string()
                && problem["detail"]
                    .as_str()
                    .is_some_and(|detail| !detail.is_empty())
        );
    }
}

/// One of the request's fields, and the request without it.
fn take_field(body: &str, which: Index) -> (String, Value) {
    let mut rest: Value = serde_json::from_str(body).unwrap();
    let fields = rest.as_object_mut().unwrap();
    let name = fields
        .keys()
        .nth(which.index(fields.len()))
        .unwrap()
        .clone();
    fields.remove(&name);
    (name, rest)
}

fn with_field(name: &str, json: &str, object: &str) -> String {
    format!("{{{}: {json}, {}", json!(name), &object[1..])
}

#[test]
fn damaged_bytes_are_never_the_services_fault() {
    let byte = prop_oneof![any::<u8>(), select(&b"\"\\{}[],:-.0eu/ \0"[..])];
    check(
        (
            request(),
            vec((any::<Index>(), 0..3_usize, vec(byte, 0..3)), 1..4),
        ),
        |((path, body), edits)| {
            let mut bytes = body.into_bytes();
            for (at, removed, inserted) in edits {
                let at = at.index(bytes.len());
                bytes.splice(at..(at + removed).min(bytes.len()), inserted);
            }
            assert_answered_or_refused_with_a_reason(&post(path, bytes));
        },
    );
}

#[test]
fn any_json_in_any_field_is_never_the_services_fault() {
    check(
        (request(), any::<Index>(), json_text()),
        |((path, body), which, json)| {
            let (name, rest) = take_field(&body, which);
            assert_answered_or_refused_with_a_reason(&post(
                path,
                with_field(&name, &json, &rest.to_string()),
            ));
        },
    );
}

#[test]
fn a_request_cut_short_is_refused() {
    check((request(), any::<Index>()), |((path, body), end)| {
        post(path, &body[..end.index(body.len())]).refused(400, "invalid_request");
    });
}

#[test]
fn an_unknown_field_is_refused_by_name() {
    check(
        (request(), name(), json_text()),
        |((path, body), name, json)| {
            assert_eq!(
                post(path, with_field(&name, &json, &body)).refused(400, "invalid_request")["field"],
                name
            );
        },
    );
}

#[test]
fn a_repeated_field_is_refused_by_name() {
    check(
        (request(), any::<Index>(), json_text()),
        |((path, body), which, json)| {
            let (name, _) = take_field(&body, which);
            assert_eq!(
                post(path, with_field(&name, &json, &body)).refused(400, "invalid_request")["field"],
                name
            );
        },
    );
}

#[test]
fn a_whole_number_means_the_same_in_every_spelling_and_encoding() {
    let spelling = select(&["N", "\"N\"", "N.0", "N.000", "Ne0", "N00E-2"][..]);
    check(
        (1000..=604_800_000_u64, spelling, 0..4),
        |(ttl_ms, spelling, encoding)| {
            let number = spelling.replace('N', &ttl_ms.to_string());
            let body = format!(
                "{{\r\n\"lease\": \"{}\", \"holder\": \"é😀\",\r\n\"ttl_ms\": {number}}}\r\n",
                unique("numbers")
            );
            let marked = format!("\u{feff}{body}");
            let bytes = match encoding {
                0 => body.into_bytes(),
                1 => marked.into_bytes(),
                2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            };
            let grant = post("/v1/acquire", bytes).ok();
            assert_eq!(
                (&grant["ttl_ms"], &grant["holder"]),
                (&json!(ttl_ms), &json!("é😀"))
            );
        },
    );
}

#[test]
fn a_control_character_anywhere_in_a_name_is_refused() {
    check(
        (r"\PC{0,5}\p{Cc}\PC{0,5}", select(&["lease", "holder"][..])),
        |(name, field)| {
            let mut request = json!({"lease": "a", "holder": "a"});
            request[field] = json!(name);
            let problem = post("/v1/acquire", request.to_string()).refused(400, "invalid_request");
            assert_eq!(problem["field"], field);
            assert!(
                problem["detail"]
                    .as_str()
                    .unwrap()
                    .contains("control character"),
                "{problem}"
            );
        },
    );
}

#[test]
fn nesting_is_refused_exactly_past_128_levels() {
    // Brackets and quotes inside strings are not nesting.
    let level = select(&[("[", "]"), ("{\"[\\\"{\":", "}"), ("[\"]\\\\\",", "]")][..]);
    check(vec(level, 124..132), |levels| {
        let meta = levels.iter().fold("0".to_owned(), |inner, (open, close)| {
            format!("{open}{inner}{close}")
        });
        let request = json!({"lease": unique("nesting"), "holder": "a"}).to_string();
        let reply = post("/v1/acquire", with_field("meta", &meta, &request));
        assert_eq!(
            reply.status,
            if levels.len() < 128 { 200 } else { 400 },
            "{}",
            reply.text
        );
    });
}
