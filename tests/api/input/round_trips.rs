//! Round trips through the parser, the SQL and the database.

use std::collections::HashMap;

use fencepost_support::*;
use proptest::collection::{btree_map, vec};
use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use super::doors::{Door, through_both_doors};
use super::strategies::{escaped, json_text, name};

through_both_doors!(
    any_value_reads_back_byte_for_byte,
    any_meta_reads_back_byte_for_byte,
    any_name_is_found_under_every_spelling_of_it,
    a_prefix_lists_exactly_the_keys_that_start_with_it,
);

fn acquire(door: &Door) -> Value {
    let request = json!({"lease": unique("values"), "holder": "a", "ttl_ms": 3_600_000});
    door.post("/v1/acquire", request.to_string()).expect(200)
}

/// Sets keys to values that are given as JSON text.
fn write<'a>(door: &Door, grant: &Value, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let members: Vec<_> = entries
        .into_iter()
        .map(|(key, value)| format!("{}: {value}", json!(key)))
        .collect();
    let body = format!(
        r#"{{"set": {{{}}}, {}"#,
        members.join(","),
        &grant.to_string()[1..]
    );
    door.post("/v1/write", body).expect(200);
}

/// The text of one field of a JSON object.
fn field<'a>(object: &'a str, name: &str) -> &'a str {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(object).unwrap();
    fields
        .get(name)
        .unwrap_or_else(|| panic!("no {name} in {object}"))
        .get()
}

fn items(array: &str) -> Vec<&str> {
    serde_json::from_str::<Vec<&RawValue>>(array)
        .unwrap()
        .into_iter()
        .map(RawValue::get)
        .collect()
}

fn any_value_reads_back_byte_for_byte(door: &Door) {
    door.check(vec(json_text(), 1..4), |values| {
        let grant = acquire(door);
        let lease = ("lease", grant["lease"].as_str().unwrap());
        write(
            door,
            &grant,
            ["a", "b", "c"]
                .into_iter()
                .zip(values.iter().map(String::as_str)),
        );

        assert_eq!(
            field(&door.get("/v1/state", &[lease, ("key", "a")]).text, "value"),
            values[0]
        );
        let list = door.get("/v1/state", &[lease]).text;
        let listed: Vec<_> = items(field(&list, "entries"))
            .into_iter()
            .map(|entry| field(entry, "value"))
            .collect();
        assert_eq!(listed, values);
    });
}

fn any_meta_reads_back_byte_for_byte(door: &Door) {
    door.check(json_text(), |meta| {
        let lease = unique("meta");
        let request =
            format!(r#"{{"lease": "{lease}", "holder": "a", "ttl_ms": 3600000, "meta": {meta}}}"#);
        door.post("/v1/acquire", &request).expect(200);

        assert_eq!(
            field(&door.get("/v1/lease", &[("lease", &lease)]).text, "meta"),
            meta
        );
        let held = door.post("/v1/acquire", &request).text;
        assert_eq!(field(items(field(&held, "conflicts"))[0], "meta"), meta);
    });
}

fn any_name_is_found_under_every_spelling_of_it(door: &Door) {
    door.check(name(), |name| {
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
        let grant = door.post("/v1/acquire", request).expect(200);
        assert_eq!(
            (&grant["lease"], &grant["holder"]),
            (&json!(composed(&lease)), &json!(composed(&name)))
        );

        write(door, &grant, [(name.as_str(), "1")]);
        let entry = door
            .get(
                "/v1/state",
                &[("lease", &decomposed(&lease)), ("key", &decomposed(&name))],
            )
            .expect(200);
        assert_eq!(entry["key"], composed(&name));
    });
}

fn a_prefix_lists_exactly_the_keys_that_start_with_it(door: &Door) {
    let key = "[a%_\\\\'é\u{fffd}\u{10ffff}]{1,3}";
    door.check(
        (btree_map(key, "[0-9]", 1..20), key),
        |(entries, prefix)| {
            let grant = acquire(door);
            write(
                door,
                &grant,
                entries
                    .iter()
                    .map(|(key, value)| (key.as_str(), value.as_str())),
            );

            let page = door
                .get(
                    "/v1/state",
                    &[
                        ("lease", grant["lease"].as_str().unwrap()),
                        ("prefix", &prefix),
                    ],
                )
                .expect(200);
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
