//! Reading the history, and registering to be woken when it grows.

use serde_json::{Map, Value};

use super::generated::events as sql;
use super::op::{Op, Outcome, Pause};
use super::rows::Returned;
use super::sql::Statement;
use crate::protocol::answer::{Answer, Event, EventPage};
use crate::protocol::cursor::EventCursor;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Events, Start, Subject};

pub fn plan(op: &Op, request: &Events) -> Vec<Statement> {
    let (start, cursor, last) = match request.start {
        Start::Oldest => ("oldest", None, 0),
        Start::Now => ("now", None, 0),
        Start::After(cursor) => ("cursor", Some(cursor), 0),
        Start::Last(last) => ("last", None, last),
    };
    let (lease, watched) = match &request.subject {
        Subject::Lease(lease) => (Some(&**lease), vec![&**lease]),
        Subject::Prefix(prefix) => (None, op.caller.scope().within(prefix)),
    };
    sql::Params {
        key_id: &op.caller.key_id,
        start,
        cursor_id: cursor.map(|cursor| cursor.id),
        cursor_nonce: cursor.map(|cursor| cursor.nonce),
        last,
        lease,
        by_lease: lease.is_some(),
        by_prefix: lease.is_none(),
        watched,
        waits: request.wait_ms > 0,
        watches_prefixes: request.wait_ms > 0 && lease.is_none(),
        limit: request.limit,
        max_scan: limits::PAGE_SCAN,
        max_bytes: limits::PAGE_BYTES,
    }
    .plan()
}

pub fn outcome(returned: &Returned, request: &Events) -> Result<Outcome, Refusal> {
    let mut rows = sql::Rows::read(returned)?;
    let newest = rows.reader.cursor()?;
    let started = rows.started.ok_or_else(|| {
        let detail = "Events after this cursor are gone: retention has passed it, or the database was restored. \
                      Read the state again, and watch from the `cursor` of that read.";
        Refusal::new(Code::CursorGone, detail)
    })?;
    rows.of_lease.append(&mut rows.of_prefixes);
    let last_scanned = rows.of_lease.pop_if(|row| row.last_scanned);
    let count = rows.of_lease.len();
    let fitting = rows
        .of_lease
        .into_iter()
        .zip(0..request.limit)
        .take_while(|(row, _)| row.fits);
    let events: Vec<Event> = fitting.map(|(row, _)| shown(row)).collect();
    let (next, more) = match (events.last(), last_scanned) {
        (Some(last), _) if events.len() < count => (last.cursor.clone(), true),
        (_, Some(row)) => (shown(row).cursor, true),
        _ => (newest, false),
    };
    let clears_in_ms = started
        .watched_until
        .map(|until| until.saturating_sub(started.now).max(100));
    let pause = (events.is_empty() && !more).then(|| Pause {
        clears_in_ms,
        ..Pause::since(started.now)
    });
    Ok(Outcome {
        reply: Ok(Answer::Events(EventPage { events, next, more })),
        pause,
        tidy: None,
    })
}

fn shown(row: sql::Event) -> Event {
    let detail = row.detail.and_then(|json| serde_json::from_str(&json).ok());
    let mut detail: Map<String, Value> = detail.unwrap_or_default();
    detail.retain(|_, value| !value.is_null());
    let (id, nonce) = (row.id, row.nonce);
    Event {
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
