//! Waiting for the history to grow, or for a task to finish.

use super::audience::Watched;
use super::caller::Service;
use super::retry::{MAX_QUERIES, Tries};
use super::runtime::Interest;
use super::wait::POLL_MS;
use crate::protocol::answer::{Answer, Reply};
use crate::protocol::cursor::EventCursor;
use crate::protocol::request::{Events, Request, Start, Subject, TaskList};
use crate::store::{Form, Op};

impl Service<'_> {
    /// Reads one task again at each of its events, until it has finished.
    pub(super) async fn await_task(&self, request: TaskList) -> Reply {
        let runtime = &self.invocation.runtime;
        let deadline = runtime.now_ms() + request.wait_ms;
        loop {
            let outcome = self.attempt(Request::Tasks(request.clone())).await;
            let left_ms = deadline.saturating_sub(runtime.now_ms());
            let Some(pause) = (outcome.pause).filter(|_| left_ms > 0 && self.has_queries_left())
            else {
                return outcome.reply;
            };
            let interest = Interest {
                since: pause.since,
                lease: request.awaited(),
                timeout_ms: left_ms.min(POLL_MS),
                ..Interest::default()
            };
            (runtime.within(interest.timeout_ms, self.ring_for(&interest))).await;
            if (self.is_gone)() {
                return outcome.reply;
            }
        }
    }

    /// Goes on past pages that are empty only because their scan gave out.
    pub(super) async fn watch(&self, mut request: Events) -> Reply {
        let runtime = &self.invocation.runtime;
        let deadline = runtime.now_ms() + request.wait_ms;
        let (lease, prefixes): Watched = match &request.subject {
            Subject::Lease(lease) => (Some(lease.to_string()), Vec::new()),
            Subject::Prefix(prefix) => {
                let within = self.caller.scope().within(prefix);
                (None, within.into_iter().map(String::from).collect())
            }
        };
        let join = || {
            (self.invocation.isolate.audiences)
                .join((lease.clone(), prefixes.clone()), runtime.now_ms())
        };
        let audience = (request.wait_ms > 0).then(join);
        loop {
            let crowd = audience.as_ref().and_then(|it| it.crowd(runtime.now_ms()));
            let read = Op {
                form: crowd.map_or(Form::Full, |_| Form::Plain),
                ..Op::new(&self.caller, Request::Events(request.clone()))
            };
            let outcome = Tries::among(crowd).send_one(self.invocation, read).await;
            match &outcome.reply {
                Ok(Answer::Events(page))
                    if page.events.is_empty() && self.invocation.queries() < MAX_QUERIES =>
                {
                    request.start = Start::After(EventCursor::decode(&page.next)?);
                }
                _ => return outcome.reply,
            }
            let Some(pause) = outcome.pause else { continue };
            let left_ms = deadline.saturating_sub(runtime.now_ms());
            if left_ms == 0 || request.wait_ms == 0 {
                return outcome.reply;
            }
            let interest = Interest {
                since: pause.since,
                lease: lease.clone(),
                prefixes: prefixes.clone(),
                timeout_ms: (left_ms.min(POLL_MS)).min(pause.clears_in_ms.unwrap_or(POLL_MS)),
                ..Interest::default()
            };
            (runtime.within(interest.timeout_ms, self.ring_for(&interest))).await;
            if (self.is_gone)() {
                return outcome.reply;
            }
        }
    }
}
