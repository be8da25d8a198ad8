//! Reading guarded state.

use super::op::Op;
use super::page;
use super::rows::Rows;
use super::sql::{Plan, sql};
use crate::protocol::answer::{self, Answer, Entry, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::StateList;

pub fn plan_one(plan: &mut Plan, op: &Op, lease: &str, key: &str) {
    plan.bind("lease", lease)
        .bind("key", key)
        .bind("max_bytes", limits::PAGE_BYTES / op.batch_size)
        .ask(sql!("shared/reader"))
        .ask(sql!("state/one"));
}

pub fn one(rows: &mut Rows, lease: &str, key: &str) -> Reply {
    let cursor = rows.reader()?.encode();
    match rows.optional::<Entry>()? {
        Some(Entry { value: None, .. }) => Err(Refusal::new(
            Code::TooLarge,
            "This value is more than its share of the batch's answer. Read it on its own.",
        )),
        Some(entry) => Ok(Answer::Entry(answer::EntryDetail { entry, cursor })),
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

pub fn plan_list(plan: &mut Plan, list: &StateList) {
    plan.bind("lease", &*list.lease)
        .bind("prefix", &*list.prefix)
        .bind("from", list.prefix.as_str().max(&list.page.from))
        .bind("limit", list.page.limit)
        .bind("max_scan", limits::PAGE_SCAN)
        .bind("max_bytes", limits::PAGE_BYTES)
        .ask(sql!("shared/reader"))
        .ask(sql!("state/page"));
}

pub fn list(rows: &mut Rows, list: &StateList) -> Reply {
    let cursor = rows.reader()?.encode();
    let (entries, next) = page::cut(rows.all()?, list.page.limit, |entry: &Entry| {
        entry.value.is_some()
    });
    Ok(Answer::Entries(answer::EntryPage {
        entries,
        next,
        cursor,
    }))
}
