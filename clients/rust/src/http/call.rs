//! One request: what it says, and for how long it may be held or resent.

use std::borrow::Cow;
use std::fmt;
use std::mem::replace;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use ureq::http::Method;

use crate::http::matching;
use crate::wire::Request;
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
#[derive(Clone)]
pub(crate) struct Call {
    pub method: Method,
    path: &'static str,
    /// The fields, for the body or else for the query.
    json: String,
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
    pub fn of<R: Request>(request: &R) -> Result<Self> {
        let json = serde_json::to_string(request).map_err(|e| Error::invalid(format!("{e}.")))?;
        Ok(Self {
            method: R::METHOD,
            path: R::PATH,
            json,
            mutates: R::METHOD != Method::GET,
            safe_to_resend: true,
            wait: None,
            longest_wait: None,
            ride_out: None,
            ride_out_overload: None,
            limit: None,
            abandoned: Arc::default(),
        })
    }

    pub fn waiting(mut self, until: Until) -> Self {
        (self.wait, self.ride_out_overload) = (Some(until), Some(until));
        self
    }

    /// Adds a field that varies between the pages of a list.
    pub fn add(&mut self, name: &str, value: impl Into<Value>) {
        self.json = with_field(&self.json, name, &value.into());
    }

    /// The path with its query, and the body, of an attempt that the service may hold for `wait`.
    pub fn render(&self, wait: Duration) -> (String, Option<Cow<'_, str>>) {
        // Rounded up, so that a wait does not end just short of its time.
        let wait_ms = millis(wait + Duration::from_micros(999));
        let json = match self.wait {
            Some(_) => with_field(&self.json, "wait_ms", &wait_ms.into()).into(),
            None => Cow::from(&self.json),
        };
        if self.method == Method::POST {
            return (self.path.to_owned(), Some(json));
        }
        let (mut target, mut separator) = (self.path.to_owned(), '?');
        for (name, value) in serde_json::from_str::<Map<_, _>>(&json).unwrap_or_default() {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let text = utf8_percent_encode(&text, NON_ALPHANUMERIC);
            target = match target.strip_suffix(&format!("{{{name}}}")) {
                Some(start) => format!("{start}{text}"),
                None => format!("{target}{}{name}={text}", replace(&mut separator, '&')),
            };
        }
        (target, None)
    }

    /// The request as an operation of a batch, in which nothing waits.
    pub fn as_op(&self) -> Result<Box<RawValue>> {
        let op = self.path.trim_start_matches("/v1/");
        let json = with_field(&self.json, "op", &op.into());
        RawValue::from_string(json).map_err(|error| Error::invalid(format!("{error}.")))
    }

    pub fn is_answered_by(&self, status: u16, answer: &str) -> bool {
        let route = format!("{} {}", self.method, self.path);
        matching::belongs(&route, &self.json, status == 200, answer)
    }
}

/// The fields are left out, since they may hold a secret.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

fn with_field(object: &str, name: &str, value: &Value) -> String {
    let start = object.strip_suffix('}').unwrap_or(object);
    let comma = if start == "{" { "" } else { "," };
    format!(r#"{start}{comma}"{name}":{value}}}"#)
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
