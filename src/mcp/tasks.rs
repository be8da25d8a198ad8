//! What the tools for tasks do beyond their operations.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::advice::{self, CLAIM_THE_NEXT, sentences};
use super::call::ToolCall;
use super::result::{self, ToolResult};
use crate::protocol::answer::{Answer, Counts, Entry, Grant};
use crate::protocol::fields::Fields;
use crate::protocol::limits;
use crate::protocol::refusal::{Refusal, quote};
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
    let (mut entries, has_all_keys) = match service.call(Kind::State, &fields).await {
        Ok(Answer::Entries(page)) => (page.entries, page.next.is_none()),
        _ => (Vec::new(), false),
    };
    // A task that was reopened is to be done afresh.
    let reopened_token = grant.task.as_ref().and_then(|task| task.reopened_token);
    entries.retain(|entry| Some(entry.token) > reopened_token);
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
            fields.remove("retry_ms");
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
    let (body, outcome, existing) = match service.call(kind, &fields).await? {
        Answer::Failed(failed) => {
            let outcome = match &*failed.status {
                "failed" => "The task has failed, and will not be tried again.",
                _ => "The task will be tried again later.",
            };
            (json!(failed), outcome, None)
        }
        Answer::Written(written) => {
            let mut body = json!({"status": "completed", "replayed": written.replayed});
            if let (Some(body), Some(added)) = (body.as_object_mut(), written.added) {
                body.insert("added".into(), added.into());
                body.insert("existing".into(), json!(written.existing));
            }
            let outcome = "The task is completed, and its result is stored.";
            (body, outcome, written.existing)
        }
        _ => return Err(Refusal::undecided()),
    };
    let advice = after_a_task(call, outcome, existing.as_deref());
    Ok(result::success(body, &advice))
}

/// Puts a task aside.
pub async fn suspend(service: &Service<'_>, call: &ToolCall<'_>) -> Result<ToolResult, Refusal> {
    require_whole_names(call)?;
    let Answer::Suspended(suspended) = service.call(Kind::Suspend, &call.arguments).await? else {
        return Err(Refusal::undecided());
    };
    let outcome = "The task is put aside, and has used no attempt. When its wait is over, \
                   any worker may claim it, with the state that you saved.";
    let advice = after_a_task(call, outcome, suspended.existing.as_deref());
    Ok(result::success(suspended, &advice))
}

/// A child's id in `until` would name a lease that nobody ever completes.
fn require_whole_names(call: &ToolCall) -> Result<(), Refusal> {
    let until: Vec<String> = call.get("until").unwrap_or_default();
    let children: Value = call.get("enqueue").unwrap_or_default();
    let member = |object: &Value, name| object.get(name).cloned().unwrap_or_default();
    let (queue, tasks) = (member(&children, "queue"), member(&children, "tasks"));
    let ids = (tasks.as_array().into_iter().flatten()).map(|task| match member(task, "id") {
        Value::String(id) => id,
        number => number.to_string(),
    });
    let ids: BTreeSet<_> = ids.collect();
    let Some(id) = until.iter().find(|name| ids.contains(*name)) else {
        return Ok(());
    };
    let whole = quote(&format!("{}{id}", queue.as_str().unwrap_or_default()));
    let problem = format!(
        "takes whole names. In place of {}, send {whole}.",
        quote(id)
    );
    Err(Refusal::invalid("until", problem))
}

fn after_a_task(call: &ToolCall, outcome: &str, existing: Option<&[String]>) -> String {
    sentences([
        Some(outcome),
        Some("You no longer hold it or its other leases."),
        advice::of_new_tasks(call, existing.unwrap_or_default()).as_deref(),
        Some(CLAIM_THE_NEXT),
    ])
}

/// The end of a worker's loop, which is no error.
pub fn drained(counts: &Counts) -> ToolResult {
    let advice = if counts.blocked + counts.failed + counts.cancelled > 0 {
        "Stop claiming. Tell the user that some tasks failed, were cancelled or are blocked: \
         list_tasks shows which, and what each is `waiting_for`."
    } else if counts.completed == 0 {
        "This queue has no tasks at all. list_tasks without `queue` shows the queues that do."
    } else {
        "All its tasks are completed. Stop claiming."
    };
    let advice = format!("You got no task. {advice}");
    result::success(json!({"drained": true, "counts": counts}), &advice)
}
