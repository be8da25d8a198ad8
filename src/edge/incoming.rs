//! A request as workerd hands it over.

use wasm_bindgen::prelude::*;
use worker::js_sys::{ArrayBuffer, JsString, Promise, Uint8Array};
use worker::wasm_bindgen_futures::JsFuture;
use worker::web_sys;

use super::js::interned;
use crate::incoming::{Head, Incoming};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::{body, limits};
use crate::service::Task;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = URL)]
    type Url;
    #[wasm_bindgen(constructor, catch, js_class = URL)]
    fn new(url: &JsString) -> Result<Url, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn origin(this: &Url) -> String;
    #[wasm_bindgen(method, getter)]
    fn pathname(this: &Url) -> String;
    #[wasm_bindgen(method, getter)]
    fn search(this: &Url) -> String;

    type Request;
    #[wasm_bindgen(method, getter)]
    fn url(this: &Request) -> JsString;

    type Headers;
    #[wasm_bindgen(method, catch)]
    fn get(this: &Headers, name: &JsString) -> Result<Option<String>, JsValue>;

    type Stream;
    #[wasm_bindgen(method, catch, js_name = getReader)]
    fn reader(this: &Stream) -> Result<Reader, JsValue>;

    type Reader;
    #[wasm_bindgen(method)]
    fn read(this: &Reader) -> Promise;

    type Chunk;
    #[wasm_bindgen(method, getter)]
    fn value(this: &Chunk) -> Option<Uint8Array>;
}

pub struct EdgeRequest {
    request: web_sys::Request,
    headers: Headers,
    head: Head,
}

impl Incoming for EdgeRequest {
    fn head(&self) -> &Head {
        &self.head
    }

    fn header(&self, name: &'static str) -> Option<String> {
        self.headers.get(&interned(name)).ok().flatten()
    }

    fn bytes(&self) -> Task<'_, Result<Vec<u8>, Refusal>> {
        Box::pin(self.body())
    }

    fn is_gone(&self) -> bool {
        self.request.signal().aborted()
    }
}

impl EdgeRequest {
    pub fn new(request: web_sys::Request) -> Result<Self, JsValue> {
        let url = Url::new(&request.unchecked_ref::<Request>().url())?;
        let head = Head {
            method: request.method(),
            origin: url.origin(),
            path: url.pathname(),
            query: url.search().strip_prefix('?').unwrap_or_default().into(),
        };
        Ok(Self {
            headers: request.headers().unchecked_into(),
            request,
            head,
        })
    }

    async fn body(&self) -> Result<Vec<u8>, Refusal> {
        let bytes = match self
            .header("content-length")
            .and_then(|length| length.parse::<u64>().ok())
        {
            Some(length) if length > limits::BODY_BYTES as u64 => Ok(None),
            Some(_) => self.whole().await.map(Some),
            None => self.in_chunks().await,
        };
        let broken = |_| {
            Refusal::new(
                Code::InvalidRequest,
                "The body broke off before its end. Send the request again.",
            )
        };
        bytes.map_err(broken)?.ok_or_else(body::too_large)
    }

    async fn whole(&self) -> Result<Vec<u8>, JsValue> {
        let buffer: ArrayBuffer = JsFuture::from(self.request.array_buffer()?)
            .await?
            .unchecked_into();
        Ok(Uint8Array::new(&buffer).to_vec())
    }

    async fn in_chunks(&self) -> Result<Option<Vec<u8>>, JsValue> {
        let mut bytes = Vec::new();
        let Some(stream) = self.request.body() else {
            return Ok(Some(bytes));
        };
        let reader = stream.unchecked_into::<Stream>().reader()?;
        while let Some(chunk) = JsFuture::from(reader.read())
            .await?
            .unchecked_into::<Chunk>()
            .value()
        {
            if bytes.len() + chunk.length() as usize > limits::BODY_BYTES {
                return Ok(None);
            }
            bytes.extend(chunk.to_vec());
        }
        Ok(Some(bytes))
    }
}
