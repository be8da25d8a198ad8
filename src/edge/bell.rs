//! Calling the bell's Durable Object.

use serde::Serialize;
use wasm_bindgen::prelude::*;
use worker::js_sys::{JsString, Promise};
use worker::wasm_bindgen_futures::JsFuture;
use worker::web_sys::{AbortSignal, RequestInit, Response};

use super::{Edge, js};

/// The bell's answer to a sleeper that it wakes.
pub const RUNG: u16 = 205;

#[wasm_bindgen]
extern "C" {
    type Namespace;
    #[wasm_bindgen(method, catch, js_name = getByName)]
    fn get_by_name(this: &Namespace, name: &JsString) -> Result<Stub, JsValue>;

    #[wasm_bindgen(js_namespace = AbortSignal, js_name = timeout)]
    fn abort_after(ms: f64) -> AbortSignal;

    type Stub;
    #[wasm_bindgen(method, catch)]
    fn fetch(this: &Stub, url: &JsString, init: &RequestInit) -> Result<Promise, JsValue>;
}

/// Starts a call, if a bell is bound. It comes to the answer's status, or to nothing if it fails.
pub fn call(
    edge: &Edge,
    url: &'static str,
    body: &impl Serialize,
    timeout_ms: Option<u64>,
) -> Option<impl Future<Output = Option<u16>> + 'static> {
    let namespace: Namespace = edge.binding("BELL")?.unchecked_into();
    let init = RequestInit::new();
    init.set_method("POST");
    if let Some(ms) = timeout_ms {
        init.set_signal(Some(&abort_after(ms as f64)));
    }
    init.set_body(&serde_json::to_string(body).ok()?.into());
    let started = namespace
        .get_by_name(&js::interned("bell"))
        .and_then(|stub| stub.fetch(&js::interned(url), &init));
    Some(async move {
        let answer = async { JsFuture::from(started?).await?.dyn_into::<Response>() }.await;
        if answer.is_err() {
            js::log(
                true,
                &serde_json::json!({"event": "bell_failed", "call": url}),
            );
        }
        answer.ok().map(|response| response.status())
    })
}
