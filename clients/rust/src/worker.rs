//! A worker: claims tasks for its free threads, and records what its handler makes of each.

use std::any::Any;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, iter, thread};

use serde::Serialize;

use crate::tenure::lock;
use crate::{Acquire, Client, Error, Result, Retry, Task};

/// The most tasks that one claim may ask for.
const MAX_CLAIM: usize = 100;

/// Any error, as a handler's `?` makes it.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

type Report<'a> = Box<dyn Fn(&Task, &Outcome) + Sync + 'a>;

/// Works through a queue. Nothing is sent until `run`.
#[must_use = "call .run() to start the worker"]
pub struct Worker<'a> {
    claim: Acquire<'a, Vec<Task>>,
    concurrency: usize,
    stop: Option<&'a AtomicBool>,
    report: Report<'a>,
}

/// How one attempt at a task ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The task is completed.
    Completed,
    /// The attempt failed, with this text unless the handler failed the task itself.
    Failed(Option<String>),
    /// The grant was lost, or its end could not be recorded. Its expiry uses an attempt.
    Lost(Error),
    /// The handler released or detached the task.
    Left,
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

    /// After this long a task counts as lost and is renewed no more. Default: no limit.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        self.claim = self.claim.max_hold(max_hold);
        self
    }

    /// Calls `handler` for each task, which is renewed meanwhile. A value
    /// [finishes](Task::finish) the task, and an error or a panic fails the attempt with its text.
    /// A task that the handler has ended itself is left alone.
    ///
    /// Once the service has answered a claim, only a refusal ends the worker with an error.
    pub fn run<T: Serialize>(
        self,
        handler: impl Fn(&Task) -> Result<T, HandlerError> + Sync,
    ) -> Result<Worked> {
        if self.concurrency == 0 {
            return Err(Error::invalid("`concurrency` must be more than zero."));
        }
        let (worked, report) = (Mutex::new(Worked::default()), &self.report);
        self.dispatch(&|task| {
            let outcome = attempt(task, &handler);
            lock(&worked).count(&outcome);
            report(task, &outcome);
        })?;
        Ok(*lock(&worked))
    }

    fn dispatch(&self, work: &(dyn Fn(&Task) + Sync)) -> Result<()> {
        let (freed, free_slots) = mpsc::channel();
        let (mut free, mut answered) = (self.concurrency, false);
        thread::scope(|threads| {
            loop {
                if free == 0 {
                    free += free_slots.iter().take(1).count();
                }
                free += free_slots.try_iter().count();
                let Some(tasks) = self.claim(free.min(MAX_CLAIM), answered)? else {
                    return Ok(());
                };
                answered = true;
                free = free.saturating_sub(tasks.len());
                for task in tasks {
                    let slot = Slot(freed.clone());
                    threads.spawn(move || {
                        let _slot = slot;
                        work(&task);
                    });
                }
            }
        })
    }

    /// The next tasks, or `None` when it is time to end.
    fn claim(&self, limit: usize, answered: bool) -> Result<Option<Vec<Task>>> {
        let is_stopped = || self.stop.is_some_and(|flag| flag.load(Ordering::SeqCst));
        if is_stopped() {
            return Ok(None);
        }
        let mut claim = self.claim.again(limit, answered);
        if self.stop.is_some() {
            claim = claim.while_waiting(|_| match is_stopped() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            });
        }
        match claim.acquire() {
            _ if is_stopped() => Ok(None),
            Err(Error::Completed(_)) => Ok(None),
            tasks => tasks.map(Some),
        }
    }
}

/// Room for one task, given back when its thread ends in whatever way.
struct Slot(mpsc::Sender<()>);

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

fn attempt<T: Serialize>(
    task: &Task,
    handler: impl Fn(&Task) -> Result<T, HandlerError>,
) -> Outcome {
    // Serialising the result runs the caller's code too.
    let handled = catch_unwind(AssertUnwindSafe(|| match task.finish(handler(task)?) {
        // The result cannot be stored, perhaps for its size.
        Err(error @ Error::Refused(_)) => Err(HandlerError::from(error)),
        finished => Ok(finished),
    }));
    let error = match handled {
        Ok(Ok(finished)) => return outcome(task, finished, None),
        Ok(Err(error)) => {
            let first: &dyn std::error::Error = &*error;
            let causes = iter::successors(Some(first), |error| error.source());
            Vec::from_iter(causes.map(ToString::to_string)).join(": ")
        }
        Err(panic) => format!("panicked: {}", panic_text(&*panic)),
    };
    let failed = task.fail(&error, Retry::AsUsual);
    outcome(task, failed.map(drop), Some(error))
}

/// How the grant ended. If the handler ended it, `recorded` is a refusal that says how.
fn outcome(task: &Task, recorded: Result<()>, error: Option<String>) -> Outcome {
    let Err(refusal) = recorded else {
        return error.map_or(Outcome::Completed, |text| Outcome::Failed(Some(text)));
    };
    match refusal.code() {
        "lease_completed" => Outcome::Completed,
        "lease_failed" => Outcome::Failed(None),
        _ if task.tenure.given_up(None) => Outcome::Left,
        _ => {
            task.detach();
            Outcome::Lost(refusal)
        }
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or_else(|| panic.downcast_ref().copied());
    text.unwrap_or("with a value that is not text")
}

impl Worked {
    fn count(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Completed => self.completed += 1,
            Outcome::Failed(_) => self.failed += 1,
            Outcome::Lost(_) => self.lost += 1,
            Outcome::Left => {}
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
