//! The event log, and one watcher who follows it.

use serde_json::json;

use super::{Expected, refusal};
use crate::call::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub kind: Name,
    pub lease: Name,
    pub token: i64,
    pub holder: Name,
    pub principal: Name,
}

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
    events: Vec<(Event, (i64, i64))>,
    cursor: Cursor,
}

impl History {
    pub fn push(&mut self, event: Event) {
        self.events.push((event, self.span));
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Whether an event can be dated `instant` or earlier.
    pub fn may_date_from(&self, event: usize, instant: i64) -> bool {
        self.events[event].1.0 <= instant
    }

    /// How many events at the start of the log are certainly dated `instant` or earlier.
    pub fn surely_dating_from(&self, instant: i64) -> usize {
        self.events
            .iter()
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
        let show = |(e, _): &(Event, _)| json!({"type": e.kind, "lease": e.lease, "token": e.token, "holder": e.holder, "principal": e.principal});
        let mut answer = json!({"more": false});
        answer["events"] = self.events[start..].iter().map(show).collect();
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
