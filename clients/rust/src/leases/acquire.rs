//! Asking for leases.

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::http::call::{Call, Until, millis};
use crate::leases::tenure;
use crate::leases::waiting::{Observer, Wait};
use crate::tasks::carrier::Carrier;
use crate::{
    Client, Credentials, Error, Grant, Lease, LeaseSet, Problem, Result, Secret, Task, clock, wire,
};

const ACQUIRE: bool = false;
const CLAIM: bool = true;

/// A request for a [`Lease`], a [`LeaseSet`] or [`Task`]s. Nothing is sent until `acquire`.
#[must_use = "call .acquire() to send the request"]
pub struct Acquire<'a, T> {
    client: &'a Client,
    request: Request,
    wait: Option<Duration>,
    max_hold: Option<Duration>,
    observer: Option<Observer<'a>>,
    flaw: Option<Error>,
    outcome: PhantomData<T>,
}

#[derive(Clone, Default)]
pub(crate) struct Request {
    /// The fields of an acquire. A claim has most of them too.
    pub fields: wire::Acquire,
    is_claim: bool,
    pub queue: Option<String>,
    limit: Option<usize>,
    pub until_drained: bool,
    /// The service has answered a request like this one, so an outage does not end the wait.
    pub answered_before: bool,
    /// That of the worker which asks. A worker's observer only stops the wait, and needs no news.
    pub carrier: Option<Arc<Carrier>>,
}

impl Request {
    pub fn call(&self) -> Result<Call> {
        let it = self.fields.clone();
        match self.is_claim {
            false if self.until_drained => Err(Error::invalid("`until_drained` is for tasks.")),
            false => Call::of(&it),
            true if it.if_token.is_some() || it.takeover.is_some() || it.mode.is_some() => Err(
                Error::invalid("`if_token`, `takeover` and `shared` are not for a claim."),
            ),
            true => Call::of(&wire::Claim {
                leases: it.leases,
                queue: self.queue.clone(),
                limit: self.limit.map(|it| it as u64),
                until_drained: self.until_drained.then_some(true),
                holder: it.holder,
                ttl_ms: it.ttl_ms,
                confirm_ms: it.confirm_ms,
                meta: it.meta,
                secret: it.secret,
                wait_ms: None,
            }),
        }
    }
}

impl Client {
    /// Asks for one lease. A name that ends in `/` covers every name under it.
    pub fn lease(&self, name: impl Into<String>) -> Acquire<'_, Lease> {
        let mut acquire = self.ask(ACQUIRE, None);
        acquire.request.fields.lease = Some(name.into());
        acquire
    }

    /// Asks for all of these leases or none, under one token.
    pub fn lease_all(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Acquire<'_, LeaseSet> {
        let names = names.into_iter().map(Into::into).collect();
        self.ask(ACQUIRE, Some(names))
    }

    /// Asks for any one of these leases that is free and not completed.
    pub fn claim(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Acquire<'_, Lease> {
        let names = names.into_iter().map(Into::into).collect();
        self.ask(CLAIM, Some(names))
    }

    /// Asks for the next task of `queue`, whose name ends in `/`.
    pub fn claim_task(&self, queue: impl Into<String>) -> Acquire<'_, Task> {
        let mut acquire = self.ask(CLAIM, None);
        acquire.request.queue = Some(queue.into());
        acquire
    }

    /// Asks for the next tasks of `queue` under one token: at least one, and at most `limit`, which
    /// is up to 100.
    pub fn claim_tasks(&self, queue: impl Into<String>, limit: usize) -> Acquire<'_, Vec<Task>> {
        let mut acquire = self.ask(CLAIM, None);
        (acquire.request.queue, acquire.request.limit) = (Some(queue.into()), Some(limit));
        acquire
    }

    /// Joins a grant that another process acquired. The lease renews itself, but dropping it does
    /// not release it.
    pub fn attach(&self, grant: &Credentials) -> Result<Lease> {
        let answer = self.transport.json::<Grant>(&grant.renewal(None)?)?;
        let deadline = tenure::deadline(answer.sent, answer.body.remaining_ms);
        Ok(Lease::keep(self, answer.body, deadline, None).borrowed())
    }

    fn ask<T>(&self, is_claim: bool, leases: Option<Vec<String>>) -> Acquire<'_, T> {
        Acquire {
            client: self,
            request: Request {
                is_claim,
                fields: wire::Acquire {
                    leases,
                    holder: self.holder().to_owned(),
                    ..Default::default()
                },
                ..Request::default()
            },
            wait: None,
            max_hold: None,
            observer: None,
            flaw: None,
            outcome: PhantomData,
        }
    }
}

impl<'a, T> Acquire<'a, T> {
    /// The label on the grant. Default: the client's.
    pub fn holder(mut self, holder: impl Into<String>) -> Self {
        self.request.fields.holder = holder.into();
        self
    }

