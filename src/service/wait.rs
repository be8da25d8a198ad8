//! Acquiring and claiming, with the wait: attempts, and between them sleep and polls.
//!
//! A waiter writes its place when its call starts and when it ends, and otherwise only when it is
//! called. If the first in line does not come, whoever notices calls the roll, and all who have
//! gone lapse together. A waiter hears of both by polling, so a lost bell costs only time.

use std::future::pending;
use std::pin::pin;

use super::bell::Interest;
use super::isolate::PATIENCE_MS;
use super::{Service, retry};
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::limits::{LAPSE_MS, NAME_BYTES};
use crate::protocol::request::{Acquire, End, Ending, Leases, Poll, Presented, Request, Retry};
use crate::protocol::text::Name;
use crate::store::{Op, Outcome, Pause, list_of};

/// The longest sleep. It is all that a lost bell can cost, and is short enough to hear a roll call.
pub(super) const POLL_MS: u64 = 4200;
/// The free plan allows an invocation 50 queries. A wait ends early so as to leave room for an
/// attempt, a last poll and leaving the queue, with their retries.
pub(super) const MAX_QUERIES: u32 = 50 - 3 * retry::MAX_TRIES - 1;
/// The most steps of tidying in a row.
const MAX_TIDYING: u32 = 8;
/// A waiter behind this many others may go by another's poll.
const FAR_BACK: u64 = 32;
/// After a wait this long, a grant is worth the moment it takes to see that its caller is still there.
const LONG_WAIT_MS: u64 = 1000;

/// Why a sleep ended.
#[derive(PartialEq)]
enum Woken {
    /// The bell rang, or what was in the way has run out.
    ToAttempt,
    ToPoll,
    /// The caller has hung up, and was last seen this long ago.
    Gone(u64),
}

