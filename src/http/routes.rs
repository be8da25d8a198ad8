//! Which method and path lead where.

use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Kind;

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

const fn route(method: &'static str, path: &'static str, target: Target) -> Route {
    Route {
        method,
        path,
        target,
    }
}

const fn operation(method: &'static str, path: &'static str, kind: Kind) -> Route {
    route(method, path, Target::Operation(kind))
}

pub static ROUTES: [Route; 24] = [
    operation("POST", "/v1/write", Kind::Write),
    operation("POST", "/v1/renew", Kind::Renew),
    operation("POST", "/v1/acquire", Kind::Acquire),
    operation("POST", "/v1/claim", Kind::Claim),
    operation("POST", "/v1/release", Kind::Release),
    operation("POST", "/v1/check", Kind::Check),
    operation("POST", "/v1/leave", Kind::Leave),
    operation("POST", "/v1/revoke", Kind::Revoke),
    operation("POST", "/v1/reopen", Kind::Reopen),
    operation("POST", "/v1/recover", Kind::Recover),
    operation("GET", "/v1/lease", Kind::Lease),
    operation("GET", "/v1/leases", Kind::Leases),
    operation("GET", "/v1/state", Kind::State),
    operation("GET", "/v1/events", Kind::Events),
    operation("GET", "/v1/stats", Kind::Stats),
    operation("GET", "/v1/whoami", Kind::Whoami),
    operation("GET", "/v1/keys", Kind::Keys),
    operation("POST", "/v1/keys", Kind::CreateKey),
    operation("DELETE", "/v1/keys/{id}", Kind::DeleteKey),
    route("POST", "/v1/batch", Target::Batch),
    route("POST", "/mcp", Target::Mcp),
    route("GET", "/metrics", Target::Metrics),
    route("GET", "/healthz", Target::Health),
    route("GET", "/openapi.json", Target::OpenApi),
];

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
