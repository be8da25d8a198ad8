//! Lease names, keys and holders.

use fencepost_support::*;

const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";

#[test]
fn any_text_serves_as_a_lease_a_holder_and_a_key() {
    let api = shared();
    for text in [
        "a/b//../c.rs",
        "two words + more",
        "計画 خطة 👩‍👩‍👧",
        "'); DROP TABLE leases; --",
        r#"say "hi" \ \u0041"#,
        "?a=b&c#d%2F",
        "$.a[0]",
        "__proto__",
        "007",
        "null",
    ] {
        let lease = format!("{text}{}", unique(""));
        let grant = api.acquire(&lease, text, LONG_MS);
        api.write(&grant, json!({"set": {text: 1}})).ok();
        assert_eq!(api.lease(&grant)["lease"], lease);
        let entry = api.entry(&grant, text).ok();
        assert_eq!([&entry["key"], &entry["holder"]], [text, text]);
    }
}

#[test]
fn names_are_case_sensitive() {
    let (api, stem) = (shared(), unique("case"));
    let grant = api.acquire(&format!("{stem}a"), "A", LONG_MS);
    api.acquire(&format!("{stem}A"), "B", LONG_MS);
    api.write(&grant, json!({"set": {"k": 1, "K": 2}})).ok();
    assert_eq!(api.state(&grant), json!({"k": 1, "K": 2}));
}

#[test]
fn two_spellings_of_a_lease_are_one_lease() {
    let (api, stem) = (shared(), unique("nfc"));
    let (composed, decomposed) = (format!("{stem}{COMPOSED}"), format!("{stem}{DECOMPOSED}"));
    let grant = api.acquire(&decomposed, "A", LONG_MS);
    assert_eq!(grant["lease"], composed);
    api.call("acquire", json!({"lease": composed, "holder": "B"}))
        .refused(409, "held");
    let respelled = with(&grant, json!({"lease": decomposed}));
    assert_eq!(api.lease(&respelled)["token"], grant["token"]);
    api.release(&respelled).ok();
}

#[test]
fn two_spellings_of_a_key_are_one_key() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {DECOMPOSED: 1}})).ok();
    api.write(&grant, json!({"set": {COMPOSED: 2}}))
        .refused(409, "seq_used");
    assert_eq!(api.entry(&grant, DECOMPOSED).ok()["key"], COMPOSED);
    let page = api
        .get(
            "/v1/state",
            &[("lease", lease_of(&grant)), ("prefix", DECOMPOSED)],
        )
        .ok();
    assert_eq!(column(&page["entries"], "key"), [COMPOSED]);
}

#[test]
fn two_spellings_of_a_key_in_one_write_are_refused() {
    let api = shared();
    let grant = api.grant();
    invalid(
        api.write(&grant, json!({"set": {COMPOSED: 1, DECOMPOSED: 2}})),
        &["caf"],
    );
    invalid(
        api.write(
            &grant,
            json!({"set": {COMPOSED: 1}, "delete": [DECOMPOSED]}),
        ),
        &["caf"],
    );
}

#[test]
fn two_spellings_of_a_holder_are_one_holder() {
    let (api, request) = (shared(), new_request());
    api.call("acquire", with(&request, json!({"holder": COMPOSED})))
        .ok();
    let again = api.call("acquire", with(&request, json!({"holder": DECOMPOSED})));
    assert_eq!(again.ok()["replayed"], true);
}

fn refused_everywhere(text: &str, cause: &str) {
    let api = shared();
    for field in ["lease", "holder"] {
        invalid(
            api.call("acquire", with(&new_request(), json!({field: text}))),
            &[field, cause],
        );
    }
    let grant = api.grant();
    invalid(api.write(&grant, json!({"set": {text: 1}})), &[cause]);
    invalid(api.write(&grant, json!({"delete": [text]})), &[cause]);
    invalid(api.get("/v1/lease", &[("lease", text)]), &["lease", cause]);
}

#[test]
fn a_control_character_is_refused_as_such() {
    for text in [
        "a\0b",
        "a\nb",
        "a\tb",
        "a\u{1b}[2Jb",
        "a\u{7f}b",
        "a\u{85}b",
    ] {
        refused_everywhere(text, "control");
    }
}

#[test]
fn white_space_at_either_end_is_refused_as_such() {
    for text in [" a", "a ", "\u{a0}a", "a\u{3000}"] {
        refused_everywhere(text, "space");
    }
}

#[test]
fn an_empty_name_is_refused_as_such() {
    refused_everywhere("", "empty");
}
