//! History, and following it as it grows.

use std::collections::VecDeque;
use std::time::Duration;

use crate::http::call::{Call, Until};
use crate::leases::waiting::pace;
use crate::{Client, Event, EventPage, Result, clock, wire};

/// A question about history. With no lease and no prefix it covers all that the key may see.
#[derive(Clone, Debug)]
#[must_use]
pub struct Events {
    client: Client,
    query: wire::Events,
    wait: Duration,
}

/// Events as they happen, each once and in order. It never ends: after an error, the next call
/// goes on from the same place.
#[derive(Debug)]
#[must_use]
pub struct Watch {
    events: Events,
    ready: VecDeque<Event>,
}

impl Client {
    /// Starts a question about history, to end with [`Events::page`] or [`Events::watch`].
    pub fn events(&self) -> Events {
        Events {
            client: self.clone(),
            query: wire::Events::default(),
            wait: Duration::ZERO,
        }
    }

    /// The cursor of now. Take it before a read, and watch after it, to miss nothing.
    pub fn cursor(&self) -> Result<String> {
        Ok(self.events().after("now").page()?.next)
    }
}

impl Events {
    /// Only this lease.
    pub fn lease(mut self, name: impl Into<String>) -> Self {
        self.query.lease = Some(name.into());
        self
    }

    /// Only leases whose names start so.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.query.prefix = Some(prefix.into());
        self
    }

    /// Only what came after this cursor, or after `"now"`.
    pub fn after(mut self, cursor: impl Into<String>) -> Self {
        self.query.after = Some(cursor.into());
        self
    }

    /// At most so many to a page.
    pub fn limit(mut self, limit: u32) -> Self {
        self.query.limit = Some(limit.into());
        self
    }

    /// The newest `count` events of one lease, in place of `after`.
    pub fn last(mut self, count: u32) -> Self {
        self.query.last = Some(count.into());
        self
    }

    /// How long a page may wait for its first event, up to 60 s.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.wait = wait;
        self
    }

    /// One page, from the oldest event kept unless told otherwise.
    pub fn page(&self) -> Result<EventPage> {
        let call = Call::of(&self.query)?.waiting(Until::after(self.wait));
        self.client.fetch(&call)
    }

    /// Follows events, from this call on unless told otherwise.
    pub fn watch(mut self) -> Result<Watch> {
        if self.query.last.is_none() {
            self.query.after.get_or_insert_with(|| "now".to_owned());
        }
        // The first page does not wait. Were a waiting "now" sent again, it would skip events.
        let mut watch = Watch {
            events: self.wait(Duration::ZERO),
            ready: VecDeque::new(),
        };
        watch.turn_page()?;
        watch.events.query.last = None;
        watch.events.wait = Duration::MAX;
        Ok(watch)
    }
}

impl Watch {
    fn turn_page(&mut self) -> Result<()> {
        let page = self.events.page()?;
        self.events.query.after = Some(page.next);
        self.ready.extend(page.events);
        Ok(())
    }
}

impl Iterator for Watch {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        while self.ready.is_empty() {
            let began = clock::now();
            match self.turn_page() {
                Ok(()) if self.ready.is_empty() => pace(began),
                Ok(()) => {}
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
