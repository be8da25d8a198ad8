use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::control::Control;

/// Sees, and can spoil, what the Worker asks of D1 and of the bell.
pub struct Probe {
    control: Control,
}

/// One run of the Worker: a request or the cron.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Invocation {
    pub id: u64,
    pub kind: String,
    pub method: String,
    pub path: String,
    pub tag: Option<String>,
    pub status: Option<u16>,
    pub done: bool,
    /// How many of its calls to D1 and to the bell await an answer, even one that it has given up on.
    pub connections: usize,
    pub most_connections: usize,
}

/// One `batch()`. It belongs to the invocation that sent it, whoever's statements it carries.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Trip {
    pub invocation: u64,
    pub tag: Option<String>,
    pub statements: Vec<Statement>,
    /// How many timers fired in the isolate between the start of the invocation and this trip.
    /// Only workerd counts them.
    pub timers_fired: Option<u64>,
    pub committed: bool,
    pub done: bool,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Statement {
    pub sql: String,
    /// Strings are cut to 4,000 characters.
    pub params: Vec<Value>,
    /// The whole size of each parameter.
    pub param_bytes: Vec<usize>,
    /// D1's own, or null until it has run, and in process.
    pub meta: Value,
    pub rows: usize,
    pub largest_row_bytes: usize,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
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
        let count = |statement: &Statement| match statement.meta[field].as_u64() {
            None if self.committed => panic!("only a server from `workerd` counts rows"),
            count => count.unwrap_or(0),
        };
        self.statements.iter().map(count).sum()
    }

    /// Whether a parameter holds this text, such as a lease's name.
    pub fn mentions(&self, text: &str) -> bool {
        let params = self.statements.iter().flat_map(|s| &s.params);
        params.filter_map(Value::as_str).any(|p| p.contains(text))
    }
}

impl Probe {
    pub(crate) fn new(control: Control) -> Self {
        Self { control }
    }

    fn records<T: DeserializeOwned>(&self, kind: &str, query: Value) -> Vec<T> {
        let mut records = self.control.ask(&format!("probe/{kind}"), query);
        serde_json::from_value(records[kind].take()).unwrap()
    }

    pub fn invocations(&self) -> Vec<Invocation> {
        self.records("invocations", json!({}))
    }

    pub fn trips(&self) -> Vec<Trip> {
        self.records("trips", json!({}))
    }

    /// The trips sent by requests of a [`Client::tagged`], or by the "cron".
    pub fn trips_of(&self, tag: &str) -> Vec<Trip> {
        self.records("trips", json!({"tag": tag}))
    }

    pub fn bells(&self) -> Vec<BellCall> {
        self.records("bells", json!({}))
    }

    pub fn wasm_bytes(&self) -> u64 {
        self.memory("wasm_bytes")
    }

    /// More than one means that a panic restarted the Worker.
    pub fn wasm_instances(&self) -> u64 {
        self.memory("instances")
    }

    fn memory(&self, field: &str) -> u64 {
        let memory = self.control.ask("probe/memory", json!({}));
        memory[field].as_u64().unwrap()
    }

    /// Forgets records, faults and rewrites, and opens every gate.
    pub fn reset(&self) {
        self.control.order("probe/reset", json!({}));
    }

    /// A call suffers only the first injected fault that fits it.
    pub fn inject(&self, fault: Fault) {
        self.control.order("probe/fault", json!(fault));
    }

    /// Uses up every fault. Calls that are already at a gate stay there.
    pub fn spare_later_calls(&self) {
        self.control.order("probe/spare", json!({}));
    }

    pub fn open(&self, gate: &str) {
        self.control.order("probe/open", json!({"gate": gate}));
    }

    /// Ends the next request as the CPU limit would: "between tasks" or "in Wasm". It needs workerd.
    pub fn terminate(&self, when: &str) {
        self.control.order("probe/terminate", json!({"when": when}));
    }

    /// Replaces text in every statement from now on.
    pub fn rewrite(&self, from: &str, to: &str) {
        let change = json!({"from": from, "to": to});
        self.control.order("probe/rewrite", change);
    }
}

/// By default it strikes once, before the call is made.
#[derive(Clone, Deserialize, Serialize)]
pub struct Fault {
    pub(crate) target: String,
    pub(crate) when: String,
    pub(crate) stall_ms: u64,
    /// `None` stands for always.
    pub(crate) times: Option<u32>,
    pub(crate) skip: u32,
    pub(crate) error: Option<String>,
    pub(crate) gate: Option<String>,
    pub(crate) tag: Option<String>,
    pub(crate) matching: Option<String>,
}

impl Fault {
    pub fn d1() -> Self {
        Self::on("d1")
    }

    pub fn bell() -> Self {
        Self::on("bell")
    }

    fn on(target: &str) -> Self {
        Self {
            target: target.into(),
            when: "before".into(),
            stall_ms: 0,
            times: Some(1),
            skip: 0,
            error: None,
            gate: None,
            tag: None,
            matching: None,
        }
    }

    pub fn error(mut self, message: &str) -> Self {
        self.error = Some(message.into());
        self
    }

    pub fn after_commit(mut self) -> Self {
        self.when = "after".into();
        self
    }

    pub fn stall_ms(mut self, ms: u64) -> Self {
        self.stall_ms = ms;
        self
    }

    /// Stalls until [`Probe::open`].
    pub fn gate(mut self, name: &str) -> Self {
        self.gate = Some(name.into());
        self
    }

    pub fn times(mut self, times: u32) -> Self {
        self.times = Some(times);
        self
    }

    pub fn always(mut self) -> Self {
        self.times = None;
        self
    }

    /// Lets this many fitting calls by first.
    pub fn skip(mut self, calls: u32) -> Self {
        self.skip = calls;
        self
    }

    pub fn tag(mut self, tag: &str) -> Self {
        self.tag = Some(tag.into());
        self
    }

    /// Only trips with this text in a statement or parameter, or bell calls with it in the URL.
    pub fn matching(mut self, text: &str) -> Self {
        self.matching = Some(text.into());
        self
    }
}
