//! An answer as the runtime takes it back.

use wasm_bindgen::prelude::*;
use worker::js_sys::{Object, Promise, Reflect, Uint8Array};
use worker::wasm_bindgen_futures::JsFuture;
use worker::web_sys;

use super::js::{interned, sleep};
use crate::http::response::Response;

/// Spaces sent ahead of a body, 2 ms apart. A closed connection fails only a later write.
const PROBES: usize = 12;

#[wasm_bindgen]
extern "C" {
    type IdentityTransformStream;
    #[wasm_bindgen(constructor)]
    fn new() -> IdentityTransformStream;
    #[wasm_bindgen(method, getter)]
    fn readable(this: &IdentityTransformStream) -> web_sys::ReadableStream;
    #[wasm_bindgen(method, getter)]
    fn writable(this: &IdentityTransformStream) -> Writable;

    type Writable;
    #[wasm_bindgen(method, js_name = getWriter)]
    fn writer(this: &Writable) -> Writer;

    type Writer;
    #[wasm_bindgen(method)]
    fn write(this: &Writer, bytes: &Uint8Array) -> Promise;
    #[wasm_bindgen(method)]
    fn close(this: &Writer) -> Promise;
}

pub fn respond(response: &Response) -> Result<web_sys::Response, JsValue> {
    let body = Some(response.body.as_str()).filter(|body| !body.is_empty());
    web_sys::Response::new_with_opt_str_and_init(body, &head(response)?)
}

/// Answers with a few spaces first, and with the JSON only if they could be written.
///
/// Behind a proxy, `wrangler dev`'s included, a failed write is the only sign
/// that a caller has hung up. The future must be run. It comes to false only if
/// no byte of the JSON left the Worker.
pub fn respond_if_there(
    mut response: Response,
) -> Result<(web_sys::Response, impl Future<Output = bool>), JsValue> {
    // A compressor would hold the spaces back.
    response
        .headers
        .push(("content-encoding", "identity".into()));
    let stream = IdentityTransformStream::new();
    let answer = web_sys::Response::new_with_opt_readable_stream_and_init(
        Some(&stream.readable()),
        &head(&response)?,
    )?;
    let writer = stream.writable().writer();
    let is_heard = async move {
        let write = |text: &str| JsFuture::from(writer.write(&text.as_bytes().into()));
        for _ in 0..PROBES {
            if write(" ").await.is_err() {
                return false;
            }
            sleep(2).await;
        }
        if write(&response.body).await.is_ok() {
            _ = JsFuture::from(writer.close()).await;
        }
        true
    };
    Ok((answer, is_heard))
}

fn head(response: &Response) -> Result<web_sys::ResponseInit, JsValue> {
    let headers = Object::new();
    Reflect::set(
        &headers,
        &interned("content-type"),
        &interned(response.content_type),
    )?;
    // An answer may hold a secret, and holds users' text: never cached, never sniffed.
    Reflect::set(&headers, &interned("cache-control"), &interned("no-store"))?;
    Reflect::set(
        &headers,
        &interned("x-content-type-options"),
        &interned("nosniff"),
    )?;
    for (name, value) in &response.headers {
        Reflect::set(&headers, &interned(name), &value.into())?;
    }
    let init = web_sys::ResponseInit::new();
    init.set_status(response.status);
    init.set_headers(&headers);
    Ok(init)
}
