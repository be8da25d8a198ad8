//! One request: its attempts, and the rule for sending the identical bytes again.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::{HeaderValue, Method, Request, Response, header};
use ureq::{Agent, Body};

use crate::{Error, Problem, Result};

/// The most that an answer may hold: a batch of 100 reads of the largest value.
const MAX_ANSWER_BYTES: u64 = 128 << 20;

/// A request, serialised once, so that every attempt sends the same bytes.
pub(crate) struct Call {
    method: Method,
    target: String,
    body: Option<String>,
    pub mutates: bool,
    /// False where a second copy would take effect a second time.
    pub safe_to_resend: bool,
    /// How long the server was asked to hold the request.
    pub wait: Duration,
    /// A bound on all attempts together.
    pub limit: Option<Duration>,
}

impl Call {
    pub fn new(method: Method, target: String) -> Self {
        Self {
            mutates: method != Method::GET,
            method,
            target,
            body: None,
            safe_to_resend: true,
            wait: Duration::ZERO,
            limit: None,
        }
    }

    pub fn get(path: &str, query: &[(&str, Option<&str>)]) -> Self {
        let mut target = path.to_owned();
        for (name, value) in query {
            if let Some(value) = value {
                let separator = if target.contains('?') { '&' } else { '?' };
                target += &format!("{separator}{name}={}", escape(value));
            }
        }
        Self::new(Method::GET, target)
    }

    pub fn post(path: &str, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_string(body).map_err(|e| Error::invalid(format!("{e}.")))?;
        Ok(Self {
            body: Some(body),
            ..Self::new(Method::POST, path.to_owned())
        })
    }
}

/// A 200.
pub(crate) struct Answer<T = String> {
    pub body: T,
    /// When the attempt that was answered left. Deadlines count from here.
    pub sent: Instant,
    /// An earlier attempt of a mutation has an unknown outcome.
    pub doubt: bool,
}

impl Answer {
    pub fn parse<T: DeserializeOwned>(self, call: &Call) -> Result<Answer<T>> {
        let body = serde_json::from_str(&self.body).map_err(|error| {
            // The message of a serde error may quote the answer, and so a secret.
            let column = error.column();
            let detail = format!("The answer is not Fencepost's (at column {column}).");
            Error::bad_answer(detail).in_doubt(call.mutates)
        })?;
        Ok(Answer {
            body,
            sent: self.sent,
            doubt: self.doubt,
        })
    }
}

/// An attempt that was not answered with a 200.
pub(crate) struct Failure {
    pub error: Error,
    /// The request may have reached the database.
    unknown: bool,
    /// The least pause before the next attempt, or `None` if there should be none.
    pub retry_after: Option<Duration>,
}

pub(crate) struct Transport {
    pub agent: Agent,
    pub url: String,
    pub authorization: HeaderValue,
    pub timeout: Duration,
    pub retry_for: Duration,
}

impl Transport {
    pub fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<Answer<T>> {
        self.send(call)?.parse(call)
    }

    /// Sends `call` until it is answered, refused or out of time.
    pub fn send(&self, call: &Call) -> Result<Answer> {
        let began = Instant::now();
        let left = || {
            call.limit
                .map_or(Duration::MAX, |limit| limit.saturating_sub(began.elapsed()))
        };
        let mut first_failure = None;
        let mut backoff = Duration::from_millis(100);
        let mut doubt = false;
        loop {
            let failure = match self.attempt(call, left()) {
                Ok(answer) => return Ok(Answer { doubt, ..answer }),
                Err(failure) => failure,
            };
            doubt |= failure.unknown && call.mutates;
            let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
            let budget = self.retry_for.saturating_sub(failing_for).min(left());
            match failure.retry_after {
                Some(least) if least < budget && (call.safe_to_resend || !doubt) => {
                    std::thread::sleep(least.saturating_add(jitter(backoff)).min(budget));
                }
                _ => return Err(failure.error.in_doubt(doubt)),
            }
            if left().is_zero() {
                return Err(failure.error.in_doubt(doubt));
            }
            backoff = (backoff * 2).min(Duration::from_secs(2));
        }
    }

