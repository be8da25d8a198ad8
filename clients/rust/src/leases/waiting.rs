//! Waiting for a grant, in calls that share a secret and so keep one place in the queue.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::http::call::{Call, Until};
use crate::http::transport::{Answer, jitter};
use crate::leases::acquire::Request;
use crate::leases::lease::{PARTING, briefly};
use crate::leases::lease_set;
use crate::leases::tenure;
use crate::{Client, Error, Fenced, Grant, Problem, Result, Secret, clock, wire};

/// How long the service trusts a waiting call without hearing from its caller.
const CONFIRM_MS: u64 = 10_000;

pub(crate) type Observer<'a> = Box<dyn FnMut(Option<&Problem>) -> ControlFlow<()> + 'a>;

/// An answer of one grant or of several. An untagged enum could not keep a payload's own text.
#[derive(Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Granted(Vec<Grant>);

impl TryFrom<Box<RawValue>> for Granted {
    type Error = serde_json::Error;

    fn try_from(answer: Box<RawValue>) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Several {
            grants: Option<Vec<Grant>>,
        }
        Ok(Self(
            match serde_json::from_str::<Several>(answer.get())?.grants {
                Some(grants) => grants,
                None => vec![serde_json::from_str(answer.get())?],
            },
        ))
    }
}

pub(crate) struct Wait<'a> {
    client: &'a Client,
    request: Request,
    until: Until,
    observer: Option<Observer<'a>>,
    /// The latest `held` or `no_task`.
    held: Option<Problem>,
}

/// Keeps a loop of long polls from spinning when the server answers them early.
pub(crate) fn pace(began: Instant) {
    if clock::now() - began < Duration::from_secs(1) {
        thread::sleep(Duration::from_millis(50) + jitter(Duration::from_millis(200)));
    }
}

impl<'a> Wait<'a> {
    pub fn new(
        client: &'a Client,
        request: Request,
        until: Until,
        observer: Option<Observer<'a>>,
    ) -> Self {
        Self {
            client,
            request,
            until,
            observer,
            held: None,
        }
    }

    /// The grants, and the instant from which their `remaining_ms` counts.
    pub fn until_granted(mut self) -> Result<(Vec<Grant>, Instant)> {
        let own_secret = self.request.fields.secret.is_none();
        let may_start_again = own_secret && self.request.fields.if_token.is_none();
        loop {
            if own_secret {
                self.request.fields.secret = Some(Secret::random()?);
            }
            match self.queue().and_then(|answer| self.confirm(answer)) {
                // The grant ended before it was of any use, so nothing was done under it.
                Err(Error::Fenced(why))
                    if self.is_worth_another(&why)
                        && may_start_again
                        && !self.until.left().is_zero() => {}
                Err(Error::Fenced(why)) if why.code == "lease_completed" => {
                    return Err(Error::Completed(why.0));
                }
                other => return other,
            }
        }
    }

    /// However a task's grant has ended, as by a cancel, its queue may have other tasks.
    fn is_worth_another(&self, why: &Fenced) -> bool {
        let ran_out = ["lease_expired", "stale_token", "deadline_passed"];
        self.request.queue.is_some() || ran_out.contains(&why.code.as_str())
    }

    fn queue(&mut self) -> Result<Answer<Granted>> {
        let waits = !self.until.left().is_zero();
        self.request.fields.confirm_ms = waits.then_some(CONFIRM_MS);
        let mut doubt = false;
        loop {
            let began = clock::now();
            let mut call = self.request.call()?.waiting(self.until);
            let carrier = self.request.carrier.as_ref();
            if let Some(answer) = carrier.and_then(|it| it.claim(&self.client.transport, &call)) {
                return answer.parse(&call);
            }
            let answered = self.held.is_some() || self.request.answered_before;
            call.ride_out = answered.then_some(self.until);
            // An observer learns at once who is in the way, from a first call that only queues.
            let is_curious = self.observer.is_some() && self.request.carrier.is_none();
            let glance = waits && is_curious && self.held.is_none();
            call.longest_wait = glance.then_some(Duration::from_millis(1));
            let error = match self.send(call) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            doubt |= error.may_have_applied();
            let go_on = match &error {
                Error::Held(problem) if problem.code == "cancelled" => return Err(error),
                Error::Held(problem) if self.request.until_drained && problem.says("drained") => {
                    return Err(Error::Completed(problem.clone()));
                }
                // The service is clearing up what is in the way, a step with each call.
                Error::Held(problem) if problem.says("more") => {
                    self.held = Some(problem.clone());
                    continue;
                }
                Error::Held(problem) => {
                    self.held = Some(problem.clone());
                    true
                }
                Error::Unavailable(_) => false,
                _ => return Err(error.in_doubt(doubt)),
            };
            if !go_on || self.until.left().is_zero() {
                if waits {
                    leave(self.client, self.request.fields.secret.as_ref());
                }
                return Err(error.in_doubt(doubt));
            }
            if !glance {
                pace(began);
            }
        }
    }

