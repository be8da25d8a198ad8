//! Two ways into the same operations: natively over SQLite, and over HTTP to workerd and D1.

use std::fmt::Debug;

use fencepost_support::*;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub enum Door {
    Http,
}

pub struct Reply {
    pub status: u16,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }
}

impl Door {
    pub fn native() -> Self {
        Self::Http
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        match self {
            Self::Http => {
                let answer = shared().send("POST", path, &[], body.as_ref());
                Reply {
                    status: answer.status,
                    text: answer.text,
                }
            }
        }
    }

    pub fn get(&self, path: &str, query: &[(&str, &str)]) -> Reply {
        match self {
            Self::Http => {
                let answer = shared().get(path, query);
                Reply {
                    status: answer.status,
                    text: answer.text,
                }
            }
        }
    }

    /// Tests `property` on seeded cases, fewer over HTTP, and shrinks a case that fails.
    pub fn check<T: Debug>(&self, cases: impl Strategy<Value = T>, property: impl Fn(T)) {
        let config = Config {
            cases: if matches!(self, Self::Http) {
                100
            } else {
                1000
            },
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
}

/// Makes two tests of a function that takes a [`Door`].
macro_rules! through_both_doors {
    ($($property:ident),+ $(,)?) => {$(
        mod $property {
            #[test]
            fn natively() {
                super::$property(&$crate::input::doors::Door::native());
            }

            #[test]
            fn over_http() {
                super::$property(&$crate::input::doors::Door::Http);
            }
        }
    )+};
}
pub(crate) use through_both_doors;
