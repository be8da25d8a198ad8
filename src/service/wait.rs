//! Waiting for a lease, and watching for events: attempts, with sleep between.

use super::{Service, retry};
use crate::edge::bell::{self, Interest};
use crate::edge::now_ms;
use crate::protocol::answer::{Answer, Reply};
use crate::protocol::cursor::EventCursor;
use crate::protocol::request::{Acquire, Events, Request, Start, Subject};
use crate::store::Pause;

/// The longest sleep. It keeps a place from lapsing with one poll to spare, and
/// is all that a lost bell can cost.
const POLL_MS: u64 = 4500;
/// The free plan allows an invocation 50 queries. A wait ends early so as to
/// leave room for one more attempt and for leaving the queue, with their retries.
const MAX_QUERIES: u32 = 50 - 2 * retry::MAX_TRIES;

impl Service<'_> {
    pub(super) async fn wait_for_lease(&self, request: Acquire) -> Reply {
        let deadline = now_ms() + request.wait_ms;
        loop {
            let outcome = self.attempt(Request::Acquire(request.clone())).await;
            let Some(pause) = outcome.pause else {
                return outcome.reply;
            };
            let interest = Interest {
                ticket: pause.ticket,
                ..Interest::default()
            };
            if !self.sleep(pause, interest, deadline).await {
                // Without a secret of its own, the caller cannot come back for its place.
                if request.minted {
                    self.attempt(Request::Leave(request.secret)).await;
                }
                return outcome.reply;
            }
        }
    }

    pub(super) async fn watch(&self, mut request: Events) -> Reply {
        let deadline = now_ms() + request.wait_ms;
        loop {
            let outcome = self.attempt(Request::Events(request.clone())).await;
            let (Some(pause), Ok(Answer::Events { next, .. })) = (outcome.pause, &outcome.reply)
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
        let left_ms = deadline.saturating_sub(now_ms());
        if left_ms == 0 || self.edge.queries() >= MAX_QUERIES {
            return false;
        }
        let timeout_ms = left_ms
            .min(POLL_MS)
            .min(pause.clears_in_ms.unwrap_or(POLL_MS));
        if timeout_ms > 0 {
            bell::park(
                self.edge,
                &Interest {
                    since: pause.since,
                    timeout_ms,
                    ..interest
                },
            )
            .await;
        }
        !self.incoming.is_gone()
    }
}
