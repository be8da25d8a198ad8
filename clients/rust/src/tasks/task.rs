//! A claimed task, and the ways in which an attempt at one ends.

use std::ops::Deref;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::http::call::millis;
use crate::leases::grant::presenting;
use crate::{
    ClaimedTask, Client, Credentials, Error, Failed, Grant, Lease, Problem, Result, TaskInfo, Then,
    Write, wire,
};

/// The key of a task's state that holds its result.
pub const RESULT_KEY: &str = "result";

/// A [`Lease`] on a task. Dropping it puts the task back without using an attempt, unless it was
/// lost or the thread is panicking: then it is left to expire, which uses one.
#[derive(Debug)]
#[must_use = "dropping a task releases it"]
pub struct Task {
    lease: Lease,
    claimed: ClaimedTask,
}

/// When to try a task again after a failed attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// After the task's own delay, if it has an attempt left.
    AsUsual,
    /// After this delay, if it has an attempt left.
    After(Duration),
    /// Not again.
    Never,
}

impl Task {
    pub(crate) fn new(lease: Lease) -> Result<Self> {
        let claimed = lease.grant().task.clone();
        let claimed = claimed.ok_or_else(|| Error::bad_answer("The grant is not for a task."))?;
        Ok(Self { lease, claimed })
    }

    /// The id, which follows the queue's name in the lease's.
    pub fn id(&self) -> &str {
        &self.claimed.id
    }

    /// The payload as a `T`.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        decode("payload", self.id(), self.raw_payload())
    }

    /// The payload's JSON text, byte for byte as it was added. `null` if there is none.
    pub fn raw_payload(&self) -> &str {
        text(self.claimed.payload.as_deref())
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u64 {
        self.claimed.attempt
    }

    /// How many attempts the task may have.
    pub fn max_attempts(&self) -> u64 {
        self.claimed.max_attempts
    }

    /// Why the attempt before this one failed.
    pub fn last_error(&self) -> Option<&str> {
        self.claimed.last_error.as_deref()
    }

    /// The grants of the other leases that the task needs. The service renews and ends them with it.
    pub fn also(&self) -> &[Grant] {
        self.grant().also.as_deref().unwrap_or_default()
    }

    /// Stores `result` under the key `result` and completes the task, in one fenced write. A result
    /// of `null`, such as `()` or `None`, is not stored.
    pub fn finish(&self, result: impl Serialize) -> Result<()> {
        let result = storable(&result)?;
        if result.get() == "null" {
            return self.complete();
        }
        let write = Write::new().set(RESULT_KEY, result).then(Then::Complete);
        self.write(write).map(drop)
    }
}

/// `result` as JSON, if a write can hold it.
pub(crate) fn storable(result: &impl Serialize) -> Result<Box<RawValue>> {
    let json = crate::state::json::exact(result)
        .map_err(|error| Error::invalid(format!("The result is not JSON: {error}.")))?;
    // The service would say so too, but may hang up on the upload before its answer can be read.
    if json.get().len() > wire::BODY_BYTES {
        let detail = format!(
            "The result has {} bytes, and a write holds 900 KiB.",
            json.get().len()
        );
        return Err(Error::Refused(Problem::local("too_large", detail)));
    }
    Ok(json)
}

impl Deref for Task {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        &self.lease
    }
}

impl From<Task> for Lease {
    fn from(task: Task) -> Self {
        task.lease
    }
}

impl Client {
    /// Ends the grant of a task as a failed attempt. The first 4 KiB of `error` are kept.
    pub fn fail(&self, grant: &Credentials, error: &str, retry: Retry) -> Result<Failed> {
        self.send(&failure(grant, error, retry))
    }
}

pub(crate) fn failure(grant: &Credentials, error: &str, retry: Retry) -> wire::Fail {
    let error = error[..error.floor_char_boundary(wire::ERROR_BYTES)].to_owned();
    let (retry_ms, r#final) = match retry {
        Retry::AsUsual => (None, None),
        Retry::After(delay) => (Some(millis(delay)), None),
        Retry::Never => (None, Some(true)),
    };
    presenting!(
        grant,
        Fail {
            error,
            retry_ms,
            r#final
        }
    )
}

impl TaskInfo {
    /// The payload as a `T`.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        decode("payload", &self.id, self.raw_payload())
    }

    /// The payload's JSON text, byte for byte as it was added. `null` if there is none.
    pub fn raw_payload(&self) -> &str {
        text(self.payload.as_deref())
    }

    /// The value under the key that was asked for, as a `T`.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        decode("value", &self.id, self.raw_value())
    }

    /// That value's JSON text, byte for byte as it was written. `null` if there is none.
    pub fn raw_value(&self) -> &str {
        text(self.value.as_deref())
    }
}

fn text(json: Option<&RawValue>) -> &str {
    json.map_or("null", RawValue::get)
}

fn decode<'a, T: Deserialize<'a>>(what: &str, id: &str, json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let detail = format!("The {what} of the task {id:?} does not fit: {error}.");
        Error::Refused(Problem::local("bad_value", detail))
    })
}
