//! The native runtime itself: time, the bell, and group commit.

use std::cell::RefCell;
use std::future::ready;
use std::rc::Rc;

use fencepost_sim::database::{Database, EPOCH};
use fencepost_sim::native::{Config, Hooks, Native, NoFaults, Request, Task, Transaction};
use fencepost_worker::store::Results;
use serde_json::{Value, json};

const KEY: &str = "the root key of these tests";

fn open(config: Config, hooks: Rc<dyn Hooks>) -> Native {
    Native::new(config, Database::open().unwrap().into(), hooks)
}

fn post(path: &str, body: Value) -> Request {
    Request::new("POST", path).key(KEY).body(body.to_string())
}

fn acquire(lease: &str, wait_ms: u64) -> Request {
    let body = json!({"lease": lease, "holder": "a", "ttl_ms": 60_000, "wait_ms": wait_ms});
    post("/v1/acquire", body)
}

#[test]
fn a_waiter_is_served_at_once_with_a_bell_and_at_its_next_poll_without() {
    for (has_bell, delay_ms) in [(true, 0), (false, 4200)] {
        let config = Config {
            has_bell,
            ..Config::new(KEY)
        };
        let mut native = open(config, Rc::new(NoFaults));
        let grant = native.fetch(acquire("a", 0)).body;
        let waiter = native.start(1, acquire("a", 20_000));
        native.run_until_idle();
        assert!(!waiter.is_done());
        native.fetch(Request::new("POST", "/v1/release").key(KEY).body(grant));
        assert_eq!(native.finish(&waiter).unwrap().status, 200);
        assert_eq!(native.db().now() - EPOCH, delay_ms);
    }
}

/// Notes whose operations each transaction holds.
#[derive(Default)]
struct Senders(RefCell<Vec<Vec<usize>>>);

impl Hooks for Senders {
    fn transact(&self, transaction: Transaction) -> Task<'static, Result<Results, String>> {
        let senders = transaction.ops.iter().map(|(sender, _)| *sender);
        self.0.borrow_mut().push(senders.collect());
        Box::pin(ready(transaction.commit()))
    }
}

#[test]
fn requests_share_a_batch_only_within_an_isolate() {
    let senders = Rc::new(Senders::default());
    let mut native = open(Config::new(KEY), senders.clone());
    for (isolate, lease) in [(0, "a"), (0, "b"), (0, "c"), (1, "d")] {
        native.start(isolate, acquire(lease, 0));
    }
    native.run_until_idle();
    assert_eq!(senders.0.take(), [vec![0], vec![3], vec![1, 2]]);
}
