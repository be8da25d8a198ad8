//! The Worker's second runtime: native SQLite, a virtual clock, and one deterministic thread.
//!
//! Nothing happens by itself. [`Native::start`] queues a request, [`Native::run_until_idle`] runs
//! whatever can run, and [`Native::advance`] lets time pass. [`Hooks`] stand between the Worker and
//! both its database and its bell.

mod clock;
mod hooks;
mod request;
mod runtime;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use fastrand::Rng;
use fencepost_worker::protocol::access::Caller;
use fencepost_worker::server;
use fencepost_worker::service::bell::Bell;
use fencepost_worker::service::{self, Invocation, Isolate};
use futures_executor::{LocalPool, LocalSpawner};
use futures_util::task::LocalSpawnExt;

pub use self::clock::Clock;
pub use self::hooks::{BellCall, BellMessage, Hooks, NoFaults, Transaction};
use self::request::Connection;
pub use self::request::{Pending, Request};
use self::runtime::NativeRuntime;
use crate::database::Database;
pub use fencepost_worker::http::response::Response;
pub use fencepost_worker::service::Task;

/// Counts requests and runs of the cron trigger, from 0.
pub type InvocationId = usize;

/// What a deployment can set.
#[derive(Clone)]
pub struct Config {
    /// Variables and secrets, such as `ADMIN_KEY`.
    pub settings: BTreeMap<String, String>,
    pub has_database: bool,
    pub has_bell: bool,
    /// Of every secret, nonce and pause.
    pub seed: u64,
}

impl Config {
    pub fn new(admin_key: &str) -> Self {
        Self {
            settings: [("ADMIN_KEY".into(), admin_key.into())].into(),
            has_database: true,
            has_bell: true,
            seed: 0,
        }
    }
}

/// One deployment. To restart it, drop it and make another on the same database.
pub struct Native {
    pool: LocalPool,
    shared: Rc<Shared>,
    isolates: HashMap<usize, Rc<Isolate>>,
    invocations: usize,
}

/// What every invocation can reach.
struct Shared {
    config: Config,
    db: Rc<Database>,
    hooks: Rc<dyn Hooks>,
    clock: Clock,
    spawner: LocalSpawner,
    bell: Rc<Bell>,
    rng: RefCell<Rng>,
    logs: RefCell<Vec<serde_json::Value>>,
    /// Whose operations are whose: each invocation has a `Caller` of its own.
    senders: RefCell<HashMap<*const Caller, InvocationId>>,
}

impl Shared {
    fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        // It fails only while the deployment is being dropped.
        _ = self.spawner.spawn_local(work);
    }
}

impl Native {
    pub fn new(config: Config, db: Rc<Database>, hooks: Rc<dyn Hooks>) -> Self {
        let pool = LocalPool::new();
        let shared = Shared {
            rng: Rng::with_seed(config.seed).into(),
            clock: Clock::starting_at(db.now().unsigned_abs()),
            spawner: pool.spawner(),
            config,
            db,
            hooks,
            bell: Rc::default(),
            logs: RefCell::default(),
            senders: RefCell::default(),
        };
        Self {
            pool,
            shared: shared.into(),
            isolates: HashMap::new(),
            invocations: 0,
        }
    }

    pub fn db(&self) -> &Database {
        &self.shared.db
    }

    /// The clock of the Worker and its timers. The database's own can be set apart from it.
    pub fn clock(&self) -> &Clock {
        &self.shared.clock
    }

    /// The lines logged since the last call.
    pub fn take_logs(&self) -> Vec<serde_json::Value> {
        self.shared.logs.take()
    }

    /// Hands a request to an isolate. Any number names one, and only its own requests share batches.
    pub fn start(&mut self, isolate: usize, request: Request) -> Pending {
        let (pending, invocation) = self.invoke(isolate);
        let connection = Connection::new(request, pending.clone());
        self.shared.spawn(async move {
            let served = server::serve(&invocation, &connection).await;
            match served.if_unheard {
                Some(undo) if connection.pending.is_gone.get() => undo.await,
                _ => *connection.pending.response.borrow_mut() = Some(served.response),
            }
            connection.pending.is_done.set(true);
        });
        pending
    }

    /// Fires the cron trigger, which ends without a response.
    pub fn start_cron(&mut self, isolate: usize) -> Pending {
        let (pending, invocation) = self.invoke(isolate);
        let is_done = Rc::clone(&pending.is_done);
        self.shared.spawn(async move {
            service::clean_up(&invocation).await;
            is_done.set(true);
        });
        pending
    }

    /// Answers a request, and lets as much time pass as that takes.
    pub fn fetch(&mut self, request: Request) -> Response {
        let pending = self.start(0, request);
        self.finish(&pending).expect("a request has a response")
    }

    /// Lets time pass until `pending` is done.
    pub fn finish(&mut self, pending: &Pending) -> Option<Response> {
        self.run_until_idle();
        while !pending.is_done() {
            let ms = self.next_timer().expect("whatever waits has a timer");
            self.advance(ms);
        }
        pending.take_response()
    }

    /// Runs all that can run without time passing.
    pub fn run_until_idle(&mut self) {
        self.pool.run_until_stalled();
        while self.shared.clock.fire_next() {
            self.pool.run_until_stalled();
        }
    }

    /// In how many milliseconds the next timer is due.
    pub fn next_timer(&self) -> Option<u64> {
        self.shared.clock.next_timer()
    }

    /// Moves both clocks on by `ms`, stopping at each timer to run what it wakes.
    pub fn advance(&mut self, mut ms: u64) {
        self.run_until_idle();
        while ms > 0 {
            let step = self.next_timer().map_or(ms, |due| due.min(ms));
            self.shared.clock.advance(step);
            self.db()
                .set_clock(self.db().now().saturating_add_unsigned(step));
            self.run_until_idle();
            ms -= step;
        }
    }

    fn invoke(&mut self, isolate: usize) -> (Pending, Rc<Invocation>) {
        let id = self.invocations;
        self.invocations += 1;
        let pending = Pending {
            id,
            response: Rc::default(),
            is_done: Rc::new(Cell::new(false)),
            is_gone: Rc::new(Cell::new(false)),
        };
        let runtime = NativeRuntime {
            id,
            shared: Rc::clone(&self.shared),
        };
        let isolate = Rc::clone(self.isolates.entry(isolate).or_default());
        (pending, Invocation::new(runtime, isolate))
    }
}
