//! A request as the runtime hands it over.

use wasm_bindgen::prelude::*;
use worker::js_sys::{ArrayBuffer, JsString, Promise, Uint8Array};
use worker::wasm_bindgen_futures::JsFuture;
use worker::web_sys;

use super::js::interned;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::{body, limits};

#[wasm_bindgen]
extern "C" {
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

pub struct Incoming {
    request: web_sys::Request,
    headers: Headers,
    pub method: String,
    url: String,
}

impl Incoming {
    pub fn new(request: web_sys::Request) -> Self {
        Self {
            headers: request.headers().unchecked_into(),
            method: request.method(),
            url: request.url(),
            request,
        }
    }

    /// The scheme and host, the path, and the query.
    pub fn url(&self) -> (&str, &str, &str) {
        let (address, query) = self.url.split_once('?').unwrap_or((&self.url, ""));
        let path_start = address
            .match_indices('/')
            .nth(2)
            .map_or(address.len(), |(index, _)| index);
        let (origin, path) = address
            .split_at_checked(path_start)
            .unwrap_or((address, ""));
        (origin, path, query)
    }

    pub fn header(&self, name: &'static str) -> Option<String> {
        self.headers.get(&interned(name)).ok().flatten()
    }

    /// Whether the runtime has noticed the caller hang up.
    pub fn is_gone(&self) -> bool {
        self.request.signal().aborted()
    }

    /// The body. No more than the limit is ever held, whatever the caller sends.
    pub async fn bytes(&self) -> Result<Vec<u8>, Refusal> {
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
