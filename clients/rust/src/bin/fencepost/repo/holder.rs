//! One holder's grants: renewing, taking and releasing them, many to a request.

use std::path::Path;
use std::time::Duration;

use fencepost::{BatchResult, Client, Error, Grant};
use serde::Deserialize;
use serde_json::{Value, json};

use super::git::Git;
use super::identity::Identity;
use super::record::{Hold, Lock, Record};
use super::repository::Repository;
use crate::exit::Failure;
use crate::text;

const MAX_BATCH: usize = fencepost::OPS_PER_BATCH;

pub struct Holder<'a> {
    pub repo: &'a Repository,
    pub client: &'a Client,
    pub worktree: &'a Path,
    pub record: Record,
    /// Its parents' holds, which it renews and may edit under.
    pub inherited: Vec<Hold>,
    lock: Lock,
}

#[derive(Deserialize)]
struct Granted {
    grants: Vec<Grant>,
}

impl<'a> Holder<'a> {
    /// Until this is dropped, the holder's other commands and hooks wait.
    pub fn open(
        repo: &'a Repository,
        client: &'a Client,
        who: &Identity,
        worktree: &'a Path,
    ) -> Result<Self, Failure> {
        let lock = Lock::take(repo, &who.name)?;
        let parents = who.parents.iter().map(|parent| Record::read(repo, parent));
        Ok(Self {
            repo,
            client,
            worktree,
            record: Record::read(repo, &who.name),
            inherited: parents.flat_map(|record| record.holds).collect(),
            lock,
        })
    }

    /// Another holder in this clone, unless one of its own commands or hooks is running.
    pub fn other(&self, name: &str) -> Option<Self> {
        let lock = Lock::take_if_free(self.repo, name)?;
        Some(Self {
            record: Record::read(self.repo, name),
            inherited: Vec::new(),
            lock,
            ..*self
        })
    }

    pub fn save(&self) -> Result<(), Failure> {
        self.lock.save(&self.record)
    }

    /// The exclusive hold, its own or inherited, that covers `lease`.
    pub fn hold_on(&self, lease: &str) -> Option<&Hold> {
        let mut holds = self.record.holds.iter().chain(&self.inherited);
        holds.find(|hold| hold.allows(lease))
    }

    /// Renews every hold and forgets those that are lost. `more` go in the same request, and
    /// their results are returned.
    pub fn renew(&mut self, more: Vec<Value>) -> Result<Vec<BatchResult>, Failure> {
        let holds = Vec::from_iter(self.record.holds.iter().chain(&self.inherited).cloned());
        let keep = self.repo.keep()?.as_millis() as u64;
        let renewals = holds.iter().map(|hold| {
            let mut renewal = presenting("renew", hold);
            renewal["ttl_ms"] = json!(hold.is_kept().then_some(keep));
            renewal
        });
        let mut results = self.send(renewals.chain(more).collect())?.into_iter();
        for (hold, result) in holds.iter().zip(&mut results) {
            match result.outcome::<Grant>() {
                Err(Error::Fenced(_)) => self.forget(hold),
                other => drop(other?),
            }
        }
        self.save()?;
        Ok(results.collect())
    }

    /// The operation that takes all of `leases` or none.
    pub fn acquiring(&self, leases: &[String], ttl: Duration, meta: &Value) -> Value {
        // With `takeover`, a grant whose answer never reached the record is not in the way.
        json!({"op": "acquire", "leases": leases, "holder": self.record.holder, "takeover": true,
            "ttl_ms": ttl.as_millis() as u64, "meta": meta})
    }

    /// Records what came of [`Self::acquiring`].
    pub fn add(&mut self, result: &BatchResult, reserved: bool) -> Result<(), Failure> {
        for grant in result.outcome::<Granted>()?.grants {
            self.record.add(&grant, self.worktree, reserved);
        }
        self.save()
    }

    /// Releases these holds, and says of each whether it was still live.
    pub fn release(&mut self, holds: &[Hold]) -> Result<Vec<bool>, Failure> {
        let releases = holds.iter().map(|hold| presenting("release", hold));
        let mut live = Vec::new();
        for (hold, result) in holds.iter().zip(self.send(releases.collect())?) {
            live.push(match result.outcome::<Value>() {
                Err(Error::Fenced(_)) => false,
                other => other.map(|_| true)?,
            });
            self.forget(hold);
        }
        self.save()?;
        Ok(live)
    }

    pub fn forget(&mut self, gone: &Hold) {
        let (lease, token) = (&gone.grant.lease, gone.grant.token);
        let other = |hold: &Hold| (&hold.grant.lease, hold.grant.token) != (lease, token);
        self.record.holds.retain(other);
        self.inherited.retain(other);
    }

    pub fn send(&self, ops: Vec<Value>) -> Result<Vec<BatchResult>, Failure> {
        let mut results = Vec::new();
        for batch in ops.chunks(MAX_BATCH) {
            results.extend(self.client.batch(batch)?);
        }
        Ok(results)
    }
}

pub fn presenting(op: &str, hold: &Hold) -> Value {
    let mut presented = json!(hold.grant);
    presented["op"] = json!(op);
    presented
}

/// What others see beside a hold: why it was taken, and on which branch.
pub fn meta(reason: Option<&str>, worktree: &Path) -> Value {
    let git = Git::at(worktree);
    let branch = git.read(&["symbolic-ref", "--short", "HEAD"]).ok();
    json!({"reason": reason.map(|it| text::clip(it, 500)), "branch": branch})
}
