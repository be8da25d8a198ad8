//! Reading the history, and waiting for it to grow.

use super::Service;
use super::bell::Interest;
use super::wait::{MAX_QUERIES, POLL_MS};
use crate::protocol::answer::{Answer, Reply};
use crate::protocol::cursor::EventCursor;
use crate::protocol::request::{Events, Request, Start, Subject};

impl Service<'_> {
    /// Goes on past pages that are empty only because their scan gave out.
    pub(super) async fn watch(&self, mut request: Events) -> Reply {
        let deadline = self.invocation.runtime.now_ms() + request.wait_ms;
        loop {
            let outcome = self.attempt(Request::Events(request.clone())).await;
            match &outcome.reply {
                Ok(Answer::Events(page))
                    if page.events.is_empty() && self.invocation.queries() < MAX_QUERIES =>
                {
                    request.start = Start::After(EventCursor::decode(&page.next)?);
                }
                _ => return outcome.reply,
            }
            let Some(pause) = outcome.pause else { continue };
            let left_ms = deadline.saturating_sub(self.invocation.runtime.now_ms());
            if left_ms == 0 || request.wait_ms == 0 {
                return outcome.reply;
            }
            let mut interest = Interest {
                since: pause.since,
                timeout_ms: left_ms
                    .min(POLL_MS)
                    .min(pause.clears_in_ms.unwrap_or(POLL_MS)),
                ..Interest::default()
            };
            match &request.subject {
                Subject::Lease(lease) => interest.lease = Some(lease.to_string()),
                Subject::Prefix(prefix) => {
                    interest.prefixes = self
                        .caller
                        .scope()
                        .within(prefix)
                        .into_iter()
                        .map(String::from)
                        .collect()
                }
            }
            self.invocation
                .within(interest.timeout_ms, self.ring_for(&interest))
                .await;
            if (self.is_gone)() {
                return outcome.reply;
            }
        }
    }
}
