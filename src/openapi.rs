//! The OpenAPI document. `npm run generate` writes it, and the lint fails when it is stale.

pub const DOCUMENT: &str = include_str!("openapi.json");
