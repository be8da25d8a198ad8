//! The OpenAPI document.

pub const DOCUMENT: &str = "{}";
