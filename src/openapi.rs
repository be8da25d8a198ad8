//! The OpenAPI document. `cargo run -p fencepost-openapi` generates it, and a test fails when it is stale.

pub const DOCUMENT: &str = include_str!("openapi.json");
