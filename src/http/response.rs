//! From answers and refusals to statuses, headers and bodies.

use serde::Serialize;

use crate::protocol::answer::{Answer, Reply};
use crate::protocol::refusal::{Code, Problem, Refusal};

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
                status: refusal.code.status(),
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
            refusal.code.status(),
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

/// Our answers have text keys only, so writing one cannot fail.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
