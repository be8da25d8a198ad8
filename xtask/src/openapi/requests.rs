//! Bodies and query parameters, from the fields that each operation declares.

use fencepost_protocol::input::Field;
use fencepost_protocol::request::{BATCH, Kind};
use fencepost_protocol::routes::{Route, Target};
use serde_json::{Value, json};

use super::{JSON, named};

/// What a batch can carry, with the `op` of each.
pub fn batched() -> impl Iterator<Item = (Kind, &'static str)> {
    (Kind::ALL.iter()).filter_map(|kind| Some((*kind, kind.operation().batch_op?)))
}

/// The schemas of all bodies, by name.
pub fn schemas() -> impl Iterator<Item = (String, Value)> {
    let bodies = (Kind::ALL.iter())
        .filter(|kind| kind.operation().route.0 == "POST")
        .map(|kind| (format!("{kind:?}Request"), kind.operation().input.schema()));
    let ops: Vec<_> = batched()
        .map(|(kind, op)| (format!("{kind:?}Op"), in_batch(kind, op)))
        .collect();
    let mut batch = BATCH.schema();
    batch["properties"]["ops"]["items"]["anyOf"] =
        ops.iter().map(|(name, _)| named(name)).collect();
    bodies.chain(ops).chain([("BatchRequest".into(), batch)])
}

/// What the route takes, with its keyword in an operation object.
pub fn input(route: &Route) -> Option<(&'static str, Value)> {
    let schema = match route.target {
        Target::Operation(kind) if route.method == "POST" => named(&format!("{kind:?}Request")),
        Target::Operation(kind) => {
            let each = kind.operation().input.fields.iter();
            return Some((
                "parameters",
                each.map(|field| parameter(route, *field)).collect(),
            ));
        }
        Target::Batch => named("BatchRequest"),
        Target::Mcp => json!({
            "type": "object",
            "required": ["jsonrpc", "method"],
            "properties": {
                "jsonrpc": {"type": "string", "enum": ["2.0"]},
                "id": {"type": ["string", "integer"]},
                "method": {"type": "string", "examples": ["tools/list", "ping"]},
                "params": {"type": "object"},
            },
        }),
        Target::Metrics | Target::Health | Target::OpenApi => return None,
    };
    let required = route.target != Target::Operation(Kind::Recover);
    Some((
        "requestBody",
        json!({"required": required, "content": {JSON: {"schema": schema}}}),
    ))
}

fn parameter(route: &Route, field: &dyn Field) -> Value {
    let (name, mut schema) = (field.name(), field.schema());
    let description = schema
        .as_object_mut()
        .and_then(|all| all.remove("description"));
    let is_in_path = route.path.ends_with(&format!("{{{name}}}"));
    if is_in_path {
        schema["minLength"] = 1.into();
    }
    json!({
        "name": name,
        "in": if is_in_path { "path" } else { "query" },
        "required": field.is_required(),
        "description": description,
        "schema": schema,
    })
}

/// An operation inside a batch, where nothing waits and nothing lists.
fn in_batch(kind: Kind, op: &str) -> Value {
    let input = kind.operation().input;
    let (mut schema, mut required) = (input.schema(), input.required());
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.remove("wait_ms");
        if kind == Kind::State {
            required.push("key");
            properties.retain(|name, _| required.contains(&name.as_str()));
        }
    }
    required.push("op");
    schema["required"] = required.into();
    schema["properties"]["op"] = json!({"type": "string", "enum": [op]});
    schema
}
