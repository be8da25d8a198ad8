//! One request: what it says, and for how long it may be held or resent.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use ureq::http::Method;

use crate::http::matching;
use crate::{Error, Result, clock};

/// The end of a wait.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Until {
    At(Instant),
    Forever,
}

impl Until {
    pub fn after(duration: Duration) -> Self {
        clock::now()
            .checked_add(duration)
            .map_or(Self::Forever, Self::At)
    }

    pub fn left(self) -> Duration {
        match self {
            Self::At(instant) => instant.saturating_duration_since(clock::now()),
            Self::Forever => Duration::MAX,
        }
    }
}

/// A request, serialised once, so that every attempt sends the same bytes but for `wait_ms`.
pub(crate) struct Call {
    pub method: Method,
    path: String,
    query: BTreeMap<String, String>,
    body: Option<String>,
    pub mutates: bool,
    /// False where a second copy would take effect a second time.
    pub safe_to_resend: bool,
    /// The service is to hold the request for as long as it may, up to then.
    pub wait: Option<Until>,
    /// A bound on how long one attempt is held.
    pub longest_wait: Option<Duration>,
    /// Resending goes on up to then, if that is later than the client's `retry_for`.
    pub ride_out: Option<Until>,
    /// The same, once the service has said that it is overloaded.
    pub ride_out_overload: Option<Until>,
    /// A bound on all attempts together.
    pub limit: Option<Duration>,
    /// Set from another thread, to stop the resending.
    pub abandoned: Arc<AtomicBool>,
}

impl Call {
    pub fn new(method: Method, path: String) -> Self {
        Self {
            mutates: method != Method::GET,
            method,
            path,
            query: BTreeMap::new(),
            body: None,
            safe_to_resend: true,
            wait: None,
            longest_wait: None,
            ride_out: None,
            ride_out_overload: None,
            limit: None,
            abandoned: Arc::default(),
        }
    }

    pub fn get(path: &str, query: &[(&str, Option<&str>)]) -> Self {
        let given = |(name, value): &(&str, Option<&str>)| {
            value.map(|value| ((*name).to_owned(), value.to_owned()))
        };
        Self {
            query: query.iter().filter_map(given).collect(),
            ..Self::new(Method::GET, path.to_owned())
        }
    }

    pub fn post(path: &str, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_string(body).map_err(|e| Error::invalid(format!("{e}.")))?;
        Ok(Self {
            body: Some(body),
            ..Self::new(Method::POST, path.to_owned())
        })
    }

    pub fn waiting(mut self, until: Until) -> Self {
        (self.wait, self.ride_out_overload) = (Some(until), Some(until));
        self
    }

    /// The path with its query, and the body, of an attempt that the service may hold for `wait`.
    pub fn render(&self, wait: Duration) -> (String, Option<Cow<'_, str>>) {
        let pair = |(name, value): (&String, &String)| format!("{name}={}", escape(value));
        let mut pairs: Vec<_> = self.query.iter().map(pair).collect();
        let mut body = self.body.as_deref().map(Cow::from);
        // Rounded up, so that a wait does not end just short of its time.
        let wait_ms = wait.as_micros().div_ceil(1000);
        match (
            self.wait,
            self.body.as_ref().and_then(|it| it.strip_suffix('}')),
        ) {
            (None, _) => {}
            (_, Some(fields)) => body = Some(format!(r#"{fields},"wait_ms":{wait_ms}}}"#).into()),
            (_, None) => pairs.push(format!("wait_ms={wait_ms}")),
        }
        let separator = if pairs.is_empty() { "" } else { "?" };
        (format!("{}{separator}{}", self.path, pairs.join("&")), body)
    }

    pub fn is_answered_by(&self, status: u16, answer: &str) -> bool {
        let op = self.path.rsplit('/').next().unwrap_or_default();
        let query = serde_json::json!(self.query).to_string();
        matching::belongs(op, self.body.as_ref().unwrap_or(&query), status, answer)
    }
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
