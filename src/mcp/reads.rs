//! The tools that read, a page or a part at a time.

use serde_json::json;

use super::call::ToolCall;
use super::fit::{self, fit};
use super::result::{self, ToolResult};
use crate::protocol::answer::{Answer, Entry, EntryDetail, LeasePage};
use crate::protocol::fields::Fields;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::Kind;
use crate::protocol::tools::{OFFSET, RESULT};
use crate::service::Service;

/// How many empty pages of a filtered list one call steps over.
const SKIPPED_PAGES: usize = 3;
/// Escaping can double a part of a long value.
const PART_BYTES: usize = fit::ROOM / 2;

pub async fn leases(service: &Service<'_>, call: &ToolCall<'_>) -> Result<Answer, Refusal> {
    if call.has("lease") {
        return service.call(Kind::Holders, &call.arguments).await;
    }
    page(service, Kind::Leases, call.arguments.clone()).await
}

/// A queue's tasks with their results, or the queues if the call says nothing of tasks.
pub async fn tasks(service: &Service<'_>, call: &ToolCall<'_>) -> Result<Answer, Refusal> {
    let mut fields = call.arguments.clone();
    let of_tasks = ["queue", "status", "id", "wait_ms"];
    if !of_tasks.iter().any(|name| call.has(name)) {
        return page(service, Kind::Queues, fields).await;
    }
    fields.push("key", &RESULT.into());
    page(service, Kind::Tasks, fields).await
}

pub async fn state(service: &Service<'_>, call: &ToolCall<'_>) -> Result<ToolResult, Refusal> {
    let (offset, mut fields) = (call.offset()?, call.arguments.clone());
    if offset > 0 && !call.has("key") {
        return Err(Refusal::invalid(OFFSET, "needs `key`, the value to read."));
    }
    fields.remove(OFFSET);
    match &page(service, Kind::State, fields).await? {
        Answer::Entry(EntryDetail { entry, .. })
            if offset > 0 || text_of(entry).len() > fit::ROOM =>
        {
            part(entry, offset)
        }
        answer => Ok(result::of_answer(call, answer)),
    }
}

fn text_of(entry: &Entry) -> &str {
    entry.value.as_deref().map_or("null", |value| value.get())
}

fn part(entry: &Entry, offset: usize) -> Result<ToolResult, Refusal> {
    let text = text_of(entry);
    let rest = (text.get(offset..))
        .ok_or_else(|| Refusal::invalid(OFFSET, "is not a `next_offset` of this value."))?;
    let (part, later) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
    let next_offset = (!later.is_empty()).then_some(offset + part.len());
    let body = json!({
        "key": entry.key, "token": entry.token, "seq": entry.seq, "holder": entry.holder,
        "bytes": text.len(), "part": part, "next_offset": next_offset,
    });
    let advice = "The value is long, so `part` is only a piece of its JSON text. For the next piece, set \
                  `offset` to `next_offset`, until that is null. If `token` or `seq` changes, start again.";
    Ok(result::success(body, advice))
}

/// A page that has room for all its items, so that its `next` passes over none.
async fn page(
    service: &Service<'_>,
    kind: Kind,
    mut fields: Fields<'_>,
) -> Result<Answer, Refusal> {
    let mut skipped = 0;
    loop {
        let (name, value) = match service.call(kind, &fields).await? {
            // A model would take an empty page to mean that it holds nothing.
            Answer::Leases(LeasePage {
                leases,
                next: Some(next),
                ..
            }) if leases.is_empty() && skipped < SKIPPED_PAGES => {
                skipped += 1;
                ("after", json!(next))
            }
            answer => match fit(&answer).shown.into_values().next() {
                Some(shown) => ("limit", json!(shown)),
                None => return Ok(answer),
            },
        };
        fields.remove(name);
        fields.push(name, &value);
    }
}
