//! From answers and refusals to statuses, headers and bodies.

use serde::Serialize;

use crate::protocol::answer::{Answer, Reply};
use crate::protocol::refusal::{Code, Facts, Refusal};

pub const JSON: &str = "application/json";

pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    /// Any headers besides the type. They never hold a caller's text.
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Response {
    pub fn new(status: u16, content_type: &'static str, body: String) -> Self {
        Self {
            status,
            content_type,
            headers: Vec::new(),
            body,
        }
    }

    pub fn json(status: u16, body: &impl Serialize) -> Self {
        Self::new(status, JSON, to_json(body))
    }

    pub fn of_batch(replies: &[Reply]) -> Self {
        #[derive(Serialize)]
        struct Results<'a> {
            results: Vec<Body<'a>>,
        }
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Body<'a> {
            Answer { status: u16, body: &'a Answer },
            Problem { status: u16, body: Problem<'a> },
        }
        let each = replies.iter().map(|reply| match reply {
            Ok(body) => Body::Answer { status: 200, body },
            Err(refusal) => Body::Problem {
                status: status(refusal.code),
                body: refusal.into(),
            },
        });
        Self::json(
            200,
            &Results {
                results: each.collect(),
            },
        )
    }
}

impl From<&Refusal> for Response {
    fn from(refusal: &Refusal) -> Self {
        let mut response = Self::new(
            status(refusal.code),
            "application/problem+json",
            to_json(&Problem::from(refusal)),
        );
        let headers = &mut response.headers;
        headers.extend(
            refusal
                .facts
                .retry_after
                .map(|seconds| ("retry-after", seconds.to_string())),
        );
        headers.extend(refusal.facts.allow.clone().map(|allow| ("allow", allow)));
        headers.extend(
            (refusal.code == Code::Unauthorized).then(|| ("www-authenticate", "Bearer".into())),
        );
        response
    }
}

/// A refusal as RFC 9457 writes it.
#[derive(Serialize)]
pub struct Problem<'a> {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    code: Code,
    detail: &'a str,
    #[serde(flatten)]
    facts: &'a Facts,
}

impl<'a> From<&'a Refusal> for Problem<'a> {
    fn from(refusal: &'a Refusal) -> Self {
        let (status, title) = status_line(refusal.code);
        Self {
            r#type: "about:blank",
            title,
            status,
            code: refusal.code,
            detail: &refusal.detail,
            facts: &refusal.facts,
        }
    }
}

pub fn status(code: Code) -> u16 {
    status_line(code).0
}

/// The one mapping from refusals to statuses.
fn status_line(code: Code) -> (u16, &'static str) {
    match code {
        Code::InvalidRequest => (400, "Bad Request"),
        Code::Unauthorized => (401, "Unauthorized"),
        Code::Forbidden | Code::WrongSecret => (403, "Forbidden"),
        Code::NotFound => (404, "Not Found"),
        Code::MethodNotAllowed => (405, "Method Not Allowed"),
        Code::Held
        | Code::SecretReused
        | Code::AllCompleted
        | Code::UnknownToken
        | Code::StaleToken
        | Code::LeaseExpired
        | Code::LeaseReleased
        | Code::LeaseRevoked
        | Code::LeaseCompleted
        | Code::SeqUsed
        | Code::NotCompleted
        | Code::NameTaken => (409, "Conflict"),
        Code::CursorGone => (410, "Gone"),
        Code::TooLarge => (413, "Content Too Large"),
        Code::RateLimited => (429, "Too Many Requests"),
        Code::NotConfigured | Code::Unavailable => (503, "Service Unavailable"),
        Code::QuotaExceeded => (507, "Insufficient Storage"),
    }
}

/// Our answers have text keys only, so writing one cannot fail.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
