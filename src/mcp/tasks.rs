//! What the tools for tasks do beyond their operations.

use std::collections::BTreeMap;
use std::slice;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::advice::{self, CLAIM_THE_NEXT, sentences};
use super::call::ToolCall;
use super::result::{self, ToolResult};
use crate::protocol::answer::{Answer, Entry, Grant, Reply};
use crate::protocol::fields::Fields;
use crate::protocol::limits;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::Kind;
use crate::protocol::tools::RESULT;
use crate::service::Service;

/// How much saved state a claim puts into a model's context.
const STATE_BYTES: usize = 32 * 1024;

#[derive(Serialize)]
struct Claimed<'a> {
    #[serde(flatten)]
    grant: &'a Grant,
    state: BTreeMap<String, Box<RawValue>>,
}

/// A task's grant, with what earlier attempts saved. It is read under the grant, so it is current.
pub async fn with_state(service: &Service<'_>, call: &ToolCall<'_>, grant: &Grant) -> ToolResult {
    let mut fields = Fields::default();
    fields.push("lease", &grant.lease.as_str().into());
    // The grant stands whether or not this read works.
    let (entries, has_all_keys) = match service.call(Kind::State, &fields).await {
        Ok(Answer::Entries(page)) => (page.entries, page.next.is_none()),
        _ => (Vec::new(), false),
    };
    let (count, mut room) = (entries.len(), STATE_BYTES);
    let fitting = entries.into_iter().filter_map(|Entry { key, value, .. }| {
        let value = value?;
        room = room.checked_sub(key.len() + value.get().len())?;
        Some((key, value))
    });
    let state: BTreeMap<_, _> = fitting.collect();
    let about_state = match (has_all_keys && state.len() == count, count) {
        (false, _) => Some("`state` is NOT complete: call read_state before you start."),
        (true, 0) => None,
        (true, _) => Some("Go on from `state`, which an earlier attempt saved."),
    };
    let about_grant = advice::of_grants(call, slice::from_ref(grant));
    let advice = sentences([Some(&*about_grant), about_state]);
    result::success(Claimed { grant, state }, &advice)
}

/// Stores a result and completes the task, or fails the attempt.
pub async fn finish(service: &Service<'_>, call: &ToolCall<'_>) -> Result<ToolResult, Refusal> {
    let mut fields = call.arguments.clone();
    let set = (call.arguments.raw(RESULT)).map(|json| format!(r#"{{"{RESULT}":{json}}}"#));
    let kind = match (&set, call.has("error")) {
        (Some(set), false) => {
            fields.remove(RESULT);
            fields.remove("final");
            fields.set_default("set", set);
            fields.push("then", &"complete".into());
            // No write of this grant comes after it, whatever numbers the others had.
            fields.push("seq", &(*limits::SEQ.end()).into());
            Kind::Write
        }
        (None, true) if call.has("enqueue") => {
            let problem = "needs `result`: an attempt that failed adds no follow-ups.";
            return Err(Refusal::invalid("enqueue", problem));
        }
        (None, true) => Kind::Fail,
        _ => {
            let problem = "or `error` is required, and only one of them.";
            return Err(Refusal::invalid(RESULT, problem));
        }
    };
    let (body, outcome) = match service.call(kind, &fields).await? {
        Answer::Failed(failed) => {
            let outcome = match &*failed.status {
                "failed" => "The task has failed, and will not be tried again.",
                _ => "The task will be tried again later.",
            };
            (json!(failed), outcome)
        }
        Answer::Written(written) => (
            json!({"status": "completed", "replayed": written.replayed}),
            "The task is completed, and its result is stored.",
        ),
        _ => return Err(Refusal::undecided()),
    };
    let advice = format!("{outcome} You no longer hold it or its other leases. {CLAIM_THE_NEXT}");
    Ok(result::success(body, &advice))
}

/// A queue's tasks with their results, or the queues if the call says nothing of tasks.
pub async fn list(service: &Service<'_>, call: &ToolCall<'_>) -> Reply {
    let mut fields = call.arguments.clone();
    if !["queue", "status", "id"].iter().any(|name| call.has(name)) {
        return service.call(Kind::Queues, &fields).await;
    }
    fields.push("key", &RESULT.into());
    service.call(Kind::Tasks, &fields).await
}
