//! Small bridges to JavaScript.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use wasm_bindgen::prelude::*;
use worker::js_sys::{Function, JsString, Promise};
use worker::wasm_bindgen_futures::JsFuture;
use worker::{Context, Delay};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    pub fn get_random_values(bytes: &mut [u8]);
}

pub fn log(is_failure: bool, line: &serde_json::Value) {
    if is_failure {
        worker::console_error!("{line}");
    } else {
        worker::console_log!("{line}");
    }
}

pub async fn sleep(ms: u64) {
    Delay::from(Duration::from_millis(ms)).await;
}

/// A constant as a JavaScript string, converted once in the isolate's life.
pub fn interned(text: &'static str) -> JsString {
    thread_local!(static STRINGS: RefCell<BTreeMap<(*const u8, usize), JsString>> = const { RefCell::new(BTreeMap::new()) });
    STRINGS.with_borrow_mut(|strings| {
        strings
            .entry((text.as_ptr(), text.len()))
            .or_insert_with(|| text.into())
            .clone()
    })
}

/// Resolves a promise, when told to or when dropped.
///
/// It is the only safe way for one request to wake another: a promise resumes
/// in the request that made it, whereas a Rust waker would run the other
/// request's code, and its I/O, as part of this one.
pub struct Trigger(Option<Function>);

impl Trigger {
    pub fn new() -> (Self, JsFuture) {
        let mut trigger = Self(None);
        let promise = Promise::new(&mut |resolve, _| trigger.0 = Some(resolve));
        (trigger, promise.into())
    }

    pub fn pull(&self) {
        if let Some(resolve) = &self.0 {
            _ = resolve.call0(&JsValue::UNDEFINED);
        }
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        self.pull();
    }
}

/// Keeps the invocation running, even if its caller hangs up, until the result is dropped.
pub fn keep_alive(context: &Context) -> Trigger {
    let mut trigger = Trigger(None);
    let promise = Promise::new(&mut |resolve, _| trigger.0 = Some(resolve));
    _ = context.as_ref().wait_until(&promise);
    trigger
}