    /// Sends a call that a grant answers, and keeps the observer informed meanwhile.
    fn send(&mut self, call: Call) -> Result<Answer<Granted>> {
        if let Some(carrier) = &self.request.carrier {
            carrier.close();
        }
        let Some(observer) = &mut self.observer else {
            return self.client.transport.json(&call);
        };
        // A blocking request cannot be interrupted, so it gets a thread that tidies up after it.
        let (sender, answers) = mpsc::sync_channel(0);
        let (client, secret) = (self.client.clone(), self.request.fields.secret.clone());
        let abandoned = Arc::clone(&call.abandoned);
        thread::spawn(move || {
            if let Err(unwanted) = sender.send(client.transport.json(&call)) {
                discard(&client, secret.as_ref(), unwanted.0);
            }
        });
        while observer(self.held.as_ref()).is_continue() {
            match answers.recv_timeout(Duration::from_millis(100)) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        abandoned.store(true, Ordering::Relaxed);
        let secret = self.request.fields.secret.as_ref();
        leave(self.client, secret);
        // The call may have arrived after that, or its grant be on its way, as the process exits.
        match answers.recv_timeout(Duration::from_secs(1)) {
            Ok(answer) => discard(self.client, secret, answer),
            Err(_) => leave(self.client, secret),
        }
        let cancelled = Problem::local("cancelled", "The wait was cancelled.");
        Err(Error::Held(cancelled))
    }

    /// Renews a provisional grant, which shows the service that its caller is still there. So too
    /// one whose answer was so slow that its first renewal is already due.
    fn confirm(&mut self, answer: Answer<Granted>) -> Result<(Vec<Grant>, Instant)> {
        let mut grants = answer.body.0;
        let is_due = |grant: &Grant| {
            let due = clock::now() + Duration::from_millis(grant.ttl_ms) * 2 / 3;
            grant.provisional == Some(true)
                || tenure::deadline(answer.sent, grant.remaining_ms) <= due
        };
        let mut call = match grants.as_slice() {
            all if !all.iter().any(is_due) => return Ok((grants, answer.sent)),
            [grant] => grant.credentials().renewal(None)?,
            all => {
                let wire::Release {
                    leases,
                    token,
                    secret,
                    ..
                } = lease_set::release(all);
                Call::of(&wire::Renew {
                    leases,
                    token,
                    secret,
                    ..Default::default()
                })?
            }
        };
        call.ride_out = Some(self.until);
        let renewed = self.send(call).inspect_err(|error| {
            // One was lost, and the others would be held by nobody until they expired.
            if grants.len() > 1 && matches!(error, Error::Fenced(_)) {
                briefly(self.client, &lease_set::release(&grants));
            }
        })?;
        for (grant, renewal) in grants.iter_mut().zip(renewed.body.0) {
            grant.confirm(&renewal);
        }
        let now = clock::now();
        let ran_out = |grant: &Grant| tenure::deadline(renewed.sent, grant.remaining_ms) <= now;
        if grants.iter().any(ran_out) {
            let detail = "The service's answers took longer than the TTL.";
            return Err(Fenced(Problem::local("deadline_passed", detail)).into());
        }
        Ok((grants, renewed.sent))
    }
}

/// Gives up a place in the queue. One that is not given up lapses anyway.
fn leave(client: &Client, secret: Option<&Secret>) {
    if let Some(Ok(call)) = secret
        .cloned()
        .map(|secret| Call::of(&wire::Leave { secret }))
    {
        let _ = client.transport.attempt(&call, PARTING);
    }
}

/// Undoes a call that nobody waits for any more.
fn discard(client: &Client, secret: Option<&Secret>, outcome: Result<Answer<Granted>>) {
    match outcome {
        Ok(answer) => briefly(client, &lease_set::release(&answer.body.0)),
        Err(_) => leave(client, secret),
    }
}
