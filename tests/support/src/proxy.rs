use serde_json::{Value, json};

use crate::node::Program;
use crate::with;

/// A loopback proxy that spoils exchanges. `tests/server/proxy-actions.mjs` has the actions.
pub struct Proxy(Program);

impl Proxy {
    pub fn start(target: &str) -> Self {
        Self::seeded(target, 1, 200)
    }

    pub fn seeded(target: &str, seed: u64, max_delay_ms: u64) -> Self {
        let args = [
            format!("--target={target}"),
            format!("--seed={seed}"),
            format!("--max-delay-ms={max_delay_ms}"),
        ];
        Self(Program::start("proxy.mjs", &args))
    }

    pub fn url(&self) -> &str {
        self.0.announced("/url")
    }

    pub fn rule(&self, rule: Rule) {
        self.0.control.post("/rule", rule.0).ok();
    }

    /// The probability of each action, for requests that no rule takes.
    pub fn chances(&self, chances: Value) {
        self.0.control.post("/chances", chances).ok();
    }

    /// Forgets rules, chances, the log and the counts.
    pub fn reset(&self) {
        self.0.control.post("/reset", json!({})).ok();
    }

    /// `{at, method, path, body, action, status}` for each request.
    pub fn log(&self) -> Vec<Value> {
        serde_json::from_value(self.0.control.get("/log", &[]).ok()).unwrap()
    }

    /// How often each action was taken.
    pub fn counts(&self) -> Value {
        self.0.control.get("/counts", &[]).ok()
    }
}

/// By default it takes the next request, once.
#[derive(Clone)]
pub struct Rule(Value);

impl Rule {
    pub fn new(action: &str) -> Self {
        Self(json!({"action": action}))
    }

    fn and(self, fields: Value) -> Self {
        Self(with(&self.0, fields))
    }

    pub fn path(self, path: &str) -> Self {
        self.and(json!({"path": path}))
    }

    /// Only requests with this text in the body.
    pub fn matching(self, text: &str) -> Self {
        self.and(json!({"matching": text}))
    }

    pub fn times(self, times: u32) -> Self {
        self.and(json!({"times": times}))
    }

    pub fn always(self) -> Self {
        self.and(json!({"times": null}))
    }

    pub fn skip(self, requests: u32) -> Self {
        self.and(json!({"skip": requests}))
    }

    pub fn ms(self, delay: u64) -> Self {
        self.and(json!({"ms": delay}))
    }

    /// What the `answer` action sends.
    pub fn answer(self, status: u16, headers: Value, body: impl Into<Value>) -> Self {
        self.and(json!({"status": status, "headers": headers, "body": body.into()}))
    }
}
