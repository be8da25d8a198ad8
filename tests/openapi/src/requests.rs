//! Bodies and query parameters, from the fields that each operation takes.

use fencepost_worker::http::routes::{ROUTES, Route, Target};
use fencepost_worker::protocol::limits;
use fencepost_worker::protocol::request::Kind;
use serde_json::{Value, json};

use crate::fields::field;
use crate::schema::{Schema, any, any_named, extend, list, named, object, text, word};

/// What a batch can carry. The `op` of each is its name in lower case.
pub const BATCHED: [Kind; 11] = [
    Kind::Acquire,
    Kind::Claim,
    Kind::Renew,
    Kind::Release,
    Kind::Write,
    Kind::Check,
    Kind::Revoke,
    Kind::Reopen,
    Kind::Leave,
    Kind::Lease,
    Kind::State,
];

pub fn schemas() -> Vec<(String, Value)> {
    let posted = ROUTES.iter().filter_map(|route| match route.target {
        Target::Operation(kind) if route.method == "POST" => Some(kind),
        _ => None,
    });
    let bodies = posted.map(|kind| (format!("{kind:?}Request"), body(kind)));
    let ops = BATCHED.map(|kind| (format!("{kind:?}Op"), op(kind)));
    let names = ops.each_ref().map(|(name, _)| name.as_str());
    let each = list(any_named(&names))
        .with("minItems", 1)
        .with("maxItems", limits::OPS_PER_BATCH);
    let batch = object([("ops", each)]).with("additionalProperties", false);
    (bodies.chain(ops))
        .chain([("BatchRequest".into(), batch)])
        .collect()
}

/// Adds what the route takes to its operation object.
pub fn add(operation: Value, route: &Route) -> Value {
    let schema = match route.target {
        Target::Operation(kind) if route.method == "POST" => named(&format!("{kind:?}Request")),
        Target::Operation(kind) => {
            let each = kind.fields().iter();
            let parameters: Value = each.map(|name| parameter(route, kind, name)).collect();
            return operation.with("parameters", parameters);
        }
        Target::Batch => named("BatchRequest"),
        Target::Mcp => object([
            ("jsonrpc", word(&["2.0"])),
            ("id?", json!({"type": ["string", "integer"]})),
            ("method", text().with("examples", ["tools/list", "ping"])),
            ("params?", json!({"type": "object"})),
        ]),
        Target::Metrics | Target::Health | Target::OpenApi => return operation,
    };
    operation.with(
        "requestBody",
        json!({
            "required": route.target != Target::Operation(Kind::Recover),
            "content": {"application/json": {"schema": schema}},
        }),
    )
}

fn required(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Acquire => &["holder"],
        Kind::Claim => &["leases", "holder"],
        Kind::Renew | Kind::Release => &["token", "secret"],
        Kind::Write => &["lease", "token", "secret"],
        Kind::Check | Kind::Revoke | Kind::Reopen => &["lease", "token"],
        Kind::Leave => &["secret"],
        Kind::Lease | Kind::State => &["lease"],
        Kind::CreateKey => &["name", "role", "prefixes"],
        Kind::DeleteKey => &["id"],
        Kind::Leases | Kind::Events | Kind::Stats | Kind::Whoami | Kind::Keys | Kind::Recover => {
            &[]
        }
    }
}

fn parameter(route: &Route, kind: Kind, name: &str) -> Value {
    let mut schema = field(kind, name);
    let description = schema
        .as_object_mut()
        .and_then(|all| all.remove("description"));
    json!({
        "name": name,
        "in": if route.path.ends_with(&format!("{{{name}}}")) { "path" } else { "query" },
        "required": required(kind).contains(&name),
        "description": description,
        "schema": schema,
    })
}

fn body(kind: Kind) -> Value {
    let ignored = any()
        .with("x-ignored", true)
        .about("Accepted so that a grant can be posted back as it came.");
    let each = |name: &&'static str| (*name, field(kind, name));
    let properties: Value = (kind.ignored_fields().iter())
        .map(|name| (*name, ignored.clone()))
        .chain(kind.fields().iter().map(each))
        .collect();
    let body = json!({
        "type": "object",
        "properties": properties,
        "required": required(kind),
        "additionalProperties": false,
    });
    let (keyword, choices): (_, &[&str]) = match kind {
        Kind::Acquire => ("oneOf", &["lease", "leases"]),
        Kind::Renew | Kind::Release => ("oneOf", &["lease", "leases", "grants"]),
        Kind::Write => ("anyOf", &["set", "delete"]),
        _ => return body,
    };
    let choices = choices.iter().map(|name| json!({"required": [name]}));
    body.with(keyword, choices.collect::<Value>())
}

/// An operation inside a batch, where nothing waits and nothing lists.
fn op(kind: Kind) -> Value {
    let mut schema = match kind {
        Kind::State => object(["lease", "key"].map(|name| (name, field(kind, name))))
            .with("additionalProperties", false),
        _ => body(kind),
    };
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.remove("wait_ms");
    }
    extend(
        schema,
        [("op", word(&[&format!("{kind:?}").to_lowercase()]))],
    )
}
