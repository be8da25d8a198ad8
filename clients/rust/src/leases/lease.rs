//! A held lease.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use crate::http::call::Call;
use crate::http::transport::Answer;
use crate::leases::tenure::{Tenure, lock};
use crate::tasks::carrier::Slot;
use crate::tasks::task::failure;
use crate::wire::Request;
use crate::{
    Client, Entry, Error, Failed, Fenced, Grant, Pages, Previous, Released, Reservation, Result,
    Retry, Suspend, Suspended, Then, Write, Written, clock,
};

/// How long a best-effort goodbye to the server may take.
pub(crate) const PARTING: Duration = Duration::from_secs(5);

/// How often one write may find its number taken by another process that shares the grant.
pub(crate) const MAX_RENUMBERINGS: u32 = 32;

/// A grant that renews itself in the background. Dropping it releases the lease.
#[must_use = "dropping a lease releases it"]
pub struct Lease {
    pub(crate) client: Client,
    pub(crate) tenure: Arc<Tenure>,
    grant: Grant,
    /// Locked for the whole of a write or an ending, so that they arrive in order.
    pub(crate) next_seq: Mutex<u64>,
    /// A worker's, while it ends this task. The ending can then travel with its next claim.
    pub(crate) slot: Mutex<Option<Slot>>,
    release_on_drop: bool,
}

impl Lease {
    pub(crate) fn keep(
        client: &Client,
        grant: Grant,
        deadline: Instant,
        limit: Option<Instant>,
    ) -> Self {
        let ttl = Duration::from_millis(grant.ttl_ms);
        let tenure = Arc::new(Tenure::new(grant.credentials(), ttl, deadline, limit));
        client.renewer.keep(Arc::clone(&tenure));
        Self {
            client: client.clone(),
            tenure,
            grant,
            next_seq: Mutex::new(1),
            slot: Mutex::default(),
            release_on_drop: true,
        }
    }

    pub(crate) fn borrowed(mut self) -> Self {
        self.release_on_drop = false;
        self
    }

    /// The lease's name.
    pub fn name(&self) -> &str {
        &self.grant.lease
    }

    /// The fencing token, to compare in the writes of any other resource.
    pub fn token(&self) -> u64 {
        self.grant.token
    }

    /// What proves that this grant is the caller's.
    pub fn secret(&self) -> &str {
        self.grant.secret.expose()
    }

    /// The label on the grant.
    pub fn holder(&self) -> &str {
        &self.grant.holder
    }

    /// The grant before this one, if the service remembers it.
    pub fn previous(&self) -> Option<&Previous> {
        self.grant.previous.as_ref()
    }

    /// The grant as it was when acquired.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// When the lease is lost unless a renewal is answered first. It moves closer when the machine
    /// sleeps, since `Instant` stands still then, so ask again rather than keep it.
    pub fn deadline(&self) -> Instant {
        clock::to_std(self.tenure.ends())
    }

    /// The time to the deadline, or zero once the grant is over.
    pub fn remaining(&self) -> Duration {
        match self.tenure.over() {
            Some(_) => Duration::ZERO,
            None => self.deadline().saturating_duration_since(Instant::now()),
        }
    }

    /// Whether the grant is live, as far as this process knows.
    pub fn is_live(&self) -> bool {
        self.tenure.over().is_none()
    }

    /// Why the lease was lost, if it was. The holder's own release is no loss.
    pub fn lost(&self) -> Option<Fenced> {
        self.tenure.lost()
    }

    /// Fails once the grant is over. It sends nothing, so it can come before every step of work.
    pub fn ensure_live(&self) -> Result<(), Fenced> {
        self.tenure.over().map_or(Ok(()), Err)
    }

    /// Blocks until the lease is lost. `None` after `timeout`, or once the holder itself ends it.
    pub fn wait_lost(&self, timeout: Option<Duration>) -> Option<Fenced> {
        let until = timeout.and_then(|timeout| clock::now().checked_add(timeout));
        self.tenure.wait_lost(until)
    }

    /// Calls `callback` on a thread of its own if the lease is lost.
    pub fn on_lost(&self, callback: impl FnOnce(Fenced) + Send + 'static) {
        let tenure = Arc::clone(&self.tenure);
        std::thread::spawn(move || tenure.wait_lost(None).map(callback));
    }

    /// The value stored under `key`.
    pub fn get(&self, key: &str) -> Result<Option<Entry>> {
        self.client.get(self.name(), key)
    }

    /// The values whose keys start with `prefix`.
    pub fn entries(&self, prefix: &str) -> Pages<Entry> {
        self.client.entries(self.name(), prefix)
    }

    /// Applies `write` at most once, and only while the grant is live. On an error, see
    /// [`Error::may_have_applied`].
    pub fn write(&self, write: Write) -> Result<Written> {
        let mut next_seq = lock(&self.next_seq);
        self.ensure_live()?;
        self.tenure.set_ending(write.ends());
        let outcome = self.send_numbered(&write, &mut next_seq);
        self.settle(&write, outcome.as_ref().ok());
        outcome.map_err(|error| self.explain(error))
    }

    /// Notes what `write`, if it applied, has done to the grant.
    pub(crate) fn settle(&self, write: &Write, written: Option<&Written>) {
        match (written, write.then) {
            (Some(_), Some(then)) if write.ends() => self.ended(then),
            (Some(written), _) if !written.live => {
                let why = self
                    .tenure
                    .loss("lease_ended", "ended after its last write");
                self.tenure.lose(&why);
            }
            _ => {}
        }
        self.tenure.set_ending(false);
    }

