//! Reading guarded state.

use super::generated::{entries as list, entry as one, shared};
use super::op::Op;
use super::page;
use super::rows::{Returned, Unreadable, raw};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Entry, EntryDetail, EntryPage, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::StateList;

pub fn plan_one(op: &Op, lease: &str, key: &str) -> Vec<Statement> {
    one::Params {
        key_id: &op.caller.key_id,
        lease,
        key,
        max_bytes: limits::PAGE_BYTES / op.batch_size,
    }
    .plan()
}

pub fn one(returned: &Returned, lease: &str, key: &str) -> Reply {
    let rows = one::Rows::read(returned)?;
    let cursor = rows.reader.cursor()?;
    match rows.entry {
        Some(shared::Entry { value: None, .. }) => Err(Refusal::new(
            Code::TooLarge,
            "This value is more than its share of the batch's answer. Read it on its own.",
        )),
        Some(row) => Ok(Answer::Entry(EntryDetail {
            entry: shown(row)?,
            cursor,
        })),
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
    list::Params {
        key_id: &op.caller.key_id,
        lease: &request.lease,
        prefix: &request.prefix,
        from: request.prefix.as_str().max(&request.page.from),
        limit: request.page.limit,
        max_scan: limits::PAGE_SCAN,
        max_bytes: limits::PAGE_BYTES,
    }
    .plan()
}

pub fn list(returned: &Returned, request: &StateList) -> Reply {
    let rows = list::Rows::read(returned)?;
    let cursor = rows.reader.cursor()?;
    let (page, next) = page::cut(rows.page, request.page.limit, |row| row.value.is_some());
    let entries = page.into_iter().map(shown).collect::<Result<_, _>>()?;
    Ok(Answer::Entries(EntryPage {
        entries,
        next,
        cursor,
    }))
}

fn shown(row: shared::Entry) -> Result<Entry, Unreadable> {
    Ok(Entry {
        key: row.key,
        value: raw(row.value)?,
        token: row.token,
        seq: row.seq,
        holder: row.holder,
        written_at: row.written_at,
    })
}
