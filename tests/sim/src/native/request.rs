//! A request to the native runtime, and its caller's end of the connection.

use std::cell::{Cell, RefCell};
use std::future::ready;
use std::rc::Rc;

use fencepost_worker::incoming::{Head, Incoming};
use fencepost_worker::protocol::refusal::Refusal;
use fencepost_worker::protocol::{body, limits};
use url::Url;

use super::{InvocationId, Response, Task};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// `target` is a path, with any query, on `http://localhost`.
    pub fn new(method: &str, target: &str) -> Self {
        Self {
            method: method.into(),
            url: Url::parse(&format!("http://localhost{target}")).expect("the target is a path"),
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    #[must_use]
    pub fn key(self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    #[must_use]
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }
}

/// An invocation that has been started.
#[derive(Clone)]
pub struct Pending {
    pub id: InvocationId,
    pub(super) response: Rc<RefCell<Option<Response>>>,
    pub(super) is_done: Rc<Cell<bool>>,
    pub(super) is_gone: Rc<Cell<bool>>,
}

impl Pending {
    pub fn is_done(&self) -> bool {
        self.is_done.get()
    }

    pub fn take_response(&self) -> Option<Response> {
        self.response.take()
    }

    /// Closes the connection. As on Cloudflare, the invocation goes on.
    pub fn hang_up(&self) {
        self.is_gone.set(true);
    }
}

/// The Worker's end.
pub(super) struct Connection {
    head: Head,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    pub pending: Pending,
}

impl Connection {
    pub fn new(request: Request, pending: Pending) -> Self {
        let head = Head {
            method: request.method,
            origin: request.url.origin().ascii_serialization(),
            path: request.url.path().into(),
            query: request.url.query().unwrap_or_default().into(),
        };
        Self {
            head,
            headers: request.headers,
            body: request.body,
            pending,
        }
    }
}

impl Incoming for Connection {
    fn head(&self) -> &Head {
        &self.head
    }

    /// A repeated header's values are joined, as `Headers.get` joins them.
    fn header(&self, name: &'static str) -> Option<String> {
        (self.headers.iter())
            .filter(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim().to_owned())
            .reduce(|first, second| format!("{first}, {second}"))
    }

    fn bytes(&self) -> Task<'_, Result<Vec<u8>, Refusal>> {
        let fitting = (self.body.len() <= limits::BODY_BYTES).then(|| self.body.clone());
        Box::pin(ready(fitting.ok_or_else(body::too_large)))
    }

    fn is_gone(&self) -> bool {
        self.pending.is_gone.get()
    }
}
