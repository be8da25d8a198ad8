//! Reading the history, and registering to be woken when it grows.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::protocol::answer::{Answer, Event, EventPage};
use crate::protocol::cursor::EventCursor;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Events, MARKER_KEY, Start, Subject};
use crate::store::generated::{events as sql, reader};
use crate::store::op::{Form, Op, Outcome, Pause};
use crate::store::rows::{Returned, Unreadable};
use crate::store::sql::Statement;
use crate::store::steps;

/// The size of a page in the plain form, of which every watcher in a crowd gets a copy.
const PLAIN_BYTES: u64 = 256 * 1024;

/// `all` are `op` and any others that read the same page.
pub fn plan(op: &Op, request: &Events, all: &[&Op]) -> Vec<Statement> {
    let key_ids: BTreeSet<_> = all.iter().map(|op| &*op.caller.key_id).collect();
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
    let page = sql::Params {
        key_id: &op.caller.key_id,
        together: key_ids.len() > 1,
        key_ids: key_ids.into_iter().collect(),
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
        max_bytes: if op.form == Form::Plain {
            PLAIN_BYTES
        } else {
            limits::PAGE_BYTES
        },
    };
    steps::read(op, page.plan())
}

pub fn outcomes(
    returned: &Returned,
    request: &Events,
    ops: &[&Op],
) -> Result<Vec<Outcome>, Unreadable> {
    let mut rows = sql::Rows::read(returned)?;
    let mut deleted: BTreeSet<_> = rows.deleted.drain(..).map(|row| row.key_id).collect();
    let first = ops.first().ok_or(Unreadable)?;
    let newest = reader::Rows::read(returned)?.newest;
    if !newest.known {
        deleted.insert(first.caller.key_id.clone());
    }
    let is_cut = (rows.of_lease.iter().chain(&rows.of_prefixes)).any(|row| !row.fits);
    let page = page(rows, &newest, request);
    let each = ops.iter().map(|op| match &page {
        _ if deleted.contains(&op.caller.key_id) => Err(Refusal::key_gone()).into(),
        _ if is_cut && op.form == Form::Plain => Outcome::needs(Form::Full),
        Ok((page, pause)) => Outcome {
            reply: Ok(Answer::Events(page.clone())),
            pause: *pause,
            next: None,
        },
        Err(refusal) => Err(refusal.clone()).into(),
    });
    Ok(each.collect())
}

fn page(
    mut rows: sql::Rows,
    newest: &reader::Reader,
    request: &Events,
) -> Result<(EventPage, Option<Pause>), Refusal> {
    let (id, nonce) = (newest.id, newest.nonce);
    let newest = EventCursor { id, nonce }.encode();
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
    Ok((EventPage { events, next, more }, pause))
}

fn shown(row: sql::Event) -> Event {
    let detail = row.detail.and_then(|json| serde_json::from_str(&json).ok());
    let mut detail: Map<String, Value> = detail.unwrap_or_default();
    // The tasks that a change to a queue concerns, and how far an erasure got, are for backups alone.
    detail.retain(|field, value| !value.is_null() && field != "tasks" && field != "below");
    for keys in detail.values_mut().filter_map(Value::as_array_mut) {
        keys.retain(|key| !key.as_str().is_some_and(|key| key.starts_with(MARKER_KEY)));
    }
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
