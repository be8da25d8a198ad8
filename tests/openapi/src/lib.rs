//! Generates `src/openapi.json`, so that the Worker ships the text and not the code that makes it.
//!
//! Routes, request fields, roles, limits, codes and statuses come from the Worker's crate.
//! The answers are described here, and `test_answers.py` holds them to real ones.

mod answers;
mod fields;
mod operations;
mod problems;
mod requests;
mod schema;

use fencepost_worker::http::routes::ROUTES;
use fencepost_worker::protocol::limits;
use serde_json::{Value, json};

pub fn document() -> Value {
    let mut paths = json!({});
    for route in &ROUTES {
        paths[route.path][route.method.to_lowercase()] = operations::describe(route);
    }
    let schemas: Value = (answers::schemas().into_iter())
        .chain(problems::schemas())
        .map(|(name, schema)| (name.to_owned(), schema))
        .chain(requests::schemas())
        .collect();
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
