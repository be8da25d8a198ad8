//! The steps that agents take, as one-line calls. Those that return a `Value` assert success.

use serde_json::{Value, json};

use crate::{
    Answer, Client, LONG_MS, body_with, column, eventually, items, lease_of, naming, one, proof,
    text, unique, with,
};

/// Every route that takes a grant.
pub const MUTATIONS: [&str; 3] = ["write", "renew", "release"];

impl Client {
    #[track_caller]
    pub fn call(&self, operation: &str, body: Value) -> Answer {
        self.post(&format!("/v1/{operation}"), body)
    }

    /// Sends a body exactly as it is written.
    #[track_caller]
    pub fn call_with_bytes(&self, operation: &str, body: impl AsRef<[u8]>) -> Answer {
        self.send("POST", &format!("/v1/{operation}"), &[], body)
    }

    /// Acquires a lease that must be free, with a secret that the service makes.
    #[track_caller]
    pub fn acquire(&self, lease: &str, holder: &str, ttl_ms: u64) -> Value {
        let request = json!({"lease": lease, "holder": holder, "ttl_ms": ttl_ms});
        self.call("acquire", request).ok()
    }

    pub fn try_hold(&self, lease: &str, holder: &str) -> Answer {
        self.call("acquire", one(lease, holder))
    }

    /// A grant that outlasts the test.
    #[track_caller]
    pub fn hold(&self, lease: &str, holder: &str) -> Value {
        self.try_hold(lease, holder).ok()
    }

    /// A live grant of a new lease to holder A.
    #[track_caller]
    pub fn grant(&self) -> Value {
        self.acquire(&unique("lease"), "A", LONG_MS)
    }

    /// The next grant of the same lease, to holder B.
    #[track_caller]
    pub fn successor(&self, grant: &Value) -> Value {
        self.acquire(lease_of(grant), "B", LONG_MS)
    }

    /// A grant whose deadline has passed, though nothing has recorded that.
    pub fn expired_grant(&self, lease: &str, holder: &str) -> Value {
        let grant = self.acquire(lease, holder, 1_000);
        self.await_expiry(&grant);
        grant
    }

    /// An expired grant of a new lease to holder A.
    pub fn lapsed_grant(&self) -> Value {
        self.expired_grant(&unique("lease"), "A")
    }

    pub fn await_expiry(&self, grant: &Value) {
        eventually("the lease has expired", || {
            self.lease(grant)["status"] == "expired"
        });
    }

    /// Sends the grant's lease, token and secret with `more`.
    pub fn present(&self, operation: &str, grant: &Value, more: Value) -> Answer {
        self.call(operation, with(&proof(grant), more))
    }

    pub fn write(&self, grant: &Value, fields: Value) -> Answer {
        self.call("write", with(grant, fields))
    }

    /// Writes these keys and values.
    pub fn set(&self, grant: &Value, entries: Value) -> Answer {
        self.write(grant, json!({"set": entries}))
    }

    /// Writes `members`, which is JSON text, under the grant.
    pub fn write_text(&self, grant: &Value, members: &str) -> Answer {
        self.call_with_bytes("write", body_with(&proof(grant), members))
    }

    pub fn release(&self, grant: &Value) -> Answer {
        self.post("/v1/release", grant)
    }

    #[track_caller]
    pub fn complete(&self, grant: &Value) -> Value {
        self.release(&with(grant, json!({"complete": true}))).ok()
    }

    #[track_caller]
    pub fn revoke(&self, grant: &Value) -> Value {
        self.call("revoke", naming(grant)).ok()
    }

    pub fn check(&self, grant: &Value) -> Answer {
        self.call("check", naming(grant))
    }

    /// Tries one of [`MUTATIONS`] in a form that would show if it took effect.
    pub fn mutate(&self, operation: &str, grant: &Value) -> Answer {
        let more = match operation {
            "write" => json!({"seq": 99, "set": {"plan": "intruder", "extra": "intruder"}}),
            "renew" => json!({"ttl_ms": 2 * LONG_MS}),
            _ => json!({}),
        };
        self.present(operation, grant, more)
    }

    /// Asserts that each of [`MUTATIONS`] is refused so, and leaves lease and state as they were.
    #[track_caller]
    pub fn refuses_all(&self, grant: &Value, status: u16, code: &str) {
        let snapshot = || {
            let lease = self.lease(grant);
            let fields = ["status", "holder", "token", "expires_at"];
            (fields.map(|field| lease[field].clone()), self.state(grant))
        };
        let before = snapshot();
        for operation in MUTATIONS {
            self.mutate(operation, grant).refused(status, code);
            assert_eq!(snapshot(), before, "after the refused {operation}");
        }
    }

    #[track_caller]
    pub fn read_lease(&self, lease: &str) -> Value {
        self.get("/v1/lease", &[("lease", lease)]).ok()
    }

    /// The lease of this grant, as it is now.
    #[track_caller]
    pub fn lease(&self, grant: &Value) -> Value {
        self.read_lease(lease_of(grant))
    }

    pub fn read_key(&self, lease: &str, key: &str) -> Answer {
        self.get("/v1/state", &[("lease", lease), ("key", key)])
    }

    /// One key of this grant's lease.
    pub fn entry(&self, grant: &Value, key: &str) -> Answer {
        self.read_key(lease_of(grant), key)
    }

    /// The state of this grant's lease, as one object of keys and values.
    pub fn state(&self, grant: &Value) -> Value {
        let query = [("lease", lease_of(grant)), ("limit", "1000")];
        let page = self.get("/v1/state", &query).ok();
        let entries = items(&page["entries"]).iter();
        entries
            .map(|entry| (text(&entry["key"]), entry["value"].clone()))
            .collect()
    }

    /// Every event that `filter` selects, oldest first.
    pub fn history(&self, filter: (&str, &str)) -> Vec<Value> {
        let (mut events, mut after) = (Vec::new(), String::new());
        loop {
            let query = [filter, ("after", &after), ("limit", "1000")];
            let page = self.get("/v1/events", &query).ok();
            events.extend_from_slice(items(&page["events"]));
            if page["more"] == false {
                return events;
            }
            after = text(&page["next"]).to_owned();
        }
    }

    /// The types of a lease's events, oldest first.
    pub fn event_types(&self, lease: &str) -> Vec<Value> {
        column(&self.history(("lease", lease)).into(), "type")
    }

    /// A new scoped key, with its `id`.
    #[track_caller]
    pub fn mint(&self, role: &str, prefixes: &[&str]) -> Value {
        let request = json!({"name": unique("agent"), "role": role, "prefixes": prefixes});
        self.call("keys", request).ok()
    }

    /// A client that uses a new scoped key.
    #[track_caller]
    pub fn scoped(&self, role: &str, prefixes: &[&str]) -> Client {
        self.with_key(text(&self.mint(role, prefixes)["key"]))
    }
}
