//! The runtime on Cloudflare. It is the only code that builds for Wasm alone.

mod bell;
mod bell_object;
mod d1;
mod entry;
mod incoming;
mod js;
mod outgoing;
mod task;

use std::future::ready;

use wasm_bindgen::{JsCast, JsValue};
use worker::{Context, Env, js_sys};

use crate::service::bell::Interest;
use crate::service::failure::Failure;
use crate::service::{RING_MS, Runtime, Task};
use crate::store::{Results, Ring, Trip};

/// One invocation's bindings.
struct Edge {
    env: Env,
    /// Absent in the cron handler, which has nobody to answer first.
    context: Option<Context>,
}

impl Edge {
    fn binding(&self, name: &'static str) -> Option<JsValue> {
        js_sys::Reflect::get(&self.env, &js::interned(name))
            .ok()
            .filter(|value| !value.is_null_or_undefined())
    }
}

impl Runtime for Edge {
    fn transact<'a>(&'a self, trip: &'a Trip<'a>) -> Task<'a, Result<Results, Failure>> {
        Box::pin(d1::transact(self, trip))
    }

    /// It stands still between I/O.
    fn now_ms(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn sleep(&self, ms: u64) -> Task<'static> {
        Box::pin(js::sleep(ms))
    }

    fn ring(&self, ring: &Ring) -> Option<Task<'static>> {
        // A call that hung would keep one of the invocation's six connections.
        let call = bell::call(self, "https://bell/ring", ring, Some(RING_MS))?;
        Some(Box::pin(async { _ = call.await }))
    }

    fn listen(&self, interest: &Interest) -> Task<'static, bool> {
        match bell::call(self, "https://bell/park", interest, None) {
            Some(call) => Box::pin(async { call.await == Some(bell::RUNG) }),
            None => Box::pin(ready(false)),
        }
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        js::get_random_values(bytes);
    }

    /// `wrangler.toml` may give a variable as a number or a boolean too.
    fn setting(&self, name: &'static str) -> Option<String> {
        let value = self.binding(name)?;
        value
            .as_string()
            .or_else(|| js_sys::JSON::stringify(&value).ok()?.as_string())
    }

    fn log(&self, is_failure: bool, line: &serde_json::Value) {
        js::log(is_failure, line);
    }

    fn admits<'a>(&'a self, principal: &'a str) -> Task<'a, bool> {
        Box::pin(async {
            let Some(binding) = self.binding("RATE_LIMITER") else {
                return true;
            };
            let limiter: worker::RateLimiter = binding.unchecked_into();
            let outcome = limiter.limit(principal.into()).await;
            outcome.map_or(true, |outcome| outcome.success)
        })
    }

    fn in_background(&self, work: Task<'static>) -> Task<'static> {
        let Some(context) = &self.context else {
            return work;
        };
        _ = context.as_ref().wait_until(&task::spawn(async {
            work.await;
            Ok(JsValue::UNDEFINED)
        }));
        Box::pin(ready(()))
    }

    fn wake_up(&self) -> (Box<dyn Fn()>, Task<'static>) {
        let (trigger, pulled) = js::Trigger::new();
        (
            Box::new(move || trigger.pull()),
            Box::pin(async { _ = pulled.await }),
        )
    }
}
