//! The Worker's handlers.

use std::rc::Rc;

use wasm_bindgen::prelude::*;
use worker::js_sys::Promise;
use worker::{Context, Env, event, web_sys, worker_sys};

use super::incoming::EdgeRequest;
use super::outgoing::{respond, respond_if_there};
use super::{Edge, js, task};
use crate::http::response::Response;
use crate::protocol::refusal::Refusal;
use crate::server::{self, Served};
use crate::service::{self, Invocation, Isolate};

#[event(start)]
fn start() {
    console_error_panic_hook::set_once();
}

// These are exported directly, because `#[event]` would run them on js-sys's executor.
#[wasm_bindgen]
pub fn fetch(
    request: web_sys::Request,
    env: Env,
    context: worker_sys::Context,
) -> Result<JsValue, JsValue> {
    if task::was_cut_short() {
        let refusal = Refusal::unavailable(
            "The Worker is restarting, and did not look at this request.",
            true,
        );
        return Ok(respond(&Response::from(&refusal))?.into());
    }
    let answer = async { Ok(answer(request, env, Context::new(context)).await?.into()) };
    Ok(task::spawn(answer).into())
}

#[wasm_bindgen]
pub fn scheduled(_event: JsValue, env: Env) -> Promise {
    task::spawn(async {
        service::clean_up(&invocation(env, None)).await;
        Ok(JsValue::UNDEFINED)
    })
}

fn invocation(env: Env, context: Option<Context>) -> Rc<Invocation> {
    thread_local!(static ISOLATE: Rc<Isolate> = Rc::default());
    Invocation::new(Edge { env, context }, ISOLATE.with(Rc::clone))
}

async fn answer(
    request: web_sys::Request,
    env: Env,
    context: Context,
) -> Result<web_sys::Response, JsValue> {
    // A caller that hangs up must not cancel a batch that carries other
    // requests, nor leave this future in memory for ever.
    let _alive = js::keep_alive(&context);
    let context = Some(context);
    let invocation = invocation(env, context);
    let Served {
        response,
        if_unheard,
    } = server::serve(&invocation, &EdgeRequest::new(request)?).await;
    let Some(undo) = if_unheard else {
        return respond(&response);
    };
    let (answer, is_heard) = respond_if_there(response)?;
    let deliver = Box::pin(async {
        if !is_heard.await {
            undo.await;
        }
    });
    invocation.runtime.in_background(deliver).await;
    Ok(answer)
}
