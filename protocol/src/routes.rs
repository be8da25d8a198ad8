//! Which method and path lead where.

use std::sync::LazyLock;

use crate::refusal::{Code, Refusal};
use crate::request::Kind;

/// The media type of `/metrics`.
pub const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Target {
    Operation(Kind),
    Batch,
    Metrics,
    Mcp,
    Health,
    OpenApi,
}

pub struct Route {
    pub method: &'static str,
    /// A final `{id}` stands for any one segment.
    pub path: &'static str,
    pub target: Target,
}

/// The routes that are not one operation.
const OTHERS: [((&str, &str), Target); 5] = [
    (("POST", "/v1/batch"), Target::Batch),
    (("POST", "/mcp"), Target::Mcp),
    (("GET", "/metrics"), Target::Metrics),
    (("GET", "/healthz"), Target::Health),
    (("GET", "/openapi.json"), Target::OpenApi),
];

pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    (Kind::ALL.iter())
        .map(|kind| (kind.operation().route, Target::Operation(*kind)))
        .chain(OTHERS)
        .map(|((method, path), target)| Route {
            method,
            path,
            target,
        })
        .collect()
});

impl Route {
    /// The segment of `path` that stands for `{id}`.
    pub fn id<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(self.path.strip_suffix("{id}")?)
            .filter(|id| !id.is_empty() && !id.contains('/'))
    }
}

/// Whether a request for `path` must bring a key, even to learn that nothing is there.
pub fn needs_key(path: &str) -> bool {
    path.starts_with("/v1/") || ["/v1", "/mcp", "/metrics"].contains(&path)
}

/// The route of a request. HEAD goes where GET does.
pub fn find(method: &str, path: &str) -> Result<&'static Route, Refusal> {
    let method = if method == "HEAD" { "GET" } else { method };
    let on_path = || {
        ROUTES
            .iter()
            .filter(|route| route.path == path || route.id(path).is_some())
    };
    if let Some(route) = on_path().find(|route| route.method == method) {
        return Ok(route);
    }
    let allow = on_path()
        .map(|route| route.method)
        .collect::<Vec<_>>()
        .join(", ");
    if allow.is_empty() {
        return Err(Refusal::new(
            Code::NotFound,
            "There is no such route. `GET /openapi.json` describes them all.",
        ));
    }
    let detail = format!("This route takes {allow}.");
    Err(Refusal::new(Code::MethodNotAllowed, detail).with(|facts| facts.allow = Some(allow)))
}
