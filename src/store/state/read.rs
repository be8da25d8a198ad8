//! Reading guarded state.

use serde_json::value::RawValue;

use crate::protocol::answer::{Answer, Entry, EntryDetail, EntryPage, EntrySize, Reply, SizePage};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::{Listing, StateList};
use crate::store::generated::{entries as list, entry as one, types};
use crate::store::op::Op;
use crate::store::page;
use crate::store::rows::{Returned, raw};
use crate::store::sql::Statement;
use crate::store::steps;

pub fn plan_one(op: &Op, lease: &str, key: &str) -> Vec<Statement> {
    let read = one::Params {
        lease,
        key,
        max_bytes: limits::PAGE_BYTES / op.batch_size,
    };
    steps::read(op, read.plan())
}

pub fn one(returned: &Returned, lease: &str, key: &str) -> Reply {
    let rows = one::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    match rows.entry {
        Some(types::Entry { value: None, .. }) => Err(Refusal::new(
            Code::TooLarge,
            "This value is more than its share of the batch's answer. Read it on its own.",
        )),
        Some(row) => match shown(key.into(), row) {
            Entry {
                error: Some(error), ..
            } => Err(Refusal::new(Code::UnreadableValue, error)
                .with(|facts| facts.cursor = Some(cursor))),
            entry => Ok(Answer::Entry(EntryDetail { entry, cursor })),
        },
        None => {
            let detail = format!(
                "Lease {} has no value under the key {}.",
                quote(lease),
                quote(key)
            );
            Err(Refusal::new(Code::NotFound, detail).with(|facts| facts.cursor = Some(cursor)))
        }
    }
}

pub fn plan_list(op: &Op, request: &StateList) -> Vec<Statement> {
    let (prefix, key, reverse) = match &request.of {
        Listing::Keys { prefix, reverse } => (prefix.as_str(), "", Some(*reverse)),
        Listing::Versions { key } => ("", &**key, None),
    };
    let read = list::Params {
        lease: &request.lease,
        prefix,
        key,
        from: &request.page.from,
        before: request.page.from.strip_suffix('\u{1}'),
        limit: request.page.limit,
        max_scan: limits::PAGE_SCAN,
        max_bytes: match request.with_values {
            true => limits::PAGE_BYTES,
            false => 0,
        },
        is_forward: reverse == Some(false),
        is_backward: reverse == Some(true),
        is_versions: reverse.is_none(),
    };
    steps::read(op, read.plan())
}

pub fn list(returned: &Returned, request: &StateList) -> Reply {
    let rows = list::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    let rows = [rows.forward, rows.backward, rows.versions];
    let rows = rows.into_iter().flatten().collect();
    let fits = |row: &types::Entry| row.value.is_some() || !request.with_values;
    let (page, next) = page::cut(rows, request.page.limit, fits);
    let keyed = page.into_iter().map(|row| match &request.of {
        Listing::Keys { .. } => (row.position.clone(), row),
        Listing::Versions { key } => (key.to_string(), row),
    });
    Ok(match request.with_values {
        true => Answer::Entries(EntryPage {
            entries: keyed.map(|(key, row)| shown(key, row)).collect(),
            next,
            cursor,
        }),
        false => Answer::Sizes(SizePage {
            entries: keyed.map(|(key, row)| sized(key, row)).collect(),
            next,
            cursor,
        }),
    })
}

fn sized(key: String, row: types::Entry) -> EntrySize {
    EntrySize {
        key,
        size: row.size.unwrap_or(0),
        token: row.token,
        seq: row.seq,
        holder: row.holder,
        written_at: row.written_at,
        kept: row.is_kept.then_some(true),
    }
}

fn shown(key: String, row: types::Entry) -> Entry {
    let (value, error) = stored_value(&key, row.value);
    Entry {
        key,
        value,
        token: row.token,
        seq: row.seq,
        holder: row.holder,
        written_at: row.written_at,
        kept: row.is_kept.then_some(true),
        error,
    }
}

/// The value, or else why the text that is stored cannot be given.
pub fn stored_value(key: &str, text: Option<String>) -> (Option<Box<RawValue>>, Option<String>) {
    let is_stored = text.is_some();
    let value = raw(text);
    let error = (is_stored && value.is_none()).then(|| {
        format!(
            "The stored value of the key {} is not valid JSON. Write the key again, or delete it.",
            quote(key)
        )
    });
    (value, error)
}
