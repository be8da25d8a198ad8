//! `POST /v1/keys`: nothing wider or longer-lived than the key that asks.

use fencepost_support::*;

fn request(role: &str, prefixes: &[&str], ttl_ms: Option<u64>) -> Value {
    json!({"name": unique("agent"), "role": role, "prefixes": prefixes, "ttl_ms": ttl_ms})
}

#[test]
fn the_name_of_a_key_is_the_principal_of_its_grants_and_events() {
    let lease = unique("lease");
    let key = shared().mint("write", &[&lease]);
    let grant = shared().with_key(text(&key["key"])).hold(&lease, "a");
    shared().revoke(&grant);
    assert_eq!(grant["principal"], key["name"]);
    assert_eq!(shared().read_lease(&lease)["principal"], key["name"]);
    let principals = column(&shared().history(("lease", &lease)).into(), "principal");
    assert_eq!(principals, [text(&key["name"]), "root"]);
}

#[test]
fn a_name_in_use_is_refused_until_its_key_is_deleted() {
    let wanted = request("read", &["x/"], None);
    let first = shared().post("/v1/keys", &wanted).ok();
    shared()
        .post("/v1/keys", &wanted)
        .refused(409, "name_taken");
    shared()
        .delete(&format!("/v1/keys/{}", text(&first["id"])))
        .ok();
    shared().post("/v1/keys", &wanted).ok();
    shared()
        .with_key(text(&first["key"]))
        .get("/v1/whoami", &[])
        .refused(401, "unauthorized");
}

#[test]
fn of_simultaneous_requests_for_one_name_one_gets_a_key() {
    let wanted = request("read", &["x/"], None);
    let statuses = at_once(10, |_| shared().post("/v1/keys", &wanted).status);
    assert_eq!(
        statuses.iter().filter(|status| **status == 200).count(),
        1,
        "{statuses:?}"
    );
}

#[test]
fn no_key_can_be_called_root_and_root_cannot_be_deleted() {
    let wanted = with(&request("admin", &[""], None), json!({"name": "root"}));
    shared().post("/v1/keys", wanted).refused(409, "name_taken");
    shared().delete("/v1/keys/root").refused(404, "not_found");
    assert_has(
        &shared().get("/v1/whoami", &[]).ok(),
        json!({"name": "root", "root": true}),
    );
}

#[test]
fn a_key_mints_nothing_wider_than_itself() {
    let admin = shared().scoped("admin", &["team/a/", "team/b/"]);
    for wider in [&[""][..], &["team/"], &["team/a"], &["team/a/", "team/c/"]] {
        admin
            .post("/v1/keys", request("read", wider, None))
            .refused(403, "forbidden");
    }
    admin
        .post("/v1/keys", request("admin", &["team/a/", "team/b/x"], None))
        .ok();
}

#[test]
fn a_key_mints_nothing_that_outlives_it() {
    let parent = shared()
        .post("/v1/keys", request("admin", &["x/"], Some(LONG_MS)))
        .ok();
    let admin = shared().with_key(text(&parent["key"]));
    let child = |ttl_ms| admin.post("/v1/keys", request("read", &["x/"], ttl_ms));
    let refusal = child(Some(LONG_MS + 1)).refused(403, "forbidden");
    assert_eq!(refusal["field"], "ttl_ms");
    assert!(number(&child(Some(LONG_MS / 2)).ok()["expires_at"]) < number(&parent["expires_at"]));
    assert_has(
        &child(None).ok(),
        json!({"expires_at": parent["expires_at"], "created_by": parent["name"]}),
    );
}

#[test]
fn an_expired_key_is_refused_and_frees_its_name() {
    let wanted = request("write", &["x/"], Some(1000));
    let agent = shared().with_key(text(&shared().post("/v1/keys", &wanted).ok()["key"]));
    eventually("the key expires", || {
        agent.get("/v1/whoami", &[]).status == 401
    });
    agent.try_hold("x/late", "a").refused(401, "unauthorized");
    shared().post("/v1/keys", &wanted).ok();
}

#[test]
fn deleting_a_key_leaves_its_grants_and_the_keys_it_minted() {
    let dir = directory();
    let parent = shared().mint("admin", &[&dir]);
    let admin = shared().with_key(text(&parent["key"]));
    let (grant, child) = (admin.hold(&dir, "a"), admin.scoped("read", &[&dir]));
    shared()
        .delete(&format!("/v1/keys/{}", text(&parent["id"])))
        .ok();
    child.check(&grant).ok();
}

#[test]
fn a_bad_request_names_its_field() {
    let (sixteen, long) = (names(16), "x".repeat(512));
    let seventeen = [&sixteen[..], &["more".to_owned()]].concat();
    let over_2_kib: Vec<_> = (0..5).map(|i| format!("{i}{}", &long[1..])).collect();
    for (field, value) in [
        ("role", json!("owner")),
        ("prefixes", json!([])),
        ("prefixes", json!(seventeen)),
        ("prefixes", json!(over_2_kib)),
        ("prefixes", Value::Null),
        ("ttl_ms", json!(999)),
        ("name", json!("")),
    ] {
        let bad = with(&request("read", &["x/"], None), json!({field: value}));
        let refusal = shared()
            .post("/v1/keys", bad)
            .refused(400, "invalid_request");
        assert!(text(&refusal["field"]).starts_with(field), "{refusal}");
    }
}

#[test]
fn the_largest_key_allowed_works() {
    let prefixes: Vec<_> = (0..16)
        .map(|i| format!("{i:02}{}", "\"".repeat(126)))
        .collect();
    let agent = shared().scoped(
        "write",
        &prefixes.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    agent.hold(&prefixes[15], "a");
}

#[test]
fn the_list_of_keys_comes_in_pages_and_shows_no_key() {
    let dir = directory();
    let admin = shared().scoped("admin", &[&dir]);
    let keys = [(); 2].map(|()| admin.mint("read", &[&dir]));
    let first = admin.get("/v1/keys", &[("limit", "2")]).ok();
    let last = admin
        .get(
            "/v1/keys",
            &[("limit", "2"), ("after", text(&first["next"]))],
        )
        .ok();
    assert_eq!(
        (items(&first["keys"]).len(), items(&last["keys"]).len()),
        (2, 1)
    );
    assert_eq!(last["next"], Value::Null);
    let shown = format!("{first}{last}");
    assert!(
        keys.iter()
            .all(|key| shown.contains(text(&key["id"])) && !shown.contains(text(&key["key"])))
    );
}