    /// How long the grant outlives its last renewal, from 1 s to 7 days. Default: 60 s.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.request.fields.ttl_ms = Some(millis(ttl));
        self
    }

    /// How long to wait in the queue before [`Error::Held`]. Default: for ever.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.wait = Some(wait);
        self
    }

    /// After this long the lease counts as lost and is renewed no more. Default: no limit.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        if max_hold.is_zero() {
            self.flaw = Some(Error::invalid("`max_hold` must be more than zero."));
        }
        self.max_hold = Some(max_hold);
        self
    }

    /// Up to 4 KiB of JSON that others see beside the holder's name.
    pub fn meta(mut self, meta: impl Serialize) -> Self {
        match crate::state::json::exact(&meta) {
            Ok(json) => self.request.fields.meta = Some(json),
            Err(error) => self.flaw = Some(Error::invalid(format!("meta is not JSON: {error}."))),
        }
        self
    }

    /// For one lease: only if this is still its latest token, so that what was read under it
    /// stands.
    pub fn if_token(mut self, token: u64) -> Self {
        self.request.fields.if_token = Some(token);
        self
    }

    /// Replaces a live grant that has the same key and holder name. Not for a claim.
    pub fn takeover(mut self, takeover: bool) -> Self {
        self.request.fields.takeover = takeover.then_some(true);
        self
    }

    /// For reading: shared grants coexist, and keep exclusive ones out. Nothing can be written
    /// under one. Not for a claim.
    pub fn shared(mut self, shared: bool) -> Self {
        self.request.fields.mode = shared.then(|| "shared".into());
        self
    }

    /// For tasks: ends the wait with [`Error::Completed`] once none is ready, delayed or running.
    pub fn until_drained(mut self, until_drained: bool) -> Self {
        self.request.until_drained = until_drained;
        self
    }

    /// A secret of the caller's own, to find the same grant again after a crash. Default: random.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.request.fields.secret = Some(Secret::from(secret.into()));
        self
    }

    /// Calls `observer` about ten times a second until the request ends, with the latest `held`
    /// or `no_task` if there was one. `Break` leaves the queue, as [`Error::Held`] with the code
    /// `cancelled`.
    pub fn while_waiting(
        mut self,
        observer: impl FnMut(Option<&Problem>) -> ControlFlow<()> + 'a,
    ) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    fn leases(self) -> Result<Vec<Lease>> {
        if let Some(flaw) = self.flaw {
            return Err(flaw);
        }
        let until = self.wait.map_or(Until::Forever, Until::after);
        let wait = Wait::new(self.client, self.request, until, self.observer);
        let (grants, sent) = wait.until_granted()?;
        let limit = self.max_hold.and_then(|it| clock::now().checked_add(it));
        let leases = grants.into_iter().map(|grant| {
            let deadline = tenure::deadline(sent, grant.remaining_ms);
            Lease::keep(self.client, grant, deadline, limit)
        });
        Ok(leases.collect())
    }

    fn one_lease(self) -> Result<Lease> {
        let lease = self.leases()?.pop();
        lease.ok_or_else(|| Error::bad_answer("The answer holds no grant."))
    }
}

impl Acquire<'_, Lease> {
    /// Waits for the lease, which then renews itself until it is released, dropped or lost.
    pub fn acquire(self) -> Result<Lease> {
        self.one_lease()
    }
}

impl Acquire<'_, LeaseSet> {
    /// Waits for the leases, which then renew themselves and each end on their own.
    pub fn acquire(self) -> Result<LeaseSet> {
        LeaseSet::new(self.leases()?)
    }
}

impl Acquire<'_, Task> {
    /// Waits for a task, which then renews itself until it is ended, dropped or lost.
    pub fn acquire(self) -> Result<Task> {
        Task::new(self.one_lease()?)
    }
}

impl Acquire<'_, Vec<Task>> {
    /// Waits for tasks, which then renew themselves and each end on their own.
    pub fn acquire(self) -> Result<Vec<Task>> {
        self.leases()?.into_iter().map(Task::new).collect()
    }

    /// The same claim for a worker, with another limit and no observer.
    pub(crate) fn again(
        &self,
        limit: usize,
        answered_before: bool,
        carrier: &Arc<Carrier>,
    ) -> Self {
        Self {
            request: Request {
                limit: Some(limit),
                answered_before,
                carrier: Some(Arc::clone(carrier)),
                ..self.request.clone()
            },
            observer: None,
            flaw: self.flaw.clone(),
            ..*self
        }
    }
}

impl<T> fmt::Debug for Acquire<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acquire")
            .field("fields", &self.request.fields)
            .field("queue", &self.request.queue)
            .finish_non_exhaustive()
    }
}
