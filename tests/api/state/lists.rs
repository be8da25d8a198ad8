//! Lists of state that go backwards, or leave out the values.

use fencepost_support::*;

fn list(grant: &Value, more: &[(&str, &str)]) -> Answer {
    shared().get("/v1/state", &[&[("lease", lease_of(grant))], more].concat())
}

#[test]
fn a_reversed_list_has_the_same_keys_from_the_last() {
    let grant = shared().grant();
    let set =
        json!({"a": 1, "s/": 1, "s/1": 1, "s/10": 1, "s/2": 1, "s/gone": 1, "s/😀": 1, "t": 1});
    shared().set(&grant, set).ok();
    shared()
        .write(&grant, json!({"seq": 2, "delete": ["s/gone"], "keep": 1}))
        .ok();
    for prefix in ["", "s/"] {
        let mut expected = column(&list(&grant, &[("prefix", prefix)]).ok()["entries"], "key");
        assert_eq!(expected.len(), if prefix.is_empty() { 7 } else { 5 });
        expected.reverse();
        let (mut keys, mut after) = (Vec::new(), json!(""));
        while let Some(cursor) = after.as_str() {
            let query = [
                ("prefix", prefix),
                ("reverse", "true"),
                ("limit", "2"),
                ("after", cursor),
            ];
            let page = list(&grant, &query).ok();
            keys.extend(column(&page["entries"], "key"));
            after = page["next"].clone();
        }
        assert_eq!(keys, expected);
    }
}

#[test]
fn sizes_take_the_place_of_values_and_of_their_room_in_a_page() {
    let grant = shared().grant();
    for key in 1..=6 {
        shared()
            .set(&grant, json!({key.to_string(): "é".repeat(400_000 + key)}))
            .ok();
    }
    let page = list(&grant, &[("values", "false"), ("reverse", "true")]).ok();
    assert_eq!(
        column(&page["entries"], "key"),
        ["6", "5", "4", "3", "2", "1"]
    );
    assert_has(
        &page["entries"][0],
        json!({"size": 800_014, "holder": "A", "token": grant["token"]}),
    );
    assert_eq!(page["entries"][0].get("value"), None);
    let whole = list(&grant, &[("reverse", "true")]).ok();
    assert_eq!(column(&whole["entries"], "key"), ["6", "5", "4", "3", "2"]);
}

#[test]
fn options_that_do_not_go_together_are_named() {
    let (grant, key) = (shared().grant(), ("key", "k"));
    for (query, field) in [
        (vec![("versions", "true")], "versions"),
        (vec![("reverse", "yes")], "reverse"),
        (vec![key, ("values", "false")], "values"),
        (
            vec![key, ("versions", "true"), ("reverse", "true")],
            "reverse",
        ),
    ] {
        assert_eq!(
            list(&grant, &query).refused(400, "invalid_request")["field"],
            field
        );
    }
}
