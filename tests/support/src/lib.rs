//! Starts the service for a test, and talks to it.
//!
//! The server, the probe and the proxy are the Node programs in `tests/server`. Every function here
//! panics on a failure of its own, which fails the test that called it.

mod answer;
mod calls;
mod client;
mod cost;
mod json;
mod node;
mod probe;
mod proxy;
mod requests;
mod server;
pub mod tables;
mod time;
mod waiter;
pub mod workerd;

use std::path::{Path, PathBuf};

pub use answer::{Answer, invalid};
pub use calls::MUTATIONS;
pub use client::{Client, Pending};
pub use cost::*;
pub use json::*;
pub use probe::{BellCall, Fault, Invocation, Probe, Statement, Trip};
pub use proxy::{Proxy, Rule};
pub use requests::*;
pub use serde_json::{Value, json};
pub use server::{Builder, Server, StorageCopy, shared};
pub use time::{alongside, at_once, eventually, now, sleep_ms};
pub use waiter::Waiter;

/// The top of the checkout.
pub fn root() -> PathBuf {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(2).expect("a checkout").to_owned()
}
