//! Calling the bell, which wakes waiters and watchers early.
//!
//! Nothing rests on it but speed. Every sleeper also has a timer, and D1 alone
//! decides what it finds on waking.

use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use worker::js_sys::{JsString, Promise};
use worker::wasm_bindgen_futures::JsFuture;
use worker::web_sys::{RequestInit, Response};

use super::{Edge, js, log};
use crate::http::response::to_json;
use crate::store::Ring;

/// The bell's answer to a sleeper that it wakes.
pub(super) const RUNG: u16 = 205;
/// How long a ring is waited for before it is left to itself.
const RING_MS: u64 = 2000;

/// What a sleeper wants to be woken for.
#[derive(Default, Deserialize, Serialize)]
pub struct Interest {
    /// The database's clock at the sleeper's last attempt.
    pub since: u64,
    pub ticket: Option<u64>,
    pub lease: Option<String>,
    pub prefixes: Vec<String>,
    pub timeout_ms: u64,
}

#[wasm_bindgen]
extern "C" {
    type Namespace;
    #[wasm_bindgen(method, catch, js_name = getByName)]
    fn get_by_name(this: &Namespace, name: &JsString) -> Result<Stub, JsValue>;

    type Stub;
    #[wasm_bindgen(method, catch)]
    fn fetch(this: &Stub, url: &JsString, init: &RequestInit) -> Result<Promise, JsValue>;
}

/// Starts a call, if a bell is bound. It comes to the answer's status, or to nothing if it fails.
fn call(
    edge: &Edge,
    url: &'static str,
    body: &impl Serialize,
) -> Option<impl Future<Output = Option<u16>> + 'static> {
    let namespace: Namespace = edge.binding("BELL")?.unchecked_into();
    let init = RequestInit::new();
    init.set_method("POST");
    init.set_body(&to_json(body).into());
    let started = namespace
        .get_by_name(&js::interned("bell"))
        .and_then(|stub| stub.fetch(&js::interned(url), &init));
    Some(async move {
        let answer = async { JsFuture::from(started?).await?.dyn_into::<Response>() }.await;
        if answer.is_err() {
            log(
                true,
                &serde_json::json!({"event": "bell_failed", "call": url}),
            );
        }
        answer.ok().map(|response| response.status())
    })
}

pub(super) async fn ring(edge: &Edge, ring: &Ring) {
    if let Some(call) = call(edge, "https://bell/ring", ring) {
        edge.afterwards(async { _ = js::within(RING_MS, call).await })
            .await;
    }
}

/// Sleeps until the bell rings for `interest` or its time is up, whatever becomes of the bell.
pub async fn park(edge: &Edge, interest: &Interest) {
    let call = call(edge, "https://bell/park", interest);
    let rung = async {
        let status = match call {
            Some(call) => call.await,
            None => None,
        };
        if status != Some(RUNG) {
            std::future::pending::<()>().await;
        }
    };
    js::within(interest.timeout_ms, rung).await;
}
