//! Requests as people really send them, and mistakes that are named.

use fencepost_support::*;

#[track_caller]
fn grants_as_asked(send: impl Fn(&Value) -> Answer) {
    let request = with(&new_request(), json!({"holder": "Zoë"}));
    let grant = send(&request).ok();
    assert_eq!(with(&grant, request), grant);
}

fn acquire_bytes(body: impl AsRef<[u8]>) -> Answer {
    shared().call_with_bytes("acquire", body)
}

#[test]
fn any_content_type_or_none_works() {
    grants_as_asked(|request| acquire_bytes(request.to_string()));
    for kind in [
        "application/x-www-form-urlencoded",
        "text/plain; charset=ISO-8859-1",
        "application/json; charset=utf-8",
        "multipart/form-data",
        "nonsense",
    ] {
        let headers = [("content-type", kind)];
        grants_as_asked(|request| {
            shared().send("POST", "/v1/acquire", &headers, request.to_string())
        });
    }
}

#[test]
fn a_byte_order_mark_is_skipped() {
    grants_as_asked(|request| acquire_bytes(format!("\u{feff}{request}")));
}

#[test]
fn utf_16_with_a_byte_order_mark_is_read() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        grants_as_asked(|request| {
            let text = format!("\u{feff}{request}");
            acquire_bytes(text.encode_utf16().flat_map(order).collect::<Vec<_>>())
        });
    }
}

#[test]
fn crlf_and_white_space_around_the_body_work() {
    grants_as_asked(|request| acquire_bytes(format!("\n\t {request:#}\n\n").replace('\n', "\r\n")));
}

#[test]
fn escapes_in_names_and_fields_are_read() {
    grants_as_asked(|request| {
        let text = request.to_string().replace('ë', r"\u00eb");
        acquire_bytes(text.replace("holder", r"\u0068older"))
    });
}

#[test]
fn bearer_works_in_any_case() {
    for scheme in ["bearer", "BEARER", "BeArEr", "Bearer "] {
        let api = shared().with_header("authorization", &format!("{scheme} {}", shared().key()));
        grants_as_asked(|request| api.post("/v1/acquire", request));
    }
}

#[test]
fn null_stands_for_an_absent_optional_field() {
    let api = shared();
    let nulls =
        json!({"ttl_ms": null, "secret": null, "meta": null, "wait_ms": null, "leases": null});
    let grant = api.call("acquire", with(&new_request(), nulls)).ok();
    assert_eq!(grant["ttl_ms"], 60_000);
    api.present("renew", &grant, json!({"ttl_ms": null})).ok();
    let write = json!({"seq": null, "set": {"k": null}, "delete": null, "then": null});
    assert_eq!(api.write(&grant, write).ok()["seq"], 1);
    api.present(
        "release",
        &grant,
        json!({"complete": null, "reserve_for": null}),
    )
    .ok();
}

#[test]
fn a_whole_number_may_be_quoted_or_have_a_fraction_of_zero() {
    let api = shared();
    let spellings: [fn(u64) -> String; 3] = [
        |n| format!("\"{n}\""),
        |n| format!("{n}.0"),
        |n| format!("{:e}", n as f64),
    ];
    for spell in spellings {
        let request = json!({"lease": unique("lease"), "holder": "A"});
        let grant = acquire_bytes(body_with(
            &request,
            &format!(r#""ttl_ms": {}"#, spell(LONG_MS)),
        ))
        .ok();
        assert_eq!(grant["ttl_ms"], LONG_MS);

        let write = json!({"lease": grant["lease"], "secret": grant["secret"], "set": {"k": 1}});
        let numbers = format!(
            r#""token": {}, "seq": {}"#,
            spell(number(&grant["token"])),
            spell(42)
        );
        assert_eq!(
            api.call_with_bytes("write", body_with(&write, &numbers))
                .ok()["seq"],
            42
        );
    }
}

#[test]
fn a_grant_can_be_posted_back_as_it_came() {
    let api = shared();
    let first = api.grant();
    api.release(&first).ok();
    let grant = api.successor(&first);
    let renewed = api.call("renew", grant.clone()).ok();
    api.call("check", grant.clone()).ok();
    api.call("write", with(&grant, json!({"set": {"k": 1}})))
        .ok();
    api.call("release", renewed).ok();
}

#[test]
fn an_unknown_field_is_named_with_its_near_miss() {
    for (field, meant) in [("ttl", "ttl_ms"), ("ttlMs", "ttl_ms"), ("secert", "secret")] {
        let request = json!({"lease": unique("lease"), "holder": "A", field: 5_000});
        let answer = shared().call("acquire", request);
        assert_eq!(answer.json["field"], field);
        invalid(answer, &[field, meant]);
    }
}

#[test]
fn a_misspelt_field_of_a_write_changes_nothing() {
    let api = shared();
    let grant = api.grant();
    invalid(
        api.write(&grant, json!({"set": {"k": 1}, "delet": ["j"]})),
        &["delete"],
    );
    assert_eq!(api.state(&grant), json!({}));
}

#[test]
fn a_repeated_field_or_key_is_named() {
    let api = shared();
    invalid(
        acquire_bytes(body_with(&new_request(), r#""holder": "B""#)),
        &["holder"],
    );
    invalid(
        api.write_text(&api.grant(), r#""set": {"plan": 1, "plan": 2}"#),
        &["plan"],
    );
    invalid(
        api.write(&api.grant(), json!({"delete": ["plan", "plan"]})),
        &["plan"],
    );
}

#[test]
fn a_missing_field_is_named() {
    let api = shared();
    for field in ["lease", "holder"] {
        invalid(
            api.call("acquire", with(&new_request(), json!({field: null}))),
            &[field],
        );
    }
    for field in ["lease", "token", "secret"] {
        let mut body = proof(&api.grant());
        body.as_object_mut().unwrap().remove(field);
        invalid(api.call("release", body), &[field]);
    }
}

#[test]
fn a_field_of_the_wrong_kind_is_named() {
    let api = shared();
    let grant = api.grant();
    for (field, wrong) in [
        ("seq", json!(1.5)),
        ("seq", json!("two")),
        ("seq", json!(true)),
        ("lease", json!(["a"])),
        ("set", json!(["k"])),
        ("delete", json!("k")),
        ("then", json!("relase")),
    ] {
        let write = with(&json!({"set": {"k": 1}}), json!({field: wrong}));
        invalid(api.write(&grant, write), &[field]);
    }
}

#[test]
fn a_body_that_is_not_a_json_object_is_refused_as_such() {
    for body in [
        "",
        "[]",
        "null",
        "lease=a&holder=b",
        "{'lease': 'a'}",
        r#"{"lease": "a", "holder": "b",}"#,
        r#"{"lease": "a", "holder": "b"} {}"#,
        r#"{"lease": "a", "holder": "b"#,
    ] {
        invalid(acquire_bytes(body), &["JSON"]);
    }
}

#[test]
fn a_body_in_another_encoding_is_refused_rather_than_misread() {
    invalid(
        acquire_bytes(b"{\"lease\": \"caf\xe9\", \"holder\": \"A\"}"),
        &["UTF-8"],
    );
}