impl Service<'_> {
    pub(super) async fn acquire(&self, mut request: Acquire) -> Reply {
        let runtime = &self.invocation.runtime;
        let started = runtime.now_ms();
        let deadline = started + request.wait_ms;
        let list = list_of(&request);
        let (mut tries, mut tidied) = (retry::Tries::default(), 0);
        let (mut woken, mut position, mut is_last) = (Woken::ToAttempt, 1, request.wait_ms == 0);
        loop {
            let asked_at = runtime.now_ms();
            // A poll's refusal could be false while an attempt may still land.
            let outcome = if woken == Woken::ToPoll && !tries.is_in_doubt() {
                self.poll(&request, is_last.then_some(LAPSE_MS)).await
            } else {
                let attempt = Op {
                    is_brief: !request.has_waited,
                    ..Op::new(&self.caller, Request::Acquire(request.clone()))
                };
                let outcome = tries.send_one(self.invocation, attempt).await;
                position = outcome.pause.map_or(1, |pause| pause.position);
                outcome
            };
            request.has_waited |= outcome.pause.is_some_and(|pause| pause.ticket.is_some());
            woken = Woken::ToAttempt;
            if let Ok(Answer::TryAgain) = outcome.reply {
                continue;
            }
            if let Some(tidy) = outcome.tidy
                && tidied < MAX_TIDYING
                && self.invocation.queries() < MAX_QUERIES
            {
                tidied += 1;
                self.attempt(Request::Tidy {
                    request: request.clone(),
                    stalled_since: tidy.stalled_since,
                })
                .await;
                continue;
            }
            tidied = 0;
            let Some(pause) = outcome.pause else {
                if request.minted && runtime.now_ms().saturating_sub(started) >= LONG_WAIT_MS {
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
            if !is_last {
                runtime.isolate().polls.note(&list, asked_at, pause.line);
                let list = (position > FAR_BACK && !request.takeover).then_some(&*list);
                woken = self.sleep(&request, pause, list, deadline).await;
                request.wait_ms = deadline.saturating_sub(runtime.now_ms());
                is_last = request.wait_ms == 0 || self.invocation.queries() >= MAX_QUERIES;
                match woken {
                    Woken::Gone(_) if request.minted || !request.has_waited => {}
                    Woken::Gone(ago_ms) => {
                        _ = self
                            .poll(&request, Some(LAPSE_MS.saturating_sub(ago_ms)))
                            .await
                    }
                    // The last look also says how long the place is to last.
                    Woken::ToAttempt if is_last => {
                        woken = Woken::ToPoll;
                        continue;
                    }
                    Woken::ToAttempt | Woken::ToPoll => continue,
                }
            }
            // Without a secret of its own, the caller cannot come back for its place.
            if request.minted && request.has_waited {
                self.attempt(Request::Leave(request.secret)).await;
            }
            return outcome.reply;
        }
    }

    async fn poll(&self, request: &Acquire, linger_ms: Option<u64>) -> Outcome {
        let request = request.clone();
        self.attempt(Request::Poll(Poll { request, linger_ms }))
            .await
    }

    /// Sleeps until there is reason to ask again. With a `list`, it sleeps on for as long as other
    /// waiters' polls show that the lease is held, that others are ahead, and that no roll was called.
    async fn sleep(
        &self,
        request: &Acquire,
        pause: Pause,
        list: Option<&str>,
        deadline: u64,
    ) -> Woken {
        let runtime = &self.invocation.runtime;
        let left_ms = || deadline.saturating_sub(runtime.now_ms());
        let clears_in_ms = pause
            .clears_in_ms
            .filter(|ms| *ms <= POLL_MS.min(left_ms()));
        let mut timeout_ms = clears_in_ms.unwrap_or(POLL_MS.min(left_ms()));
        // The first in line is right about its deadline. Those behind it, and idle workers, are many.
        let is_due = clears_in_ms.is_some() && request.from_queue.is_none() && pause.line.is_none();
        let interest = Interest {
            since: pause.since,
            ticket: pause.ticket,
            queue: request.queue().map(|queue| queue.to_string()),
            timeout_ms: if list.is_some() {
                left_ms()
            } else {
                timeout_ms
            },
            ..Interest::default()
        };
        let mut rung = pin!(self.ring_for(&interest));
        loop {
            let seen_at = runtime.now_ms();
            let is_rung = timeout_ms > 0
                && self
                    .invocation
                    .within(timeout_ms, &mut rung)
                    .await
                    .is_some();
            if (self.is_gone)() {
                return Woken::Gone(runtime.now_ms().saturating_sub(seen_at));
            }
            if is_rung || is_due {
                return Woken::ToAttempt;
            }
            let polls = &runtime.isolate().polls;
            if list.is_some_and(|list| polls.is_out(list, runtime.now_ms()))
                && (self
                    .invocation
                    .within(PATIENCE_MS.min(left_ms()), &mut rung)
                    .await)
                    .is_some()
            {
                return Woken::ToAttempt;
            }
            let line = list.and_then(|list| polls.fresh(list, runtime.now_ms()));
            let is_unchanged = line.is_some_and(|line| {
                Some(line.first_ticket) < pause.ticket && line.roll_called_at < pause.since
            });
            timeout_ms = POLL_MS.min(left_ms());
            if !is_unchanged || timeout_ms == 0 {
                return Woken::ToPoll;
            }
        }
    }

    /// Finishes when the bell rings. Whatever else becomes of the bell, it does not.
    pub(super) async fn ring_for(&self, interest: &Interest) {
        if !self.invocation.runtime.listen(interest).await {
            pending::<()>().await;
        }
    }
}

/// The request that gives back what `request` was granted.
fn release(request: &Acquire, answer: &Answer) -> Option<Request> {
    let grants = match answer {
        Answer::Grants(answer::Grants { grants, .. }) => grants,
        Answer::Grant(grant) => std::slice::from_ref(grant),
        _ => return None,
    };
    let names = grants
        .iter()
        .filter_map(|grant| Name::parse("lease", &grant.lease, NAME_BYTES).ok());
    let (leases, token) = (Leases::Several(names.collect()), grants.first()?.token);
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
        retry: Retry::default(),
    }))
}
