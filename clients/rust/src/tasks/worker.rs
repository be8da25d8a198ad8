//! A worker: claims tasks for its free threads, and records what its handler makes of each.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{fmt, thread};

use serde::Serialize;

use crate::leases::tenure::lock;
use crate::tasks::attempt::{self, Handled};
use crate::tasks::carrier::{Carrier, Slot};
use crate::{Acquire, Client, Error, HandlerError, Outcome, Result, Task, wire};

type Report<'a> = Box<dyn Fn(&Task, &Outcome) + Sync + 'a>;

/// Records how an attempt ended, and frees its slot.
type Settle<'a> = Box<dyn FnOnce(Handled) + 'a>;

/// Works through a queue. Nothing is sent until `run`.
#[must_use = "call .run() to start the worker"]
pub struct Worker<'a> {
    claim: Acquire<'a, Vec<Task>>,
    concurrency: usize,
    max_hold: Option<Duration>,
    stop: Option<&'a AtomicBool>,
    report: Report<'a>,
}

/// How many of a worker's attempts ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Worked {
    /// Tasks completed.
    pub completed: u64,
    /// Attempts that failed, whether or not the task was tried again.
    pub failed: u64,
    /// Attempts whose grant was lost.
    pub lost: u64,
}

impl Client {
    /// A worker for `queue`, whose name ends in `/`.
    pub fn work(&self, queue: impl Into<String>) -> Worker<'_> {
        Worker {
            claim: self.claim_tasks(queue, 1),
            concurrency: 1,
            max_hold: None,
            stop: None,
            report: Box::new(|_, _| {}),
        }
    }
}

impl<'a> Worker<'a> {
    /// How many tasks to work on at once, each on a thread of its own. Default: 1.
    pub fn concurrency(mut self, concurrency: usize) -> Self {
        self.concurrency = concurrency;
        self
    }

    /// Returns once no task is ready, delayed or running. Default: waits for more for ever.
    pub fn until_drained(mut self, until_drained: bool) -> Self {
        self.claim = self.claim.until_drained(until_drained);
        self
    }

    /// Once `flag` is true, claims no more, and returns when the tasks in hand are recorded.
    pub fn stop_on(mut self, flag: &'a AtomicBool) -> Self {
        self.stop = Some(flag);
        self
    }

    /// Calls `report` after each attempt, on that attempt's thread.
    pub fn on_outcome(mut self, report: impl Fn(&Task, &Outcome) + Sync + 'a) -> Self {
        self.report = Box::new(report);
        self
    }

    /// The label on the grants. Default: the client's.
    pub fn holder(mut self, holder: impl Into<String>) -> Self {
        self.claim = self.claim.holder(holder);
        self
    }