    fn send_numbered(&self, write: &Write, next_seq: &mut u64) -> Result<Written> {
        let mut renumberings = 0;
        loop {
            let call = write.call(&self.tenure.credentials, *next_seq)?;
            // The number is used up whatever follows: a lost attempt may still arrive.
            *next_seq += 1;
            let error = match self.send::<Written>(&call) {
                Ok(answer) => {
                    self.tenure.extend(answer.sent, answer.body.remaining_ms);
                    return Ok(answer.body);
                }
                Err(error) => error,
            };
            let Some(free) = error.problem().next_seq() else {
                return Err(error);
            };
            *next_seq = free.max(*next_seq);
            // Only a write that certainly never applied is still new, and may take a new number.
            if error.may_have_applied() || renumberings == MAX_RENUMBERINGS {
                return Err(error);
            }
            renumberings += 1;
        }
    }

    /// Renews now, for `ttl` or else the grant's own. The deadline never moves back.
    pub fn renew(&self, ttl: Option<Duration>) -> Result<()> {
        self.ensure_live()?;
        let call = self.tenure.credentials.renewal(ttl)?;
        let answer = self.client.transport.json::<Grant>(&call);
        let answer = answer.map_err(|error| self.explain(error))?;
        self.tenure.extend(answer.sent, answer.body.remaining_ms);
        Ok(self.ensure_live()?)
    }

    /// Frees the lease, and unlike a drop says if it was lost first. A repeat does nothing.
    pub fn release(&self) -> Result<()> {
        if self.tenure.given_up(None) {
            return Ok(());
        }
        self.end(Then::Release, None)
    }

    /// Frees the lease and keeps it for the named successor.
    pub fn hand_over(&self, next: &Reservation) -> Result<()> {
        self.end(Then::Release, Some(next))
    }

    /// Ends the grant and marks the lease finished, so that nobody acquires it again.
    pub fn complete(&self) -> Result<()> {
        if self.tenure.given_up(Some("lease_completed")) {
            return Ok(());
        }
        self.end(Then::Complete, None)
    }

    /// Ends the grant of a task as a failed attempt. The first 4 KiB of `error` are kept.
    pub fn fail(&self, error: &str, retry: Retry) -> Result<Failed> {
        self.ending(|| {
            let call = Call::of(&failure(&self.tenure.credentials, error, retry))?;
            let failed = self.send(&call)?.body;
            self.tenure
                .give_up("lease_failed", "was given up as failed");
            self.client.renewer.wake();
            Ok(failed)
        })
    }

    /// Ends the grant of a task, and puts the task aside without using an attempt.
    pub fn suspend(&self, how: &Suspend) -> Result<Suspended> {
        self.ending(|| {
            let suspended = self.client.suspend(&self.tenure.credentials, how)?;
            self.tenure.give_up("lease_suspended", "was suspended");
            self.client.renewer.wake();
            Ok(suspended)
        })
    }

    /// Stops renewing and leaves the grant as it is, for another process to present.
    pub fn detach(&self) {
        self.tenure.give_up("lease_detached", "was detached");
        self.client.renewer.wake();
    }

    fn end(&self, how: Then, next: Option<&Reservation>) -> Result<()> {
        let release = match how {
            Then::Complete => self.tenure.credentials.completion(),
            _ => self.tenure.credentials.release(next),
        };
        self.ending(|| {
            self.send::<Released>(&Call::of(&release)?)?;
            self.ended(how);
            Ok(())
        })
    }

    fn send<T: DeserializeOwned>(&self, call: &Call) -> Result<Answer<T>> {
        let carried = lock(&self.slot).as_mut().and_then(|slot| slot.ride(call));
        carried.map_or_else(|| self.client.transport.json(call), |it| it.parse(call))
    }

    fn ending<T>(&self, send: impl FnOnce() -> Result<T>) -> Result<T> {
        let _no_write_under_way = lock(&self.next_seq);
        self.ensure_live()?;
        self.tenure.set_ending(true);
        let outcome = send();
        self.tenure.set_ending(false);
        outcome.map_err(|error| self.explain(error))
    }

    /// A release uses no attempt, so a task that hangs or crashes its workers would come back for
    /// ever. Such a one is left to expire.
    pub(crate) fn needs_release(&self) -> bool {
        let went_wrong = || self.lost().is_some() || std::thread::panicking();
        self.tenure.needs_release() && !(self.grant.task.is_some() && went_wrong())
    }

    pub(crate) fn ended(&self, how: Then) {
        match how {
            Then::Complete => self.tenure.give_up("lease_completed", "was completed"),
            _ => self.tenure.give_up("lease_released", "was released"),
        }
        self.client.renewer.wake();
    }

    /// Records a loss that `error` reveals, or reports one that matters more than `error` does.
    fn explain(&self, error: Error) -> Error {
        match (&error, self.lost()) {
            (Error::Fenced(why), _) => self.tenure.lose(why),
            (Error::Unavailable(problem), Some(why)) => {
                return Error::Fenced(why).in_doubt(problem.may_have_applied);
            }
            _ => {}
        }
        error
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.release_on_drop || !self.needs_release() {
            return self.detach();
        }
        self.ended(Then::Release);
        briefly(&self.client, &self.tenure.credentials.release(None));
    }
}

/// Sends a last word on a grant, whatever the answer. A grant that is not ended expires.
pub(crate) fn briefly(client: &Client, request: &impl Request) {
    if let Ok(mut call) = Call::of(request) {
        call.limit = Some(PARTING);
        let _ = client.transport.send(&call);
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease")
            .field("name", &self.name())
            .field("token", &self.token())
            .field("remaining", &self.remaining())
            .finish_non_exhaustive()
    }
}
