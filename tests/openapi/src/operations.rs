//! One operation object for each route.

use fencepost_worker::http::metrics;
use fencepost_worker::http::response::JSON;
use fencepost_worker::http::routes::{Route, Target, needs_key};
use fencepost_worker::protocol::request::Kind;
use serde_json::{Value, json};

use crate::schema::{Schema, any_named, list, named, text};
use crate::{answers, problems, requests};

pub fn describe(route: &Route) -> Value {
    let (id, summary) = words(route.target);
    let mut operation =
        json!({"operationId": id, "summary": summary, "responses": responses(route)});
    if let Target::Operation(kind) = route.target {
        operation["description"] = match kind {
            Kind::Recover => "Needs the root key.".into(),
            _ => format!("Needs at least the role `{}`.", kind.role().as_str()).into(),
        };
    }
    if !needs_key(route.path) {
        operation["security"] = json!([]);
    }
    requests::add(operation, route)
}

/// The operation's id, which generated clients use as a name, and its summary.
fn words(target: Target) -> (&'static str, &'static str) {
    match target {
        Target::Operation(kind) => match kind {
            Kind::Acquire => ("acquire", "Acquire one lease, or several at once"),
            Kind::Claim => ("claim", "Acquire any one lease of a list"),
            Kind::Renew => ("renew", "Extend a grant, keeping its token"),
            Kind::Release => ("release", "Give up, finish or hand over a lease"),
            Kind::Write => ("write", "Change state under a live grant, all keys or none"),
            Kind::Check => ("check", "Ask whether a token is live, as advice only"),
            Kind::Revoke => ("revoke", "End someone's grant"),
            Kind::Reopen => ("reopen", "Make a completed lease free again"),
            Kind::Leave => ("leave", "Give up a place in the queue"),
            Kind::Lease => ("getLease", "Read a lease and its queue"),
            Kind::Leases => ("listLeases", "List leases by name"),
            Kind::State => (
                "getState",
                "Read one key of a lease's state, or list its keys",
            ),
            Kind::Events => ("listEvents", "Read or watch the history, oldest first"),
            Kind::Stats => ("getStats", "Read figures for the key's prefixes"),
            Kind::Whoami => ("whoami", "Describe the caller's key"),
            Kind::CreateKey => ("createKey", "Mint a scoped key"),
            Kind::Keys => ("listKeys", "List scoped keys"),
            Kind::DeleteKey => ("deleteKey", "Delete a scoped key, with effect at once"),
            Kind::Recover => ("recover", "After a restore, revoke every grant"),
        },
        Target::Batch => ("batch", "Carry out operations in order, in one round trip"),
        Target::Metrics => ("getMetrics", "Read the figures in Prometheus' text format"),
        Target::Mcp => ("mcp", "Send a message of the Model Context Protocol"),
        Target::Health => (
            "getHealth",
            "Read the version, without touching the database",
        ),
        Target::OpenApi => ("getOpenApi", "Read this document"),
    }
}

fn responses(route: &Route) -> Value {
    let rpc = || named("JsonRpcResponse");
    let (media_type, schema) = match route.target {
        Target::Operation(kind) => (JSON, any_named(answers::shapes(kind))),
        Target::Batch => (JSON, named("BatchResults")),
        Target::Metrics => (metrics::CONTENT_TYPE, text()),
        Target::Mcp => (JSON, json!({"anyOf": [rpc(), list(rpc())]})),
        Target::Health => (JSON, named("Health")),
        Target::OpenApi => (JSON, json!({"type": "object"})),
    };
    let answer = json!({"description": "The answer.", "content": {media_type: {"schema": schema}}});
    let mut responses = problems::responses(route).with("200", answer);
    if route.target == Target::Mcp {
        responses["202"] = json!({"description": "A notification was accepted."});
        responses["400"]["description"] =
            "A JSON-RPC error, or a problem with the body as a whole.".into();
        responses["404"]["description"] = "There is no such method.".into();
        for status in ["400", "404"] {
            responses[status]["content"][JSON]["schema"] = rpc();
        }
    }
    responses
}
