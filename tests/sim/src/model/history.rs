//! The event log, and one watcher who follows it.

use serde_json::json;

use super::{CopyOnWrite, Expected, refusal};
use crate::call::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub kind: Name,
    pub lease: Name,
    pub token: i64,
    pub holder: Name,
    /// The protocol does not say whose the end of a grant that a recovery fenced is.
    pub principal: Option<Name>,
}

/// An event, with the earliest and the latest date that it can bear.
type Dated = (Event, (i64, i64));

/// The log is kept in pages of so many events, which copies of a model share.
const PAGE: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Cursor {
    /// The watcher has none, and starts from the oldest event kept.
    #[default]
    None,
    After(usize),
    /// It names an event that a restore undid.
    Undone,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct History {
    /// The earliest and the latest date that an event written now can bear.
    pub span: (i64, i64),
    /// How many of the oldest events clean-up has removed.
    pub trimmed: usize,
    pages: Vec<CopyOnWrite<Vec<Dated>>>,
    cursor: Cursor,
}

impl History {
    pub fn push(&mut self, event: Event) {
        match self.pages.last_mut().filter(|page| page.len() < PAGE) {
            Some(page) => page.push((event, self.span)),
            None => self.pages.push(vec![(event, self.span)].into()),
        }
    }

    pub fn push_for_queue(&mut self, kind: Name, queue: Name, by: Name) {
        self.push(Event {
            kind,
            lease: queue,
            token: 0,
            holder: "",
            principal: Some(by),
        });
    }

    pub fn len(&self) -> usize {
        (self.pages.last()).map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    fn get(&self, index: usize) -> &Dated {
        &self.pages[index / PAGE][index % PAGE]
    }

    fn since(&self, mark: usize) -> impl Iterator<Item = &Dated> {
        (mark..self.len()).map(|index| self.get(index))
    }

    /// The grants that have begun or ended since the log was `mark` events long.
    pub fn changed_since(&self, mark: usize) -> Vec<(Name, i64)> {
        let events = self.since(mark).map(|(event, _)| event);
        let changes = events.filter(|event| {
            event.token > 0
                && !["written", "fenced", "reserved", "unreserved"].contains(&event.kind)
        });
        let mut names: Vec<_> = changes.map(|event| (event.lease, event.token)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether the events that are kept tell of a fenced write by this grant.
    pub fn shows_fenced(&self, lease: Name, token: i64) -> bool {
        (self.since(self.trimmed))
            .any(|(it, _)| (it.kind, it.lease, it.token) == ("fenced", lease, token))
    }

    /// Whether an event can be dated `instant` or earlier.
    pub fn may_date_from(&self, event: usize, instant: i64) -> bool {
        self.get(event).1.0 <= instant
    }

    /// How many events at the start of the log are certainly dated `instant` or earlier.
    pub fn surely_dating_from(&self, instant: i64) -> usize {
        self.since(0)
            .take_while(|(_, (_, latest))| *latest <= instant)
            .count()
    }

    pub fn watch(&mut self) -> Expected {
        let start = match std::mem::take(&mut self.cursor) {
            Cursor::None => self.trimmed,
            Cursor::After(seen) if seen >= self.trimmed => seen,
            _ => return refusal("cursor_gone"),
        };
        self.cursor = Cursor::After(self.len());
        let show = |(e, _): &Dated| {
            let mut shown =
                json!({"type": e.kind, "lease": e.lease, "token": e.token, "holder": e.holder});
            if let Some(principal) = e.principal {
                shown["principal"] = principal.into();
            }
            shown
        };
        let mut answer = json!({"more": false});
        answer["events"] = self.since(start).map(show).collect();
        answer
    }

    /// The watcher is outside the database, so it keeps the cursor that it had in `undone`.
    pub fn keep_cursor_of(&mut self, undone: &Self) {
        self.cursor = match undone.cursor {
            Cursor::After(seen) if seen > self.len() => Cursor::Undone,
            cursor => cursor,
        };
    }
}
