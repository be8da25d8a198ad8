//! The HTTP door to the operations.

pub mod metrics;
pub mod response;
#[cfg(target_arch = "wasm32")]
pub mod serve;

pub use crate::protocol::routes;
