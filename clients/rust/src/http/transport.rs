//! One request: its attempts, and the rule for sending the identical bytes again.

use std::io::ErrorKind;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use ureq::http::{HeaderValue, Request, Response, header};
use ureq::{Agent, Body};

use crate::http::call::{Call, Until};
use crate::http::gateway::Gateway;
use crate::leases::tenure::lock;
use crate::{Error, Problem, Result, clock};

/// The most that an answer may hold: a batch of 100 reads of the largest value.
const MAX_ANSWER_BYTES: u64 = 128 << 20;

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
    cause: Cause,
}

#[derive(PartialEq)]
enum Cause {
    /// Fencepost itself answered, and asked for the request to be sent again later.
    Overloaded,
    /// The request left, and something other than Fencepost ended it.
    Interrupted,
    Other,
}

pub(crate) struct Transport {
    /// The connections, and the process that they belong to.
    pub agent: Mutex<(Agent, u32)>,
    pub gateway: Gateway,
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
        let limit = call.limit.map_or(Until::Forever, Until::after);
        let mut retries_end = None;
        let mut ride_out = call.ride_out;
        let mut backoff = Duration::from_millis(100);
        let mut doubt = false;
        loop {
            let began = clock::now();
            let waits = self.wait_for(call) > Duration::from_millis(1);
            let failure = match self.attempt(call, limit.left()) {
                Ok(answer) => return Ok(Answer { doubt, ..answer }),
                Err(failure) => failure,
            };
            doubt |= failure.unknown && call.mutates;
            if failure.cause == Cause::Overloaded {
                ride_out = ride_out.or(call.ride_out_overload);
            }
            let took = clock::now() - began;
            let cut = failure.cause == Cause::Interrupted && waits && took.as_secs() >= 1;
            if cut {
                self.gateway.cut_after(took);
            }
            // A call that was cut short is no outage yet, so a shorter one is always tried.
            let first_cut = cut && retries_end.is_none();
            let retries = retries_end.get_or_insert_with(|| Until::after(self.retry_for));
            let budget = retries
                .left()
                .max(ride_out.map(Until::left).unwrap_or_default());
            let budget = budget.min(limit.left());
            match failure.retry_after {
                Some(least) if (least < budget || first_cut) && (call.safe_to_resend || !doubt) => {
                    std::thread::sleep(least.saturating_add(jitter(backoff)).min(budget));
                }
                _ => return Err(failure.error.in_doubt(doubt)),
            }
            if limit.left().is_zero() || call.abandoned.load(Ordering::Relaxed) {
                return Err(failure.error.in_doubt(doubt));
            }
            backoff = (backoff * 2).min(Duration::from_secs(2));
        }
    }

    /// Sends `call` once, and waits for its answer for `at_most`, or less if the timeout says so.
    pub fn attempt(&self, call: &Call, at_most: Duration) -> Result<Answer, Box<Failure>> {
        let wait = self.wait_for(call);
        // A held request is given up soon enough after its wait for the resend to keep its place.
        let timeout = match wait.as_secs() {
            0 => wait + self.timeout,
            _ => wait + self.timeout.min(Duration::from_secs(5)),
        };
        let sent = clock::now();
        let (response, body) = self
            .exchange(call, wait, timeout.min(at_most))
            .map_err(|error| self.unanswered(&error))?;
        if !call.is_answered_by(response.status().as_u16(), &body) {
            let detail = format!(
                "{} gave an answer that is not to this request.",
                self.route()
            );
            return Err(Box::new(Failure {
                error: Error::Unavailable(Problem::local("unavailable", detail)),
                unknown: true,
                retry_after: Some(Duration::ZERO),
                cause: Cause::Other,
            }));
        }
        if response.status() != 200 {
            return Err(self.refused(&response, &body).into());
        }
        Ok(Answer {
            body,
            sent,
            doubt: false,
        })
    }

    fn wait_for(&self, call: &Call) -> Duration {
        let wanted = call.wait.map(Until::left).unwrap_or_default();
        let longest = call
            .longest_wait
            .unwrap_or_else(|| self.gateway.longest_wait());
        wanted.min(longest)
    }

    /// A forked child gets connections of its own, or it could read its parent's answers.
    fn agent(&self) -> Agent {
        let mut agent = lock(&self.agent);
        if agent.1 != std::process::id() {
            *agent = (agent.0.config().new_agent(), std::process::id());
        }
        agent.0.clone()
    }

    /// Where requests go, for messages. A proxy's password is left out.
    fn route(&self) -> String {
        match self.agent().config().proxy() {
            Some(via) => format!(
                "{} through the proxy {}:{}",
                self.url,
                via.host(),
                via.port()
            ),
            None => self.url.clone(),
        }
    }

    fn exchange(
        &self,
        call: &Call,
        wait: Duration,
        timeout: Duration,
    ) -> Result<(Response<Body>, String), ureq::Error> {
        let (target, body) = call.render(wait);
        let head = Request::builder()
            .method(&call.method)
            .uri(format!("{}{target}", self.url))
            .header(header::AUTHORIZATION, &self.authorization);
        let mut response = match body.as_deref() {
            Some(body) => {
                let head = head.header(header::CONTENT_TYPE, "application/json");
                self.run(head.body(body)?, timeout)?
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
        let agent = self.agent();
        let request = agent.configure_request(request);
        let request = request.timeout_connect(Some(self.timeout));
        agent.run(request.timeout_global(Some(timeout)).build())
    }

    fn unanswered(&self, error: &ureq::Error) -> Failure {
        use ureq::Error::{ConnectProxyFailed, ConnectionFailed, HostNotFound, Http, Io, Rustls};
        let tls = match error {
            Rustls(tls) => Some(tls),
            Io(io) => io.get_ref().and_then(|inner| inner.downcast_ref()),
            _ => None,
        };
        let hopeless =
            matches!(tls, Some(rustls::Error::InvalidCertificate(_))) || matches!(error, Http(_));
        let never_sent = matches!(error, ureq::Error::Timeout(ureq::Timeout::Connect))
            || matches!(
                error,
                HostNotFound | ConnectionFailed | ConnectProxyFailed(_)
            )
            || matches!(error, Io(io) if io.kind() == ErrorKind::ConnectionRefused);
        let detail = format!("No answer from {}: {error}.", self.route());
        Failure {
            error: Error::Unavailable(Problem::local("unavailable", detail)),
            unknown: !hopeless && !never_sent,
            retry_after: (!hopeless).then_some(Duration::ZERO),
            cause: if never_sent {
                Cause::Other
            } else {
                Cause::Interrupted
            },
        }
    }

    fn refused(&self, response: &Response<Body>, body: &str) -> Failure {
        let status = response.status().as_u16();
        let mut problem = serde_json::from_str(body).unwrap_or_else(|_| {
            let detail = format!(
                "{} answered {status}, and not as Fencepost does.",
                self.route()
            );
            Problem::local("bad_answer", detail)
        });
        let overloaded = problem.status == Some(status)
            && matches!(problem.code.as_str(), "rate_limited" | "unavailable");
        problem.status = Some(status);
        let unknown =
            (status == 408 || status >= 500) && status != 507 && problem.code != "not_configured";
        if !unknown && status != 429 {
            return Failure {
                error: Error::from_refusal(problem),
                unknown,
                retry_after: None,
                cause: Cause::Other,
            };
        }
        // A gateway's Retry-After says nothing of the service, and can be longer than a lease.
        let seconds = response
            .headers()
            .get(header::RETRY_AFTER)
            .filter(|_| overloaded);
        let seconds = seconds.and_then(|value| value.to_str().ok()?.trim().parse().ok());
        let resend = problem.fields.get("safe_to_resend") != Some(&false.into());
        problem.code = "unavailable".to_owned();
        Failure {
            error: Error::Unavailable(problem),
            unknown,
            retry_after: resend.then(|| Duration::from_secs(seconds.unwrap_or(0u32).into())),
            cause: if overloaded {
                Cause::Overloaded
            } else {
                Cause::Interrupted
            },
        }
    }
}

/// A random duration up to `most`.
pub(crate) fn jitter(most: Duration) -> Duration {
    most.mul_f64(fastrand::f64())
}
