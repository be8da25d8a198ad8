//! Acquiring and claiming, with the wait: attempts, and between them sleep and polls.
//!
//! A waiter writes its place when its call starts and when it ends, and otherwise only when it is
//! called. If the first in line does not come, whoever notices calls the roll, and all who have
//! gone lapse together. A waiter hears of both by polling, so a lost bell costs only time.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;

use super::caller::Service;
use super::isolate::PATIENCE_MS;
use super::retry::{self, MAX_QUERIES};
use super::runtime::Interest;
use crate::protocol::answer::{self, Answer, Reply};
use crate::protocol::limits::{LAPSE_MS, NAME_BYTES};
use crate::protocol::request::{Acquire, End, Ending, Leases, Presented, Request, Retry};
use crate::protocol::text::Name;
use crate::store::{Form, Op, Outcome, Pause, list_of};

/// The longest sleep. It is all that a lost bell can cost, and is short enough to hear a roll call.
pub(super) const POLL_MS: u64 = 4200;
/// The most steps of clearing the way in a row.
const MAX_STEPS: u32 = 8;
/// A holder that is alive has renewed by this long before its deadline.
const RENEWED_MS: u64 = 500;
/// After a wait this long, its caller may no longer be there.
const LONG_WAIT_MS: u64 = 1000;

/// Why a sleep ended.
#[derive(Clone, Copy)]
enum Woken {
    ByBell,
    /// What was in the way has run out.
    ByDeadline,
    ToPoll,
    /// The caller has hung up, and was last seen this long ago.
    Gone(u64),
}

