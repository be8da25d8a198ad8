//! Starts the service for a test, and talks to it.
//!
//! There are two back ends. By default the service runs in this process, on SQLite and a virtual
//! clock. With `FENCEPOST_TEST_BACKEND=workerd`, or through [`workerd`], it is the built Worker on
//! workerd and D1, run by the Node programs in `tests/server`.
//!
//! Every function here panics on a failure of its own, which fails the test that called it.

#![cfg_attr(not(feature = "in-process"), allow(dead_code))]

mod answer;
mod calls;
mod client;
mod control;
mod cost;
#[cfg(feature = "in-process")]
mod in_process;
mod json;
mod node;
mod probe;
mod proxy;
mod requests;
mod server;
pub mod tables;
mod time;
mod timeline;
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
pub use server::{Builder, Server, StorageCopy, is_in_process, shared};
pub use time::{alongside, at_once, eventually, now, sleep_ms};
pub use waiter::Waiter;

/// The top of the checkout.
pub fn root() -> PathBuf {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(2).expect("a checkout").to_owned()
}
