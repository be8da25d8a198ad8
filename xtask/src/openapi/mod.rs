//! `src/openapi.json`, so that the Worker ships the text and not the code that makes it.

mod problems;
mod requests;

use std::path::Path;

use anyhow::Result;
use fencepost_protocol::limits;
use fencepost_protocol::refusal::Problem;
use fencepost_protocol::routes::{METRICS_TYPE, ROUTES, Route, Target, needs_key};
use schemars::SchemaGenerator;
use serde_json::{Value, json};

use crate::{File, answers};

const JSON: &str = "application/json";

pub fn files(_: &Path) -> Result<Vec<File>> {
    let text = format!("{:#}\n", document());
    Ok(vec![File {
        path: "src/openapi.json".into(),
        text,
    }])
}

fn document() -> Value {
    let mut generator = answers::generator();
    generator.subschema_for::<Problem>();
    let mut paths = json!({});
    for route in ROUTES.iter() {
        paths[route.path][route.method.to_lowercase()] = operation(route, &mut generator);
    }
    let batch_results = batch_results(&mut generator);
    let mut schemas = generator.take_definitions(true);
    schemas.insert("BatchResults".into(), batch_results);
    schemas.insert("JsonRpcResponse".into(), json_rpc_response());
    schemas.extend(requests::schemas());
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Fencepost",
            "summary": "Leases with fencing tokens for AI agents",
            "description": conventions(),
            "version": env!("CARGO_PKG_VERSION"),
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "servers": [{"url": "/"}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": problems::shared_responses(),
            "securitySchemes": {"key": {
                "type": "http",
                "scheme": "bearer",
                "description": "The root key, `ADMIN_KEY`, or a scoped key from `POST /v1/keys`.",
            }},
        },
    })
}

fn conventions() -> String {
    format!(
        "Instants (`*_at`) are milliseconds since the epoch, and durations (`*_ms`) are milliseconds. \
         Names are compared after NFC, and their limits count bytes of UTF-8. \
         A body is at most {} bytes and {} levels deep.\n\n\
         Requests are shown in their plain form. The service also takes any `Content-Type`, \
         `null` for an optional field, and a whole number as `\"42\"` or `42.0`.\n\n\
         Answers may gain fields, and a list under `x-extensible-enum` may gain values: ignore those that you do not know.",
        limits::BODY_BYTES,
        limits::NESTING
    )
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let (id, summary) = match route.target {
        Target::Operation(kind) => (kind.operation().id, kind.operation().summary),
        Target::Batch => ("batch", "Carry out operations in order, in one round trip"),
        Target::Metrics => ("getMetrics", "Read the figures in Prometheus' text format"),
        Target::Mcp => ("mcp", "Send a message of the Model Context Protocol"),
        Target::Health => (
            "getHealth",
            "Read the version, without touching the database",
        ),
        Target::OpenApi => ("getOpenApi", "Read this document"),
    };
    let mut operation =
        json!({"operationId": id, "summary": summary, "responses": responses(route, generator)});
    if let Target::Operation(kind) = route.target {
        operation["description"] = match kind.needs_root() {
            true => "Needs the root key.".into(),
            false => format!("Needs at least the role `{}`.", kind.role().as_str()).into(),
        };
    }
    if !needs_key(route.path) {
        operation["security"] = json!([]);
    }
    if let Some((keyword, input)) = requests::input(route) {
        operation[keyword] = input;
    }
    operation
}

fn responses(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let rpc = named("JsonRpcResponse");
    let (media_type, schema) = match route.target {
        Target::Operation(kind) => match kind.answers(generator).as_slice() {
            [only] => (JSON, json!(only)),
            several => (JSON, json!({"anyOf": several})),
        },
        Target::Batch => (JSON, named("BatchResults")),
        Target::Metrics => (METRICS_TYPE, json!({"type": "string"})),
        Target::Mcp => (
            JSON,
            json!({"anyOf": [rpc, {"type": "array", "items": rpc}]}),
        ),
        Target::Health => (JSON, named("Health")),
        Target::OpenApi => (JSON, json!({"type": "object"})),
    };
    let mut responses = problems::responses(route);
    responses["200"] =
        json!({"description": "The answer.", "content": {media_type: {"schema": schema}}});
    if route.target == Target::Mcp {
        responses["202"] = json!({"description": "A notification was accepted."});
        responses["400"]["description"] =
            "A JSON-RPC error, or a problem with the body as a whole.".into();
        responses["404"]["description"] = "There is no such method.".into();
        for status in ["400", "404"] {
            responses[status]["content"][JSON]["schema"] = rpc.clone();
        }
    }
    responses
}

fn batch_results(generator: &mut SchemaGenerator) -> Value {
    let mut bodies: Vec<Value> = requests::batched()
        .flat_map(|(kind, _)| kind.answers(generator))
        .map(Value::from)
        // A batch reads single keys, not lists.
        .filter(|body| *body != named("EntryPage"))
        .chain([named("Problem")])
        .collect();
    bodies.sort_by_key(Value::to_string);
    bodies.dedup();
    json!({
        "type": "object",
        "required": ["results"],
        "properties": {"results": {"type": "array", "items": {
            "type": "object",
            "required": ["status", "body"],
            "properties": {"status": whole(), "body": {"anyOf": bodies}},
        }}},
    })
}

fn json_rpc_response() -> Value {
    json!({
        "type": "object",
        "required": ["jsonrpc"],
        "properties": {
            "jsonrpc": {"type": "string"},
            "id": {"type": ["string", "integer"]},
            "result": {"type": "object"},
            "error": {
                "type": "object",
                "required": ["code", "message"],
                "properties": {"code": {"type": "integer"}, "message": {"type": "string"}, "data": {}},
            },
        },
    })
}

fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn whole() -> Value {
    json!({"type": "integer", "format": "int64", "minimum": 0})
}
