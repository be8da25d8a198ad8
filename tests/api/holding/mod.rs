//! Shared grants, commits, and finding out who holds what.

mod check;
mod commit;
mod growing;
mod holders;
mod sharing;
mod turns;

use fencepost_support::*;

/// A request for a shared grant, with a fresh secret.
pub fn reading(lease: &str, holder: &str) -> Value {
    with(&one(lease, holder), json!({"mode": "shared"}))
}

/// A shared grant that outlasts the test.
#[track_caller]
pub fn share(lease: &str, holder: &str) -> Value {
    shared().call("acquire", reading(lease, holder)).ok()
}

/// A shared grant whose deadline has passed, though nothing has recorded that.
fn expired_share(lease: &str) -> Value {
    let request = with(&reading(lease, "dead"), json!({"ttl_ms": 1000}));
    let grant = shared().call("acquire", request).ok();
    eventually("it has expired", || shared().check(&grant).status == 409);
    grant
}

/// Asserts that an acquire is refused as `held` for this reason, and gives the refusal.
#[track_caller]
fn kept_out(request: Value, reason: &str) -> Value {
    let refusal = shared().call("acquire", request).refused(409, "held");
    assert_eq!(refusal["reason"], reason, "{refusal}");
    refusal
}

/// These paths, in a directory that no other test uses.
fn paths<const N: usize>(paths: [&str; N]) -> [String; N] {
    let top = directory();
    paths.map(|path| format!("{top}{path}"))
}
