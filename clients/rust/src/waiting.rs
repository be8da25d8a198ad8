//! Waiting for a grant, in legs that share a secret and so keep one place in the queue.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use crate::acquire::Request;
use crate::lease::{PARTING, part};
use crate::transport::{Answer, Call, jitter, millis};
use crate::{Client, Error, Fenced, Grant, Problem, Result, Secret, lease_set, tenure};

/// The longest that one request waits, under the idle limits of common proxies.
pub(crate) const LEG: Duration = Duration::from_secs(20);

pub(crate) type Observer<'a> = Box<dyn FnMut(Option<&Problem>) -> ControlFlow<()> + 'a>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Granted {
    Several { grants: Vec<Grant> },
    One(Grant),
}

impl Granted {
    fn into_grants(self) -> Vec<Grant> {
        match self {
            Self::Several { grants } => grants,
            Self::One(grant) => vec![grant],
        }
    }
}

pub(crate) struct Wait<'a> {
    client: &'a Client,
    request: Request,
    /// `None` is for ever.
    until: Option<Instant>,
    observer: Option<Observer<'a>>,
    /// The latest `held`.
    held: Option<Problem>,
}

/// Keeps a loop of long polls from spinning when the server answers them early.
pub(crate) fn pace(leg_began: Instant) {
    if leg_began.elapsed() < Duration::from_secs(1) {
        thread::sleep(Duration::from_millis(50) + jitter(Duration::from_millis(200)));
    }
}

impl<'a> Wait<'a> {
    pub fn new(
        client: &'a Client,
        request: Request,
        wait: Option<Duration>,
        observer: Option<Observer<'a>>,
    ) -> Self {
        Self {
            client,
            request,
            until: wait.and_then(|wait| Instant::now().checked_add(wait)),
            observer,
            held: None,
        }
    }

    /// The grants, and the instant from which their `remaining_ms` counts.
    pub fn until_granted(mut self) -> Result<(Vec<Grant>, Instant)> {
        let own_secret = self.request.secret.is_none();
        let may_start_again = own_secret && self.request.if_token.is_none();
        loop {
            if own_secret {
                self.request.secret = Some(Secret::random()?);
            }
            match self.queue().and_then(|answer| self.confirm(answer)) {
                // The grant ran out before it was of any use, so nothing was done under it.
                Err(Error::Fenced(why))
                    if matches!(
                        why.code.as_str(),
                        "lease_expired" | "stale_token" | "deadline_passed"
                    ) && may_start_again
                        && !self.left().is_zero() => {}
                Err(Error::Fenced(why)) if why.code == "lease_completed" => {
                    return Err(Error::Completed(why.0));
                }
                other => return other,
            }
        }
    }

    fn left(&self) -> Duration {
        let left = |until: Instant| until.saturating_duration_since(Instant::now());
        self.until.map_or(Duration::MAX, left)
    }

    fn queue(&mut self) -> Result<Answer<Granted>> {
        let waits = !self.left().is_zero();
        let mut doubt = false;
        loop {
            let began = Instant::now();
            // An observer learns at once who is in the way, from a first leg that only queues.
            let glance = self.observer.is_some() && self.held.is_none();
            let longest = if glance {
                Duration::from_millis(1)
            } else {
                LEG
            };
            let error = match self.leg(self.left().min(longest)) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            doubt |= error.may_have_applied();
            let go_on = match &error {
                Error::Held(problem) if problem.code == "cancelled" => return Err(error),
                Error::Held(problem) => {
                    self.held = Some(problem.clone());
                    true
                }
                Error::Unavailable(_) => self.held.is_some(),
                _ => return Err(error.in_doubt(doubt)),
            };
            if !go_on || self.left().is_zero() {
                if waits {
                    leave(self.client, self.request.secret.as_ref());
                }
                return Err(error.in_doubt(doubt));
            }
            if !glance {
                pace(began);
            }
        }
    }

    fn leg(&mut self, wait: Duration) -> Result<Answer<Granted>> {
        self.request.wait_ms = millis(wait);
        let mut call = Call::post(self.request.path, &self.request)?;
        call.wait = if wait > Duration::from_millis(1) {
            wait
        } else {
            Duration::ZERO
        };
        let Some(observer) = &mut self.observer else {
            return self.client.transport.json(&call);
        };
        // A blocking request cannot be interrupted, so it gets a thread that tidies up after it.
        let (sender, answers) = mpsc::sync_channel(0);
        let (client, secret) = (self.client.clone(), self.request.secret.clone());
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
        let secret = self.request.secret.as_ref();
        // With no place to leave, the grant may be on its way, and the process about to exit.
        if !leave(self.client, secret)
            && let Ok(answer) = answers.recv_timeout(Duration::from_secs(1))
        {
            discard(self.client, secret, answer);
        }
        let cancelled = Problem::local("cancelled", "The wait was cancelled.");
        Err(Error::Held(cancelled))
    }

    /// The grant was made at some moment since the request left. If that was long ago, little of
    /// the TTL is certain, so a renewal establishes the deadline.
    fn confirm(&self, answer: Answer<Granted>) -> Result<(Vec<Grant>, Instant)> {
        let mut grants = answer.body.into_grants();
        let doubtful = |grant: &Grant| {
            let ttl = Duration::from_millis(grant.ttl_ms);
            let certain = tenure::deadline(answer.sent, grant.remaining_ms)
                .saturating_duration_since(Instant::now());
            ttl.mul_f64(0.99).saturating_sub(certain) > (ttl / 3).min(Duration::from_secs(1))
        };
        let call = match grants.as_slice() {
            all if !all.iter().any(doubtful) => return Ok((grants, answer.sent)),
            [grant] => grant.credentials().renewal(None)?,
            all => Call::post("/v1/renew", &lease_set::presenting(all))?,
        };
        let renewed = self.client.transport.json::<Granted>(&call)?;
        for (grant, renewal) in grants.iter_mut().zip(renewed.body.into_grants()) {
            (grant.expires_at, grant.remaining_ms) = (renewal.expires_at, renewal.remaining_ms);
        }
        let now = Instant::now();
        let ran_out = |grant: &Grant| tenure::deadline(renewed.sent, grant.remaining_ms) <= now;
        if grants.iter().any(ran_out) {
            let detail = "The service's answers took longer than the TTL.";
            return Err(Fenced(Problem::local("deadline_passed", detail)).into());
        }
        Ok((grants, renewed.sent))
    }
}

/// Gives up a place in the queue, and says whether there was one. One not given up lapses anyway.
fn leave(client: &Client, secret: Option<&Secret>) -> bool {
    #[derive(Deserialize)]
    struct Left {
        left: bool,
    }
    let left = Call::post("/v1/leave", &json!({"secret": secret})).and_then(|call| {
        let answer = client.transport.attempt(&call, PARTING);
        answer.map_err(|failure| failure.error)?.parse(&call)
    });
    left.is_ok_and(|answer: Answer<Left>| answer.body.left)
}

/// Undoes a leg that nobody waits for any more.
fn discard(client: &Client, secret: Option<&Secret>, outcome: Result<Answer<Granted>>) {
    match outcome {
        Ok(answer) => part(client, &lease_set::presenting(&answer.body.into_grants())),
        Err(_) => drop(leave(client, secret)),
    }
}
