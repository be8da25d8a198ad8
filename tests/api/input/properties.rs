//! What the property tests share.

use std::fmt::Debug;

use fencepost_support::*;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub fn post(path: &str, body: impl AsRef<[u8]>) -> Answer {
    shared().send("POST", path, &[], body)
}

/// Tests `property` on seeded cases, fewer on workerd, and shrinks a case that fails.
pub fn check<T: Debug>(cases: impl Strategy<Value = T>, property: impl Fn(T)) {
    let config = Config {
        cases: if is_in_process() { 1000 } else { 100 },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&cases, |case| {
        property(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
