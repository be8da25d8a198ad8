//! One attempt of a worker: what its handler made of a task, and recording that.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use std::{iter, thread};

use serde::Serialize;
use serde_json::value::RawValue;

use crate::http::call::Until;
use crate::http::transport::jitter;
use crate::leases::lease::briefly;
use crate::tasks::task::{failure, storable};
use crate::{Error, Retry, Suspend, Task};

/// Any error, as a handler's `?` makes it.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// How one attempt at a task ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The task is completed.
    Completed,
    /// The attempt failed, with this text unless the handler failed the task itself.
    Failed(Option<String>),
    /// The grant was lost, or its end could not be recorded. That uses an attempt.
    Lost(Error),
    /// The task is put aside, and has used no attempt.
    Suspended,
    /// The handler released or detached the task.
    Left,
}

/// What a handler made of a task.
pub(crate) enum Handled {
    Result(Box<RawValue>),
    Suspend(Box<Suspend>),
    /// Why there is no result, and whether another attempt could do better.
    Failure(String, Retry),
}

pub(crate) fn handle<T: Serialize>(
    task: &Task,
    handler: impl Fn(&Task) -> Result<T, HandlerError>,
) -> Handled {
    // Serialising the result, and showing an error, run the caller's code too.
    let handled = catch_unwind(AssertUnwindSafe(|| match handler(task) {
        Ok(result) => match storable(&result) {
            Ok(json) => Handled::Result(json),
            Err(error) => Handled::Failure(error.to_string(), Retry::Never),
        },
        Err(error) => {
            let first: &(dyn std::error::Error + 'static) = &*error;
            let causes = iter::successors(Some(first), |&error| error.source());
            if let Some(how) = causes.clone().find_map(|it| it.downcast_ref::<Suspend>()) {
                return Handled::Suspend(Box::new(how.clone()));
            }
            let text = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
            Handled::Failure(text, Retry::AsUsual)
        }
    }));
    handled.unwrap_or_else(|panic| {
        Handled::Failure(format!("panicked: {}", panic_text(&*panic)), Retry::AsUsual)
    })
}

/// Stands for what a handler that is still running at `max_hold` would have given.
pub(crate) fn overdue() -> Handled {
    let text = "max_hold: The handler did not return in time.";
    Handled::Failure(text.to_owned(), Retry::AsUsual)
}

pub(crate) fn record(task: &Task, handled: Handled) -> Outcome {
    let ended = match handled {
        Handled::Result(json) => insist(task, || task.finish(&json)).map(|()| Outcome::Completed),
        Handled::Suspend(how) => insist(task, || task.suspend(&how)).map(|_| Outcome::Suspended),
        Handled::Failure(error, retry) => return fail(task, error, retry),
    };
    ended.unwrap_or_else(|error| match (&error, error.code()) {
        // It is what the handler gave that is refused, so it would be every time.
        (Error::Refused(_), "too_large" | "invalid_request" | "task_exists") => {
            fail(task, error.to_string(), Retry::Never)
        }
        (Error::Refused(_), _) => fail(task, error.to_string(), Retry::AsUsual),
        _ => refused(task, error),
    })
}

fn fail(task: &Task, error: String, retry: Retry) -> Outcome {
    match insist(task, || task.fail(&error, retry)) {
        Ok(_) => Outcome::Failed(Some(error)),
        Err(why) => refused(task, why),
    }
}

/// Rides out an outage for up to a TTL. A grant ends once, so a second ending changes nothing.
fn insist<T>(task: &Task, end: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    let patience = Until::after(task.tenure.ttl);
    loop {
        match end() {
            Err(Error::Unavailable(_)) if !patience.left().is_zero() => {
                thread::sleep(jitter(Duration::from_secs(1)))
            }
            outcome => return outcome,
        }
    }
}

/// How the grant ended, when the worker could not end it.
fn refused(task: &Task, refusal: Error) -> Outcome {
    match refusal.code() {
        "lease_completed" => Outcome::Completed,
        "lease_suspended" => Outcome::Suspended,
        "lease_failed" => Outcome::Failed(None),
        _ if task.tenure.given_up(None) => Outcome::Left,
        code => {
            // The grant may still be live there, and its expiry would not record the cause.
            if matches!(code, "max_hold" | "deadline_passed") {
                let cause = failure(
                    &task.tenure.credentials,
                    &refusal.to_string(),
                    Retry::AsUsual,
                );
                briefly(&task.client, &cause);
            }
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
