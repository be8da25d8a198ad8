//! Reading the history, and waiting for it to grow.
//!
//! Many who watch the same names would each query for every event. So a crowd of them reads
//! together, and the larger it is the less often: each answer then brings more events.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::Service;
use super::bell::Interest;
use super::group::GroupCommit;
use super::retry::Tries;
use super::wait::{MAX_QUERIES, POLL_MS};
use crate::protocol::answer::{Answer, Reply};
use crate::protocol::cursor::EventCursor;
use crate::protocol::request::{Events, Request, Start, Subject};
use crate::store::{Form, Op};

/// This many watchers of the same names, in one isolate, are a crowd.
const CROWD: u64 = 8;
/// A crowd reads once in as many milliseconds as it has watchers, and at least once in this many.
const SLOWEST_PACE_MS: u64 = 1000;
/// How long a crowd's size is remembered, since its watchers leave and come back with each answer.
const MEMORY_MS: u64 = 2 * POLL_MS;

/// The watchers in an isolate, by the lease or the prefixes that they watch.
#[derive(Default)]
pub(super) struct Audiences(RefCell<BTreeMap<Watched, Rc<Audience>>>);

type Watched = (Option<String>, Vec<String>);

/// Each watcher holds a reference, and so is counted.
#[derive(Default)]
struct Audience {
    reads: GroupCommit,
    /// The most watchers that there have been of late, and until when that counts.
    peak: Cell<(u64, u64)>,
}

impl Audiences {
    fn join(&self, watched: Watched, now: u64) -> Rc<Audience> {
        let mut all = self.0.borrow_mut();
        if !all.contains_key(&watched) {
            all.retain(|_, it| Rc::strong_count(it) > 1 || now < it.peak.get().1);
        }
        Rc::clone(all.entry(watched).or_default())
    }
}

impl Audience {
    /// The way to read together, if the watchers are a crowd.
    fn crowd(self: &Rc<Self>, now: u64) -> Option<&GroupCommit> {
        let (present, (peak, until)) = (Rc::strong_count(self) as u64 - 1, self.peak.get());
        if present >= peak || now >= until {
            self.peak.set((present, now + MEMORY_MS));
        }
        let size = self.peak.get().0;
        self.reads.pace_ms.set(size.min(SLOWEST_PACE_MS));
        (size >= CROWD).then_some(&self.reads)
    }
}

impl Service<'_> {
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
            (runtime.isolate().audiences).join((lease.clone(), prefixes.clone()), runtime.now_ms())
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
            (self
                .invocation
                .within(interest.timeout_ms, self.ring_for(&interest)))
            .await;
            if (self.is_gone)() {
                return outcome.reply;
            }
        }
    }
}