    /// Sends `call` once, and waits for its answer for `at_most`, or less if the timeout says so.
    pub fn attempt(&self, call: &Call, at_most: Duration) -> Result<Answer, Box<Failure>> {
        let timeout = match call.wait {
            Duration::ZERO => self.timeout,
            wait => wait + self.timeout.min(Duration::from_secs(5)),
        };
        let sent = Instant::now();
        let (response, body) = self
            .exchange(call, timeout.min(at_most))
            .map_err(|error| self.unanswered(&error))?;
        if response.status() != 200 {
            return Err(self.refused(&response, &body).into());
        }
        Ok(Answer {
            body,
            sent,
            doubt: false,
        })
    }

    fn exchange(
        &self,
        call: &Call,
        timeout: Duration,
    ) -> Result<(Response<Body>, String), ureq::Error> {
        let head = Request::builder()
            .method(&call.method)
            .uri(format!("{}{}", self.url, call.target))
            .header(header::AUTHORIZATION, &self.authorization);
        let mut response = match &call.body {
            Some(body) => {
                let head = head.header(header::CONTENT_TYPE, "application/json");
                self.run(head.body(body.as_str())?, timeout)?
            }
            None => self.run(head.body(())?, timeout)?,
        };
        let reader = response.body_mut().with_config().limit(MAX_ANSWER_BYTES);
        let body = String::from_utf8_lossy(&reader.read_to_vec()?).into_owned();
        Ok((response, body))
    }

    fn run(
        &self,
        request: Request<impl ureq::AsSendBody>,
        timeout: Duration,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = self.agent.configure_request(request);
        self.agent
            .run(request.timeout_global(Some(timeout)).build())
    }

    fn unanswered(&self, error: &ureq::Error) -> Failure {
        use ureq::Error::{ConnectionFailed, HostNotFound, Http, Io, Rustls};
        let tls = match error {
            Rustls(tls) => Some(tls),
            Io(io) => io.get_ref().and_then(|inner| inner.downcast_ref()),
            _ => None,
        };
        let hopeless =
            matches!(tls, Some(rustls::Error::InvalidCertificate(_))) || matches!(error, Http(_));
        let never_sent = matches!(error, HostNotFound | ConnectionFailed)
            || matches!(error, Io(io) if io.kind() == ErrorKind::ConnectionRefused);
        let detail = format!("No answer from {}: {error}.", self.url);
        Failure {
            error: Error::Unavailable(Problem::local("unavailable", detail)),
            unknown: !hopeless && !never_sent,
            retry_after: (!hopeless).then_some(Duration::ZERO),
        }
    }

    fn refused(&self, response: &Response<Body>, body: &str) -> Failure {
        let status = response.status().as_u16();
        let mut problem = serde_json::from_str(body).unwrap_or_else(|_| {
            let detail = format!("{} answered {status}, and not as Fencepost does.", self.url);
            Problem::local("bad_answer", detail)
        });
        problem.status = Some(status);
        let unknown =
            (status == 408 || status >= 500) && status != 507 && problem.code != "not_configured";
        if !unknown && status != 429 {
            return Failure {
                error: Error::from_refusal(problem),
                unknown,
                retry_after: None,
            };
        }
        let seconds = response.headers().get(header::RETRY_AFTER);
        let seconds = seconds.and_then(|value| value.to_str().ok()?.trim().parse().ok());
        let resend = problem.fields.get("safe_to_resend") != Some(&false.into());
        problem.code = "unavailable".to_owned();
        Failure {
            error: Error::Unavailable(problem),
            unknown,
            retry_after: resend.then(|| Duration::from_secs(seconds.unwrap_or(0u32).into())),
        }
    }
}

/// A random duration up to `most`.
pub(crate) fn jitter(most: Duration) -> Duration {
    most.mul_f64(fastrand::f64())
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
