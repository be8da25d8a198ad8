//! Starts the built Worker on workerd and D1, and talks to it over HTTP.
//!
//! The server, the probe and the proxy are the Node programs in `tests/server`. Every function here
//! panics on a failure of the harness itself, which fails the test that called it.

mod answer;
mod client;
mod node;
mod probe;
mod proxy;
mod server;

use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

pub use answer::Answer;
pub use client::Client;
pub use probe::{BellCall, Fault, Invocation, Probe, Statement, Trip};
pub use proxy::{Proxy, Rule};
pub use serde_json::{Value, json};
pub use server::{Builder, Server, StorageCopy, shared};

/// The top of the checkout.
pub fn root() -> PathBuf {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(2).expect("a checkout").to_owned()
}

/// `stem` and 16 random characters: a name no other test uses, and long enough for a secret.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{:016x}", fastrand::u64(..))
}

/// The object `base` with the fields of `more` added or replaced.
pub fn with(base: &Value, more: Value) -> Value {
    let (Value::Object(mut fields), Value::Object(more)) = (base.clone(), more) else {
        panic!("only objects can be merged");
    };
    fields.extend(more);
    Value::Object(fields)
}

/// Waits for a condition, for long enough that a loaded machine does not fail the test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "waited 60 s until {what}");
        thread::sleep(Duration::from_millis(25));
    }
}

/// Runs `task(0)` to `task(count - 1)` on threads that start together.
pub fn at_once<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, task) = (&Barrier::new(count), &task);
    thread::scope(|scope| {
        let start = |index| {
            scope.spawn(move || {
                barrier.wait();
                task(index)
            })
        };
        let threads: Vec<_> = (0..count).map(start).collect();
        threads
            .into_iter()
            .map(|thread| thread.join())
            .map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
