//! The Workers runtime: bindings, timers, randomness and logs.

pub mod bell;
mod bell_object;
mod d1;
mod group;
pub mod incoming;
mod js;
pub mod outgoing;

use std::cell::Cell;
use std::rc::Rc;

use wasm_bindgen::{JsCast, JsValue};
use worker::{Context, Env, js_sys};

pub use self::js::{keep_alive, now_ms, random, sleep};
use crate::auth::Keyring;
use crate::protocol::refusal::Refusal;
use crate::store::failure::Failure;
use crate::store::{Op, Outcome};

/// One invocation's hold on the runtime.
pub struct Edge {
    env: Env,
    /// Absent in the cron handler, which has nobody to answer first.
    context: Option<Context>,
    queries: Cell<u32>,
}

/// How a round trip came out for the operations of one request.
pub type Sent = Result<Vec<Outcome>, Failure>;

impl Edge {
    pub fn new(env: Env, context: Option<Context>) -> Self {
        Self {
            env,
            context,
            queries: Cell::new(0),
        }
    }

    pub fn keyring(&self) -> Result<Keyring, Refusal> {
        Keyring::new(
            &self.variable("ADMIN_KEY").unwrap_or_default(),
            &self.variable("PREVIOUS_ADMIN_KEYS").unwrap_or_default(),
        )
    }

    /// A variable that holds a whole number of milliseconds. A bad value is logged and passed over.
    pub fn duration(&self, name: &'static str, default_ms: u64) -> u64 {
        let Some(text) = self.variable(name) else {
            return default_ms;
        };
        text.trim().parse().ok().filter(|ms| *ms <= crate::protocol::limits::MAX_INTEGER).unwrap_or_else(|| {
            log(true, &serde_json::json!({"event": "bad_variable", "name": name, "using": default_ms}));
            default_ms
        })
    }

    /// How many round trips this invocation has taken part in. It sent at most one query for each.
    pub fn queries(&self) -> u32 {
        self.queries.get()
    }

    /// Runs `ops` in one transaction, together with other requests' if `may_join`.
    pub async fn send(&self, ops: &Rc<[Op]>, may_join: bool, patience_ms: u64) -> Sent {
        self.queries.set(self.queries.get() + 1);
        let is_off = |value: String| {
            ["off", "false", "0"]
                .iter()
                .any(|off| value.trim().eq_ignore_ascii_case(off))
        };
        if may_join && !self.variable("GROUP_COMMIT").is_some_and(is_off) {
            group::send(self, ops, patience_ms).await
        } else {
            d1::send(self, ops.iter(), patience_ms).await
        }
    }

    /// Whether the rate limit, if one is bound, lets `principal` through. A limiter that fails does.
    pub async fn admits(&self, principal: &str) -> bool {
        let Some(binding) = self.binding("RATE_LIMITER") else {
            return true;
        };
        let limiter: worker::RateLimiter = binding.unchecked_into();
        limiter
            .limit(principal.into())
            .await
            .map_or(true, |outcome| outcome.success)
    }

    /// Does `work` without holding up the answer.
    pub async fn afterwards(&self, work: impl Future<Output = ()> + 'static) {
        match &self.context {
            Some(context) => context.wait_until(work),
            None => work.await,
        }
    }

    fn binding(&self, name: &'static str) -> Option<JsValue> {
        js_sys::Reflect::get(&self.env, &js::interned(name))
            .ok()
            .filter(|value| !value.is_null_or_undefined())
    }

    /// `wrangler.toml` may give a variable as a number or a boolean too.
    fn variable(&self, name: &'static str) -> Option<String> {
        let value = self.binding(name)?;
        value
            .as_string()
            .or_else(|| js_sys::JSON::stringify(&value).ok()?.as_string())
    }
}

/// Writes one line of JSON. Never give it a key, a secret or a value.
pub fn log(is_failure: bool, line: &serde_json::Value) {
    if is_failure {
        worker::console_error!("{line}");
    } else {
        worker::console_log!("{line}");
    }
}
