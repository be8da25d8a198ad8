//! The operations as an HTTP API.

pub mod metrics;
pub mod response;
pub mod serve;

pub use crate::protocol::routes;
