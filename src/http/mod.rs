//! The HTTP door to the operations.

pub mod metrics;
pub mod response;
pub mod routes;
#[cfg(target_arch = "wasm32")]
pub mod serve;