    /// How long a task outlives its last renewal, as after a crash. Default: 60 s.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.claim = self.claim.ttl(ttl);
        self
    }

    /// After this long a task is lost: that uses an attempt, and frees its slot even if the handler
    /// hangs on. Default: no limit.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        (self.claim, self.max_hold) = (self.claim.max_hold(max_hold), Some(max_hold));
        self
    }

    /// Calls `handler` for each task, which is renewed meanwhile. A value
    /// [finishes](Task::finish) the task, and an error or a panic fails the attempt with its text.
    /// An error that is a [`Suspend`](crate::Suspend) puts the task aside instead.
    /// A task that the handler has ended itself is left alone.
    ///
    /// Once the service has answered a claim, only a refusal ends the worker with an error. Since
    /// `handler` may borrow, this returns only when every call of it has.
    pub fn run<T: Serialize>(
        self,
        handler: impl Fn(&Task) -> Result<T, HandlerError> + Sync,
    ) -> Result<Worked> {
        let max_hold = self.max_hold;
        self.serve(&|task, settle| match max_hold {
            None => settle(attempt::handle(task, &handler)),
            Some(limit) => thread::scope(|threads| {
                let ((tell, told), handler) = (mpsc::channel(), &handler);
                threads.spawn(move || tell.send(attempt::handle(task, handler)));
                settle(
                    told.recv_timeout(limit)
                        .unwrap_or_else(|_| attempt::overdue()),
                );
            }),
        })
    }

    /// As [`run`](Self::run), for a `handler` that borrows nothing. It returns without waiting for
    /// calls that have outlasted [`max_hold`](Self::max_hold).
    pub fn run_detached<T: Serialize>(
        self,
        handler: impl Fn(&Task) -> Result<T, HandlerError> + Send + Sync + 'static,
    ) -> Result<Worked> {
        let (handler, limit) = (Arc::new(handler), self.max_hold.unwrap_or(Duration::MAX));
        self.serve(&|task, settle| {
            let ((tell, told), task, handler) = (mpsc::channel(), task.clone(), handler.clone());
            thread::spawn(move || tell.send(attempt::handle(&task, &*handler)));
            settle(
                told.recv_timeout(limit)
                    .unwrap_or_else(|_| attempt::overdue()),
            );
        })
    }

    fn serve(&self, call: &(dyn Fn(&Arc<Task>, Settle<'_>) + Sync)) -> Result<Worked> {
        if self.concurrency == 0 {
            return Err(Error::invalid("`concurrency` must be more than zero."));
        }
        let (worked, report) = (Mutex::new(Worked::default()), &self.report);
        self.dispatch(&|task, slot| {
            let task = Arc::new(task);
            let settle = |handled| {
                // The slot is the lease's only now: an ending by the handler itself must not free it.
                *lock(&task.slot) = Some(slot);
                let outcome = attempt::record(&task, handled);
                let slot = lock(&task.slot).take();
                lock(&worked).count(&outcome);
                report(&task, &outcome);
                drop(slot);
            };
            call(&task, Box::new(settle));
        })?;
        Ok(*lock(&worked))
    }

    fn dispatch(&self, work: &(dyn Fn(Task, Slot) + Sync)) -> Result<()> {
        let carrier = Arc::new(Carrier::default());
        let mut answered = false;
        thread::scope(|threads| {
            let _closing = Closing(&carrier);
            loop {
                let limit = carrier.free_of(self.concurrency).min(wire::TASKS_PER_CLAIM);
                let Some(tasks) = self.claim(limit, answered, &carrier)? else {
                    return Ok(());
                };
                answered = true;
                match tasks.len() == limit {
                    true => carrier.open(),
                    false => carrier.close(),
                }
                for task in tasks {
                    let slot = carrier.take_one_of(self.concurrency);
                    if self.is_stopped() {
                        return Ok(());
                    }
                    threads.spawn(move || work(task, slot));
                }
            }
        })
    }

    fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|flag| flag.load(Ordering::SeqCst))
    }

    /// The next tasks, or `None` when it is time to end.
    fn claim(
        &self,
        limit: usize,
        answered: bool,
        carrier: &Arc<Carrier>,
    ) -> Result<Option<Vec<Task>>> {
        if self.is_stopped() {
            return Ok(None);
        }
        let mut claim = self.claim.again(limit, answered, carrier);
        if self.stop.is_some() {
            claim = claim.while_waiting(|_| match self.is_stopped() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            });
        }
        match claim.acquire() {
            _ if self.is_stopped() => Ok(None),
            Err(Error::Completed(_)) => Ok(None),
            tasks => tasks.map(Some),
        }
    }
}

/// However the claiming ends, no ending is left to wait for a claim.
struct Closing<'a>(&'a Carrier);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Worked {
    fn count(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Completed => self.completed += 1,
            Outcome::Failed(_) => self.failed += 1,
            Outcome::Lost(_) => self.lost += 1,
            Outcome::Suspended | Outcome::Left => {}
        }
    }
}

impl fmt::Debug for Worker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("claim", &self.claim)
            .field("concurrency", &self.concurrency)
            .finish_non_exhaustive()
    }
}
