//! Two ways into the same operations: natively over SQLite, and over HTTP to workerd and D1.

use std::cell::RefCell;
use std::fmt::Debug;

use fencepost_sim::service::Service;
use fencepost_support::*;
use fencepost_worker::http::routes::{self, Target};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub enum Door {
    Native(Box<RefCell<Service>>),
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
        Self::Native(Box::new(Service::open(None).unwrap().into()))
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        match self {
            Self::Native(service) => call(service, "POST", path, body.as_ref()),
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
            Self::Native(service) => {
                let fields: Value = query.iter().copied().collect();
                call(service, "GET", path, fields.to_string().as_bytes())
            }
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

fn call(service: &RefCell<Service>, method: &str, path: &str, fields: &[u8]) -> Reply {
    let Ok(Target::Operation(kind)) = routes::find(method, path).map(|route| route.target) else {
        panic!("{method} {path} is no operation");
    };
    let response = service.borrow_mut().request(kind, fields).unwrap();
    Reply {
        status: response.status,
        text: response.body,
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