impl Service<'_> {
    pub(super) async fn acquire(&self, mut request: Acquire) -> Reply {
        let runtime = &self.invocation.runtime;
        let started = runtime.now_ms();
        request.wait_ms = request.trusted_wait_ms();
        let deadline = started + request.wait_ms;
        let list = list_of(&request);
        let (mut tries, mut steps) = (retry::Tries::default(), 0);
        let is_plain = !request.takeover && request.if_token.is_none();
        let first_form = if is_plain { Form::Plain } else { Form::Full };
        let (mut form, mut is_last) = (first_form, request.wait_ms == 0);
        loop {
            let asked_at = runtime.now_ms();
            let op = self.op(&request, form);
            let mut outcome = if form.is_look() {
                retry::send_one(self.invocation, op).await
            } else {
                tries.send_one(self.invocation, op).await
            };
            // A look's refusal or failure says nothing of an attempt that may still land.
            if form.is_look() && tries.is_in_doubt() {
                outcome = Outcome::needs(Form::Full);
            }
            request.has_waited |= outcome.pause.is_some_and(|pause| pause.ticket.is_some());
            if let Some(next) = outcome.next
                && (form.is_look()
                    || (steps < MAX_STEPS && self.invocation.queries() < MAX_QUERIES))
            {
                (form, steps) = (next, steps + 1);
                continue;
            }
            steps = 0;
            let Some(pause) = outcome.pause else {
                if request.minted && runtime.now_ms().saturating_sub(started) >= LONG_WAIT_MS {
                    let granted = outcome.reply.as_ref().ok();
                    (self.if_unheard).set(granted.and_then(|answer| release(&request, answer)));
                }
                return outcome.reply;
            };
            if !is_last {
                self.invocation
                    .isolate
                    .polls
                    .note(&list, asked_at, pause.line);
                let list = (pause.is_far_back && !request.takeover).then_some(&*list);
                let woken = self.sleep(&request, pause, list, deadline).await;
                request.wait_ms = deadline.saturating_sub(runtime.now_ms());
                request.is_provisional = request.from_queue.is_some()
                    || runtime.now_ms().saturating_sub(started) >= LONG_WAIT_MS;
                is_last = request.wait_ms == 0 || self.invocation.queries() >= MAX_QUERIES;
                form = match woken {
                    Woken::Gone(ago_ms) => Form::Poll {
                        linger_ms: Some(LAPSE_MS.saturating_sub(ago_ms)),
                    },
                    _ if pause.needs_attempts => Form::Full,
                    // The last look also says how long the place is to last.
                    _ if is_last => Form::Poll {
                        linger_ms: Some(LAPSE_MS),
                    },
                    Woken::ByBell => first_form,
                    Woken::ByDeadline => Form::Full,
                    Woken::ToPoll if pause.can_glance => Form::Glance,
                    Woken::ToPoll => Form::Poll { linger_ms: None },
                };
                match woken {
                    Woken::Gone(_) if request.minted || !request.has_waited => {}
                    Woken::Gone(_) => {
                        _ = retry::send_one(self.invocation, self.op(&request, form)).await
                    }
                    _ => continue,
                }
            }
            // Without a secret of its own, the caller cannot come back for its place.
            if request.minted && request.has_waited {
                self.attempt(Request::Leave(request.secret)).await;
            }
            return outcome.reply;
        }
    }

    fn op(&self, request: &Acquire, form: Form) -> Op {
        Op {
            form,
            ..Op::new(&self.caller, Request::Acquire(request.clone()))
        }
    }

    /// Sleeps until there is reason to ask again. With a `list`, it sleeps on for as long as other
    /// waiters' polls show that the lease is held, that others are ahead, and that no roll was called.
    /// Its one call to the bell then lasts for the rest of the wait.
    async fn sleep(
        &self,
        request: &Acquire,
        pause: Pause,
        list: Option<&str>,
        deadline: u64,
    ) -> Woken {
        let runtime = &self.invocation.runtime;
        let left_ms = || deadline.saturating_sub(runtime.now_ms());
        let clears_in_ms = (pause.clears_in_ms).filter(|ms| *ms <= POLL_MS.min(left_ms()));
        // A standby glances just before a near deadline, which spares it an attempt if the holder has renewed.
        let is_early =
            pause.can_glance && pause.ticket.is_some() && clears_in_ms > Some(2 * RENEWED_MS);
        let mut timeout_ms =
            clears_in_ms.unwrap_or(POLL_MS.min(left_ms())) - u64::from(is_early) * RENEWED_MS;
        // The first in line is right about its deadline. Those behind it, and idle workers, are many.
        let is_due = clears_in_ms.is_some()
            && !is_early
            && request.from_queue.is_none()
            && pause.line.is_none();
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
            let is_rung = timeout_ms > 0 && runtime.within(timeout_ms, &mut rung).await.is_some();
            if (self.is_gone)() {
                return Woken::Gone(runtime.now_ms().saturating_sub(seen_at));
            }
            if is_rung {
                return Woken::ByBell;
            }
            if is_due {
                return Woken::ByDeadline;
            }
            let polls = &self.invocation.isolate.polls;
            if list.is_some_and(|list| polls.is_out(list, runtime.now_ms()))
                && (runtime.within(PATIENCE_MS.min(left_ms()), &mut rung).await).is_some()
            {
                return Woken::ByBell;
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
    ///
    /// Cloudflare gives an invocation six connections, so this first waits for the answer to an earlier call.
    pub(super) async fn ring_for(&self, interest: &Interest) {
        if self.bell_answer().await {
            return;
        }
        (self.bell_call).set(Some(self.invocation.runtime.listen(interest)));
        if !self.bell_answer().await {
            pending::<()>().await;
        }
    }

    /// Whether the open call to the bell is answered by a ring. It stays open if this is dropped.
    fn bell_answer(&self) -> impl Future<Output = bool> {
        poll_fn(|context| {
            let Some(mut call) = self.bell_call.take() else {
                return Poll::Ready(false);
            };
            let answer = call.as_mut().poll(context);
            self.bell_call.set(answer.is_pending().then_some(call));
            answer
        })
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
        suspension: None,
    }))
}
