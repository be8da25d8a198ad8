use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Client, with};

/// Sees, and can spoil, what the Worker asks of D1 and of the bell.
pub struct Probe {
    control: Client,
}

/// One run of the Worker: a request or the cron.
#[derive(Clone, Debug, Deserialize)]
pub struct Invocation {
    pub id: u64,
    pub kind: String,
    pub method: String,
    pub path: String,
    pub tag: Option<String>,
    pub status: Option<u16>,
    pub done: bool,
}

/// One `batch()`. It belongs to the invocation that sent it, whoever's statements it carries.
#[derive(Clone, Debug, Deserialize)]
pub struct Trip {
    pub invocation: u64,
    pub tag: Option<String>,
    pub statements: Vec<Statement>,
    /// How many timers fired in the isolate between the start of the invocation and this trip.
    pub timers_fired: u64,
    pub committed: bool,
    pub done: bool,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Statement {
    pub sql: String,
    /// Strings are cut to 1,000 characters.
    pub params: Vec<Value>,
    /// The whole size of each parameter.
    pub param_bytes: Vec<usize>,
    /// D1's own, or null until it has run.
    pub meta: Value,
    pub rows: usize,
    pub largest_row_bytes: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct BellCall {
    pub invocation: u64,
    pub tag: Option<String>,
    pub name: String,
    pub path: String,
    pub url: String,
    pub body: Option<String>,
    pub done: bool,
    pub error: Option<String>,
}

impl Trip {
    pub fn rows_read(&self) -> u64 {
        self.total("rows_read")
    }

    pub fn rows_written(&self) -> u64 {
        self.total("rows_written")
    }

    fn total(&self, field: &str) -> u64 {
        let counts = self.statements.iter().map(|s| s.meta[field].as_u64());
        counts.flatten().sum()
    }

    /// Whether a parameter holds this text, such as a lease's name.
    pub fn mentions(&self, text: &str) -> bool {
        let params = self.statements.iter().flat_map(|s| &s.params);
        params.filter_map(Value::as_str).any(|p| p.contains(text))
    }
}

impl Probe {
    pub(crate) fn new(control: Client) -> Self {
        Self { control }
    }

    fn records<T: DeserializeOwned>(&self, kind: &str, query: &[(&str, &str)]) -> Vec<T> {
        let mut records = self.control.get(&format!("/probe/{kind}"), query).ok();
        serde_json::from_value(records[kind].take()).unwrap()
    }

    pub fn invocations(&self) -> Vec<Invocation> {
        self.records("invocations", &[])
    }

    pub fn trips(&self) -> Vec<Trip> {
        self.records("trips", &[])
    }

    /// The trips sent by requests of a [`Client::tagged`], or by the "cron".
    pub fn trips_of(&self, tag: &str) -> Vec<Trip> {
        self.records("trips", &[("tag", tag)])
    }

    pub fn bells(&self) -> Vec<BellCall> {
        self.records("bells", &[])
    }

    pub fn wasm_bytes(&self) -> u64 {
        self.memory("wasm_bytes")
    }

    /// More than one means that a panic restarted the Worker.
    pub fn wasm_instances(&self) -> u64 {
        self.memory("instances")
    }

    fn memory(&self, field: &str) -> u64 {
        let memory = self.control.get("/probe/memory", &[]).ok();
        memory[field].as_u64().unwrap()
    }

    /// Forgets records, faults and rewrites, and opens every gate.
    pub fn reset(&self) {
        self.control.post("/probe/reset", json!({})).ok();
    }

    /// A call suffers only the first injected fault that fits it.
    pub fn inject(&self, fault: Fault) {
        self.control.post("/probe/fault", fault.0).ok();
    }

    /// Uses up every fault. Calls that are already at a gate stay there.
    pub fn spare_later_calls(&self) {
        self.control.post("/probe/spare", json!({})).ok();
    }

    pub fn open(&self, gate: &str) {
        self.control.post("/probe/open", json!({"gate": gate})).ok();
    }

    /// Replaces text in every statement from now on.
    pub fn rewrite(&self, from: &str, to: &str) {
        let change = json!({"from": from, "to": to});
        self.control.post("/probe/rewrite", change).ok();
    }
}

/// By default it strikes once, before the call is made.
#[derive(Clone)]
pub struct Fault(Value);

impl Fault {
    pub fn d1() -> Self {
        Self(json!({"target": "d1"}))
    }

    pub fn bell() -> Self {
        Self(json!({"target": "bell"}))
    }

    fn set(self, field: &str, value: impl Into<Value>) -> Self {
        Self(with(&self.0, json!({field: value.into()})))
    }

    pub fn error(self, message: &str) -> Self {
        self.set("error", message)
    }

    pub fn after_commit(self) -> Self {
        self.set("when", "after")
    }

    pub fn stall_ms(self, ms: u64) -> Self {
        self.set("stall_ms", ms)
    }

    /// Stalls until [`Probe::open`].
    pub fn gate(self, name: &str) -> Self {
        self.set("gate", name)
    }

    pub fn times(self, times: u32) -> Self {
        self.set("times", times)
    }

    pub fn always(self) -> Self {
        self.set("times", Value::Null)
    }

    /// Lets this many fitting calls by first.
    pub fn skip(self, calls: u32) -> Self {
        self.set("skip", calls)
    }

    pub fn tag(self, tag: &str) -> Self {
        self.set("tag", tag)
    }

    /// Only trips with this text in a statement or parameter, or bell calls with it in the URL.
    pub fn matching(self, text: &str) -> Self {
        self.set("matching", text)
    }
}
