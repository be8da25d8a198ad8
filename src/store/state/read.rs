//! Reading guarded state.

use serde_json::value::RawValue;

use crate::protocol::answer::{Answer, Entry, EntryDetail, EntryPage, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::StateList;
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
        Some(row) => match shown(row) {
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
    let read = list::Params {
        lease: &request.lease,
        prefix: &request.prefix,
        from: request.prefix.as_str().max(&request.page.from),
        limit: request.page.limit,
        max_scan: limits::PAGE_SCAN,
        max_bytes: limits::PAGE_BYTES,
    };
    steps::read(op, read.plan())
}

pub fn list(returned: &Returned, request: &StateList) -> Reply {
    let rows = list::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    let (page, next) = page::cut(rows.page, request.page.limit, |row| row.value.is_some());
    let entries = page.into_iter().map(shown).collect();
    Ok(Answer::Entries(EntryPage {
        entries,
        next,
        cursor,
    }))
}

fn shown(row: types::Entry) -> Entry {
    let (value, error) = stored_value(&row.key, row.value);
    Entry {
        key: row.key,
        value,
        token: row.token,
        seq: row.seq,
        holder: row.holder,
        written_at: row.written_at,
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
