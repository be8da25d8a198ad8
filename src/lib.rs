//! Fencepost: leases with fencing tokens, as a Cloudflare Worker over D1.
//!
//! A request goes one way: bytes, a validated request ([`protocol`]), SQL
//! statements ([`store`]), one round trip, rows, an outcome, bytes ([`http`]).
//! [`server::serve`] is the way in. Everything runs over [`service::Runtime`], and so
//! builds natively too, except `edge`, which implements that trait on Cloudflare.

pub mod auth;
#[cfg(target_arch = "wasm32")]
mod edge;
pub mod http;
pub mod incoming;
mod mcp;
pub mod openapi;
pub mod server;
pub mod service;
pub mod store;

pub use fencepost_protocol as protocol;
