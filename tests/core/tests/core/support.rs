pub use fencepost_harness::{
    Answer, Client, Server, Value, at_once, eventually, json, shared, unique, with,
};

/// A TTL that no test outlasts, however loaded the machine.
pub const LONG: u64 = 3_600_000;

/// Every route that takes a grant.
pub const MUTATIONS: [&str; 3] = ["write", "renew", "release"];

pub fn lease_of(grant: &Value) -> &str {
    grant["lease"].as_str().unwrap()
}

pub fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("{value} is not a whole number"))
}

/// The three fields by which a grant is presented.
pub fn proof(grant: &Value) -> Value {
    json!({"lease": grant["lease"], "token": grant["token"], "secret": grant["secret"]})
}

/// An acquire request for a new lease, with a secret of its own.
pub fn new_request() -> Value {
    json!({"lease": unique("lease"), "holder": "A", "ttl_ms": LONG, "secret": unique("secret")})
}

/// The one field of each item of a list.
pub fn column(items: &Value, field: &str) -> Vec<Value> {
    let items = items.as_array().unwrap();
    items.iter().map(|item| item[field].clone()).collect()
}

/// The API in the words of the tests.
pub trait Api {
    fn client(&self) -> &Client;

    fn call(&self, operation: &str, body: Value) -> Answer {
        self.client().post(&format!("/v1/{operation}"), body)
    }

    /// Sends a body exactly as it is written.
    fn call_with_bytes(&self, operation: &str, body: impl AsRef<[u8]>) -> Answer {
        let path = format!("/v1/{operation}");
        self.client().send("POST", &path, &[], body)
    }

    /// A live grant of a new lease to holder A.
    fn grant(&self) -> Value {
        self.client().acquire(&unique("lease"), "A", LONG)
    }

    /// A grant to holder A whose deadline has passed, though nothing has recorded that.
    fn lapsed_grant(&self) -> Value {
        let grant = self.client().acquire(&unique("lease"), "A", 1_000);
        self.await_expiry(&grant);
        grant
    }

    fn await_expiry(&self, grant: &Value) {
        eventually("the lease has expired", || {
            self.lease(grant)["status"] == "expired"
        });
    }

    /// The next grant of the same lease, to holder B.
    fn successor(&self, grant: &Value) -> Value {
        self.client().acquire(lease_of(grant), "B", LONG)
    }

    fn present(&self, operation: &str, grant: &Value, more: Value) -> Answer {
        self.call(operation, with(&proof(grant), more))
    }

    fn write(&self, grant: &Value, fields: Value) -> Answer {
        self.present("write", grant, fields)
    }

    /// Writes `members`, which is JSON text, under the grant.
    fn write_text(&self, grant: &Value, members: &str) -> Answer {
        self.call_with_bytes("write", body_with(&proof(grant), members))
    }

    fn release(&self, grant: &Value) -> Answer {
        self.call("release", proof(grant))
    }

    fn check(&self, grant: &Value) -> Answer {
        let body = json!({"lease": grant["lease"], "token": grant["token"]});
        self.call("check", body)
    }

    /// Tries one of [`MUTATIONS`] in a form that would show if it took effect.
    fn mutate(&self, operation: &str, grant: &Value) -> Answer {
        let more = match operation {
            "write" => json!({"seq": 99, "set": {"plan": "intruder", "extra": "intruder"}}),
            "renew" => json!({"ttl_ms": 2 * LONG}),
            _ => json!({}),
        };
        self.present(operation, grant, more)
    }

    fn lease(&self, grant: &Value) -> Value {
        let query = [("lease", lease_of(grant))];
        self.client().get("/v1/lease", &query).ok()
    }

    fn entry(&self, grant: &Value, key: &str) -> Answer {
        let query = [("lease", lease_of(grant)), ("key", key)];
        self.client().get("/v1/state", &query)
    }

    /// The lease's state as one object of keys and values.
    fn state(&self, grant: &Value) -> Value {
        let query = [("lease", lease_of(grant)), ("limit", "1000")];
        let page = self.client().get("/v1/state", &query).ok();
        let entries = page["entries"].as_array().unwrap().iter();
        entries
            .map(|entry| (entry["key"].as_str().unwrap(), entry["value"].clone()))
            .collect()
    }

    /// Asserts that each of [`MUTATIONS`] is refused so, and leaves lease and state as they were.
    #[track_caller]
    fn refuses_all(&self, grant: &Value, status: u16, code: &str) {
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
}

impl Api for Client {
    fn client(&self) -> &Client {
        self
    }
}

/// The object as JSON text, with `members` added as they are written.
pub fn body_with(object: &Value, members: &str) -> String {
    let text = object.to_string();
    format!("{},{members}}}", text.strip_suffix('}').unwrap())
}

/// Asserts a 400 whose `detail` holds each of these words.
#[track_caller]
pub fn invalid(answer: Answer, words: &[&str]) {
    let problem = answer.refused(400, "invalid_request");
    let detail = problem["detail"].as_str().unwrap();
    for word in words {
        assert!(detail.contains(word), "{word:?} is not in {detail:?}");
    }
}
