//! Round trips through the parser, the SQL and the database.

use std::collections::HashMap;

use fencepost_support::*;
use proptest::collection::{btree_map, vec};
use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use super::properties::{check, post};
use super::strategies::{escaped, json_text, name};

fn acquire() -> Value {
    let request = json!({"lease": unique("values"), "holder": "a", "ttl_ms": 3_600_000});
    post("/v1/acquire", request.to_string()).ok()
}

/// Sets keys to values that are given as JSON text.
fn write<'a>(grant: &Value, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let members: Vec<_> = entries
        .into_iter()
        .map(|(key, value)| format!("{}: {value}", json!(key)))
        .collect();
    let body = format!(
        r#"{{"set": {{{}}}, {}"#,
        members.join(","),
        &grant.to_string()[1..]
    );
    post("/v1/write", body).ok();
}

/// The text of one field of a JSON object.
fn field<'a>(object: &'a str, name: &str) -> &'a str {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(object).unwrap();
    fields
        .get(name)
        .unwrap_or_else(|| panic!("no {name} in {object}"))
        .get()
}

fn raw_items(array: &str) -> Vec<&str> {
    serde_json::from_str::<Vec<&RawValue>>(array)
        .unwrap()
        .into_iter()
        .map(RawValue::get)
        .collect()
}

#[test]
fn any_value_reads_back_byte_for_byte() {
    check(vec(json_text(), 1..4), |values| {
        let grant = acquire();
        let lease = ("lease", grant["lease"].as_str().unwrap());
        write(
            &grant,
            ["a", "b", "c"]
                .into_iter()
                .zip(values.iter().map(String::as_str)),
        );

        assert_eq!(
            field(
                &shared().get("/v1/state", &[lease, ("key", "a")]).text,
                "value"
            ),
            values[0]
        );
        let list = shared().get("/v1/state", &[lease]).text;
        let listed: Vec<_> = raw_items(field(&list, "entries"))
            .into_iter()
            .map(|entry| field(entry, "value"))
            .collect();
        assert_eq!(listed, values);
    });
}

#[test]
fn any_meta_reads_back_byte_for_byte() {
    check(json_text(), |meta| {
        let lease = unique("meta");
        let request =
            format!(r#"{{"lease": "{lease}", "holder": "a", "ttl_ms": 3600000, "meta": {meta}}}"#);
        post("/v1/acquire", &request).ok();

        assert_eq!(
            field(
                &shared().get("/v1/lease", &[("lease", &lease)]).text,
                "meta"
            ),
            meta
        );
        let held = post("/v1/acquire", &request).text;
        assert_eq!(field(raw_items(field(&held, "conflicts"))[0], "meta"), meta);
    });
}

#[test]
fn any_payload_reads_back_byte_for_byte_under_any_id() {
    check((json_text(), name()), |(payload, id)| {
        let (queue, id) = (directory(), id.replace('/', "-"));
        let task = body_with(&json!({"id": id}), &format!("\"payload\": {payload}"));
        let request = body_with(&json!({"queue": queue}), &format!("\"tasks\": [{task}]"));
        post("/v1/tasks", request).ok();

        let query = [("queue", &*queue), ("id", &id)];
        let page = shared().get("/v1/tasks", &query).text;
        assert_eq!(
            field(raw_items(field(&page, "tasks"))[0], "payload"),
            payload
        );
    });
}

#[test]
fn any_name_is_found_under_every_spelling_of_it() {
    check(name(), |name| {
        let lease = format!("{}-{name}", unique("names"));
        let (composed, decomposed) = (
            |text: &str| text.nfc().collect::<String>(),
            |text: &str| text.nfd().collect::<String>(),
        );
        let request = format!(
            r#"{{"lease": {}, "holder": {}, "ttl_ms": 3600000}}"#,
            escaped(&lease),
            escaped(&name)
        );
        let grant = post("/v1/acquire", request).ok();
        assert_eq!(
            (&grant["lease"], &grant["holder"]),
            (&json!(composed(&lease)), &json!(composed(&name)))
        );

        write(&grant, [(name.as_str(), "1")]);
        let entry = shared()
            .get(
                "/v1/state",
                &[("lease", &decomposed(&lease)), ("key", &decomposed(&name))],
            )
            .ok();
        assert_eq!(entry["key"], composed(&name));
    });
}

#[test]
fn a_prefix_lists_exactly_the_keys_that_start_with_it() {
    let key = "[a%_\\\\'é\u{fffd}\u{10ffff}]{1,3}";
    check(
        (btree_map(key, "[0-9]", 1..20), key),
        |(entries, prefix)| {
            let grant = acquire();
            write(
                &grant,
                entries
                    .iter()
                    .map(|(key, value)| (key.as_str(), value.as_str())),
            );

            let page = shared()
                .get(
                    "/v1/state",
                    &[
                        ("lease", grant["lease"].as_str().unwrap()),
                        ("prefix", &prefix),
                    ],
                )
                .ok();
            let listed: Vec<_> = page["entries"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| entry["key"].as_str().unwrap())
                .collect();
            assert_eq!(
                listed,
                entries
                    .keys()
                    .filter(|key| key.starts_with(&prefix))
                    .collect::<Vec<_>>()
            );
        },
    );
}
