//! Waiting for a lease, and watching for events: attempts, with sleep between.

use std::future::pending;

use super::bell::Interest;
use super::{Service, retry};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::cursor::EventCursor;
use crate::protocol::request::{
    Acquire, End, Ending, Events, Leases, Presented, Request, Start, Subject,
};
use crate::store::{Op, Pause};

/// The longest sleep. It keeps a place from lapsing with one poll to spare, and
/// is all that a lost bell can cost.
const POLL_MS: u64 = 4500;
/// The free plan allows an invocation 50 queries. A wait ends early so as to
/// leave room for one more attempt and for leaving the queue, with their retries.
const MAX_QUERIES: u32 = 50 - 2 * retry::MAX_TRIES;
/// After a wait this long, a grant is worth the moment it takes to see that its caller is still there.
const LONG_WAIT_MS: u64 = 1000;

impl Service<'_> {
    pub(super) async fn wait_for_lease(&self, mut request: Acquire) -> Reply {
        let started = self.invocation.runtime.now_ms();
        let mut tries = retry::Tries::default();
        loop {
            let attempt = Op::new(&self.caller, Request::Acquire(request.clone()));
            let outcome = tries.send_one(self.invocation, attempt).await;
            let Some(pause) = outcome.pause else {
                if request.minted
                    && self.invocation.runtime.now_ms().saturating_sub(started) >= LONG_WAIT_MS
                {
                    self.if_unheard.set(
                        outcome
                            .reply
                            .as_ref()
                            .ok()
                            .and_then(|answer| release(&request, answer)),
                    );
                }
                return outcome.reply;
            };
            request.has_waited = pause.ticket.is_some();
            let interest = Interest {
                ticket: pause.ticket,
                ..Interest::default()
            };
            if !self.sleep(pause, interest, started + request.wait_ms).await {
                // Without a secret of its own, the caller cannot come back for its place.
                if request.minted {
                    self.attempt(Request::Leave(request.secret)).await;
                }
                return outcome.reply;
            }
        }
    }

    pub(super) async fn watch(&self, mut request: Events) -> Reply {
        let deadline = self.invocation.runtime.now_ms() + request.wait_ms;
        loop {
            let outcome = self.attempt(Request::Events(request.clone())).await;
            let (Some(pause), Ok(Answer::Events(answer::EventPage { next, .. }))) =
                (outcome.pause, &outcome.reply)
            else {
                return outcome.reply;
            };
            request.start = Start::After(EventCursor::decode(next)?);
            let interest = match &request.subject {
                Subject::Lease(lease) => Interest {
                    lease: Some(lease.to_string()),
                    ..Interest::default()
                },
                Subject::Prefix(prefix) => {
                    let prefixes = self
                        .caller
                        .scope()
                        .within(prefix)
                        .into_iter()
                        .map(String::from)
                        .collect();
                    Interest {
                        prefixes,
                        ..Interest::default()
                    }
                }
            };
            if !self.sleep(pause, interest, deadline).await {
                return outcome.reply;
            }
        }
    }

    /// Sleeps until another attempt is worth making, or returns false if the wait is over.
    async fn sleep(&self, pause: Pause, interest: Interest, deadline: u64) -> bool {
        let left_ms = deadline.saturating_sub(self.invocation.runtime.now_ms());
        if left_ms == 0 || self.invocation.queries() >= MAX_QUERIES {
            return false;
        }
        let timeout_ms = left_ms
            .min(POLL_MS)
            .min(pause.clears_in_ms.unwrap_or(POLL_MS));
        if timeout_ms > 0 {
            let rung = self.invocation.runtime.listen(&Interest {
                since: pause.since,
                timeout_ms,
                ..interest
            });
            // Whatever becomes of the bell, only a ring cuts the sleep short.
            let woken = async {
                if !rung.await {
                    pending::<()>().await;
                }
            };
            self.invocation.within(timeout_ms, woken).await;
        }
        !(self.is_gone)()
    }
}

/// The request that gives back what `request` was granted.
fn release(request: &Acquire, answer: &Answer) -> Option<Request> {
    let (leases, token) = match answer {
        Answer::Grants(answer::Grants { token, .. }) => (request.leases.clone(), *token),
        Answer::Grant(grant) => {
            let lease = request
                .leases
                .names()
                .iter()
                .find(|name| ***name == grant.lease)?;
            (Leases::One(lease.clone()), grant.token)
        }
        _ => return None,
    };
    let grant = Presented {
        leases,
        token,
        secret: Some(request.secret.clone()),
    };
    let reason = Some("the waiter had gone".into());
    Some(Request::End(End {
        grant,
        ending: Ending::Released,
        reason,
        reserve: None,
    }))
}
