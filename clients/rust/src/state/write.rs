//! What one write changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::http::call::Call;
use crate::leases::grant::presenting;
use crate::state::json;
use crate::tasks::enqueue::FollowUp;
use crate::{Credentials, Error, IfExists, NewTask, Result, wire};

/// Changes to a lease's keys, which apply together or not at all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Write {
    set: BTreeMap<String, Box<RawValue>>,
    delete: BTreeSet<String>,
    keep: Option<u32>,
    pub(crate) then: Option<Then>,
    follow_up: FollowUp,
    /// Why a value could not be serialised. Sending reports it.
    flaw: Option<String>,
}

/// What happens to the grant in the same transaction as a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Then {
    /// Extend it.
    Renew,
    /// End it.
    Release,
    /// End it, and mark the lease finished.
    Complete,
}

impl Write {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores `value` as JSON under `key`. A [`RawValue`] is stored byte for byte.
    pub fn set(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        let key = key.into();
        match json::exact(&value) {
            Ok(json) => drop(self.set.insert(key, json)),
            Err(error) => self.flaw = Some(format!("The value of {key:?} is not JSON: {error}.")),
        }
        self
    }

    /// Removes `key`.
    pub fn delete(mut self, key: impl Into<String>) -> Self {
        self.delete.insert(key.into());
        self
    }

    /// Keeps this many of each changed key's earlier values, up to 100, and drops older ones.
    pub fn keep(mut self, count: u32) -> Self {
        self.keep = Some(count);
        self
    }

    /// Renews or ends the grant, if and only if the write applies.
    pub fn then(mut self, then: Then) -> Self {
        self.then = Some(then);
        self
    }

    /// Adds up to 1,000 tasks to `queue`, if and only if the write applies. A write can add to one
    /// queue, and not in a commit.
    pub fn enqueue(mut self, queue: &str, tasks: impl IntoIterator<Item = NewTask>) -> Self {
        self.follow_up.add(queue, tasks);
        self
    }

    /// What to do if one of those ids exists as another task. Default: refuse the whole write.
    pub fn if_exists(mut self, if_exists: IfExists) -> Self {
        self.follow_up.if_exists = if_exists;
        self
    }

    pub(crate) fn ends(&self) -> bool {
        matches!(self.then, Some(Then::Release | Then::Complete))
    }

    pub(crate) fn call(&self, grant: &Credentials, seq: u64) -> Result<Call> {
        Call::of(&self.body(grant, seq)?)
    }

    pub(crate) fn body(&self, grant: &Credentials, seq: u64) -> Result<wire::Write> {
        if let Some(flaw) = &self.flaw {
            return Err(Error::invalid(flaw));
        }
        Ok(presenting!(
            grant,
            Write {
                seq: Some(seq),
                set: (!self.set.is_empty()).then(|| self.set.clone()),
                delete: (!self.delete.is_empty()).then(|| self.delete.iter().cloned().collect()),
                keep: self.keep.map(Into::into),
                then: self.then,
                enqueue: self.follow_up.body()?,
            }
        ))
    }
}
