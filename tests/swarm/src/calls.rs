//! Requests that do not wait.

use fencepost_harness::{Answer, Client, Value, eventually, json, unique, with};

/// A TTL that no test outlasts.
pub const LONG_MS: u64 = 3_600_000;

/// A request for one lease, with a fresh secret.
pub fn one(lease: &str, holder: &str) -> Value {
    json!({"lease": lease, "holder": holder, "ttl_ms": LONG_MS, "secret": fresh_secret()})
}

/// A request for several leases, or a claim of one of them, with a fresh secret.
pub fn many(leases: &[impl AsRef<str>], holder: &str) -> Value {
    let leases: Vec<&str> = leases.iter().map(AsRef::as_ref).collect();
    json!({"leases": leases, "holder": holder, "ttl_ms": LONG_MS, "secret": fresh_secret()})
}

pub fn fresh_secret() -> String {
    unique("a-secret-for-one-grant")
}

/// A directory name that no other test uses.
pub fn directory() -> String {
    format!("{}/", unique("dir"))
}

/// `count` sibling names that no other test uses, in ascending order.
pub fn names(count: usize) -> Vec<String> {
    let parent = directory();
    (0..count).map(|i| format!("{parent}{i:03}")).collect()
}

pub fn try_hold(client: &Client, lease: &str, holder: &str) -> Answer {
    client.post("/v1/acquire", one(lease, holder))
}

/// A grant that outlasts the test.
pub fn hold(client: &Client, lease: &str, holder: &str) -> Value {
    try_hold(client, lease, holder).ok()
}

/// A grant whose deadline has passed, with nothing having recorded that yet.
pub fn expired_grant(client: &Client, lease: &str, holder: &str) -> Value {
    let grant = client.acquire(lease, holder, 1000);
    eventually("the grant expires", || {
        read_lease(client, lease)["status"] == "expired"
    });
    grant
}

pub fn release(client: &Client, grant: &Value) -> Value {
    client.post("/v1/release", grant).ok()
}

pub fn complete(client: &Client, grant: &Value) -> Value {
    client
        .post("/v1/release", with(grant, json!({"complete": true})))
        .ok()
}

/// The `{lease, token}` by which check, revoke and reopen name a grant.
pub fn naming(grant: &Value) -> Value {
    json!({"lease": grant["lease"], "token": grant["token"]})
}

pub fn revoke(client: &Client, grant: &Value) -> Value {
    client.post("/v1/revoke", naming(grant)).ok()
}

pub fn check(client: &Client, grant: &Value) -> Answer {
    client.post("/v1/check", naming(grant))
}

pub fn write(client: &Client, grant: &Value, set: Value) -> Answer {
    client.post("/v1/write", with(grant, json!({"set": set})))
}

pub fn read_lease(client: &Client, lease: &str) -> Value {
    client.get("/v1/lease", &[("lease", lease)]).ok()
}

pub fn read_key(client: &Client, lease: &str, key: &str) -> Answer {
    client.get("/v1/state", &[("lease", lease), ("key", key)])
}

/// Every event that `filter` selects, oldest first.
pub fn history(client: &Client, filter: (&str, &str)) -> Vec<Value> {
    let (mut events, mut after) = (Vec::new(), String::new());
    loop {
        let page = client
            .get(
                "/v1/events",
                &[filter, ("after", &after), ("limit", "1000")],
            )
            .ok();
        events.extend_from_slice(items(&page["events"]));
        if page["more"] == false {
            return events;
        }
        after = text(&page["next"]).to_owned();
    }
}

/// The types of a lease's events, oldest first.
pub fn event_types(client: &Client, lease: &str) -> Vec<String> {
    column(&history(client, ("lease", lease)).into(), "type")
}

/// A new scoped key, with its `id`.
pub fn mint(client: &Client, role: &str, prefixes: &[&str]) -> Value {
    let request = json!({"name": unique("agent"), "role": role, "prefixes": prefixes});
    client.post("/v1/keys", request).ok()
}

/// A client that uses a new scoped key.
pub fn scoped(client: &Client, role: &str, prefixes: &[&str]) -> Client {
    client.with_key(text(&mint(client, role, prefixes)["key"]))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("not a whole number: {value}"))
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {value}"))
}

/// One text field of every object in an array.
#[track_caller]
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    items(rows)
        .iter()
        .map(|row| text(&row[field]).to_owned())
        .collect()
}

/// Asserts that `actual` has each field of `expected`, with the same value.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().expect("an object") {
        assert_eq!(&actual[field], value, "`{field}` of {actual}");
    }
}
