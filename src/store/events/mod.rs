//! Reading the history, and registering to be woken when it grows.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::op::{Op, Outcome, Pause};
use super::rows::{Flag, Rows};
use super::sql::{Plan, sql};
use crate::protocol::answer::{self, Answer, Event, stored};
use crate::protocol::cursor::EventCursor;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Events, Start, Subject};

pub fn plan(plan: &mut Plan, op: &Op, request: &Events) {
    let (start, cursor, last) = match request.start {
        Start::Oldest => ("oldest", None, 0),
        Start::Now => ("now", None, 0),
        Start::After(cursor) => ("cursor", Some(cursor), 0),
        Start::Last(last) => ("last", None, last),
    };
    let (lease, watched, page) = match &request.subject {
        Subject::Lease(lease) => (
            Some(&**lease),
            vec![&**lease],
            sql!("events/start", "events/of_lease", "events/page"),
        ),
        Subject::Prefix(prefix) => (
            None,
            op.caller.scope().within(prefix),
            sql!("events/start", "events/of_prefixes", "events/page"),
        ),
    };
    plan.bind("start", start)
        .bind("cursor_id", cursor.map(|cursor| cursor.id))
        .bind("cursor_nonce", cursor.map(|cursor| cursor.nonce))
        .bind("last", last)
        .bind("lease", lease)
        .bind_json("watched", &watched)
        .bind("limit", request.limit)
        .bind("max_scan", limits::PAGE_SCAN)
        .bind("max_bytes", limits::PAGE_BYTES)
        .ask(sql!("shared/reader"))
        .ask(sql!("events/start", "events/started"))
        .ask(page);
    if request.wait_ms > 0 {
        plan.run(sql!("events/watch"));
    }
}

#[derive(Deserialize)]
struct Started {
    now: u64,
}

#[derive(Deserialize)]
struct Row {
    fits: Flag,
    id: u64,
    nonce: u64,
    at: u64,
    r#type: String,
    lease: String,
    token: u64,
    holder: String,
    principal: String,
    #[serde(deserialize_with = "stored::parsed")]
    detail: Option<Map<String, Value>>,
}

impl From<Row> for Event {
    fn from(row: Row) -> Self {
        let mut detail = row.detail.unwrap_or_default();
        detail.retain(|_, value| !value.is_null());
        let (id, nonce) = (row.id, row.nonce);
        Self {
            at: row.at,
            r#type: row.r#type,
            lease: row.lease,
            token: row.token,
            holder: row.holder,
            principal: row.principal,
            detail,
            cursor: EventCursor { id, nonce }.encode(),
        }
    }
}

pub fn outcome(rows: &mut Rows, request: &Events) -> Result<Outcome, Refusal> {
    let newest = rows.reader()?;
    let Started { now } = rows.optional()?.ok_or_else(|| {
        let detail = "Events after this cursor are gone: retention has passed it, or the database was restored. \
                      Read the state again, and watch from the `cursor` of that read.";
        Refusal::new(Code::CursorGone, detail)
    })?;
    let found: Vec<Row> = rows.all()?;
    let count = found.len();
    let fitting = found
        .into_iter()
        .zip(0..request.limit)
        .take_while(|(row, _)| row.fits.0);
    let events: Vec<Event> = fitting.map(|(row, _)| row.into()).collect();
    let (next, more) = match events.last() {
        Some(last) if events.len() < count => (last.cursor.clone(), true),
        _ => (newest.encode(), false),
    };
    let pause = Pause {
        since: now,
        ticket: None,
        clears_in_ms: None,
    };
    Ok(Outcome {
        pause: events.is_empty().then_some(pause),
        reply: Ok(Answer::Events(answer::EventPage { events, next, more })),
    })
}
