//! Names and request bodies.

use serde_json::{Value, json};

use crate::text;

/// A TTL that no test outlasts, however loaded the machine.
pub const LONG_MS: u64 = 3_600_000;

/// `stem` and 16 random characters: a name no other test uses, and long enough for a secret.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{:016x}", fastrand::u64(..))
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

/// A request for one lease, with a fresh secret.
pub fn one(lease: &str, holder: &str) -> Value {
    json!({"lease": lease, "holder": holder, "ttl_ms": LONG_MS, "secret": fresh_secret()})
}

/// A request by holder A for a lease that no other test uses.
pub fn new_request() -> Value {
    one(&unique("lease"), "A")
}

/// A request for several leases, or a claim of one of them, with a fresh secret.
pub fn many(leases: &[impl AsRef<str>], holder: &str) -> Value {
    let leases: Vec<&str> = leases.iter().map(AsRef::as_ref).collect();
    json!({"leases": leases, "holder": holder, "ttl_ms": LONG_MS, "secret": fresh_secret()})
}

#[track_caller]
pub fn lease_of(grant: &Value) -> &str {
    text(&grant["lease"])
}

/// The `{lease, token}` by which check, revoke and reopen name a grant.
pub fn naming(grant: &Value) -> Value {
    json!({"lease": grant["lease"], "token": grant["token"]})
}

/// The three fields by which a holder presents its grant.
pub fn proof(grant: &Value) -> Value {
    json!({"lease": grant["lease"], "token": grant["token"], "secret": grant["secret"]})
}
