//! From answers and refusals to tool results that tell a model what to do next.

use serde::Serialize;
use serde_json::value::RawValue;

use super::rpc::to_json;
use crate::protocol::answer::{self, Answer, Grant};
use crate::protocol::refusal::{Code, Problem, Refusal};
use crate::protocol::request::Kind;

/// A longer answer goes as text alone, not twice.
const STRUCTURED_BYTES: usize = 64 * 1024;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    content: [Text; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<Box<RawValue>>,
    is_error: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct Text {
    text: String,
}

#[derive(Serialize)]
struct Advised<'a> {
    #[serde(flatten)]
    answer: &'a Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

pub fn of_answer(kind: Kind, answer: &Answer) -> ToolResult {
    if let Answer::ReleasedEach(answer::ReleasedEach {
        released: false, ..
    }) = answer
    {
        let json = to_json(answer);
        let text = format!(
            "REFUSED IN PART. In `results`, each lease with a `code` was not released by this call. \
             Do not count on the work done under those. The others are released.\n{json}"
        );
        return result(&text, &json, true);
    }
    let advice = advice(kind, answer);
    let json = to_json(&Advised { answer, advice });
    result(&json, &json, false)
}

pub fn of_refusal(refusal: &Refusal) -> ToolResult {
    let code = to_json(&refusal.code);
    let code = code.trim_matches('"');
    let verdict = match refusal.code {
        Code::Unavailable if !refusal.facts.changed_nothing => {
            format!("OUTCOME UNKNOWN ({code}): do not go on as if this worked.")
        }
        _ => format!("REFUSED ({code}): this call did not take effect."),
    };
    let facts = to_json(&refusal.facts);
    let lines = [
        Some(verdict),
        Some(refusal.detail.clone()),
        next_step(refusal),
        Some(facts).filter(|facts| facts != "{}"),
    ];
    let text = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
    result(&text, &to_json(&Problem::from(refusal)), true)
}

fn result(text: &str, json: &str, is_error: bool) -> ToolResult {
    // A stored value can be JSON that parsers refuse, such as half a surrogate pair.
    // Outside a string, it would make the whole response unreadable.
    let is_portable =
        json.len() <= STRUCTURED_BYTES && serde_json::from_str::<serde_json::Value>(json).is_ok();
    ToolResult {
        content: [Text { text: text.into() }],
        structured_content: is_portable
            .then(|| RawValue::from_string(json.into()).ok())
            .flatten(),
        is_error,
    }
}

/// What a refusal's `detail`, which is written for HTTP, leaves unsaid to a model.
fn next_step(refusal: &Refusal) -> Option<String> {
    let step = match refusal.code {
        Code::InvalidRequest => "Correct the arguments, and call again.",
        Code::Forbidden => "If you do need this, ask the user for a key that allows it.",
        Code::NotFound => "Nothing is stored there. Leave out `key` to list what is.",
        Code::Held => "You do NOT hold the lease. Do not start the work that it guards.",
        Code::UnknownToken | Code::WrongSecret => {
            "Never try another token. `list_leases` with your `holder` shows what you hold."
        }
        Code::StaleToken | Code::LeaseExpired | Code::LeaseReleased | Code::LeaseRevoked => {
            "You do NOT hold the lease. Change nothing that it guards, here or anywhere else."
        }
        Code::NotConfigured => "Stop, and tell the user.",
        Code::RateLimited => {
            let seconds = refusal.facts.retry_after?;
            return Some(format!("Call again in {seconds} seconds."));
        }
        _ => return None,
    };
    Some(step.into())
}

fn advice(kind: Kind, answer: &Answer) -> Option<String> {
    Some(match answer {
        Answer::Grant(grant) => of_grants(kind, std::slice::from_ref(grant)),
        Answer::Grants(answer::Grants { grants, .. }) => of_grants(kind, grants),
        Answer::Written(answer::Written { live: false, .. }) => {
            "The write is stored, and you no longer hold the lease. Change nothing more that it guards.".into()
        }
        Answer::Written(answer::Written {
            next_seq,
            remaining_ms,
            ..
        }) => format!(
            "The write is stored. Your next write takes `seq` {next_seq}. {}",
            deadline(*remaining_ms)
        ),
        Answer::Leases(answer::LeasePage { next: Some(_), .. }) | Answer::Entries(answer::EntryPage { next: Some(_), .. }) => {
            "This list is NOT complete. Call again with `after` set to `next`, until `next` is null.".into()
        }
        _ => return None,
    })
}

fn of_grants(kind: Kind, grants: &[Grant]) -> String {
    let least_ms = grants.iter().map(|grant| grant.remaining_ms).min();
    let mut advice = deadline(least_ms.unwrap_or(0));
    if kind == Kind::Renew {
        return advice;
    }
    advice += " Keep `lease`, `token` and `secret`: every write, renewal and release needs them.";
    if grants.iter().any(|grant| grant.replayed) {
        advice += " An earlier call with this secret made this grant. Unless you are retrying that call, \
                   another run may be using it: acquire again with a different secret and `takeover: true`.";
    } else if grants.iter().any(|grant| grant.previous.is_some()) {
        advice +=
            " This lease was held before. Call `read_state` first, and look for half-done work.";
    }
    advice
}

fn deadline(remaining_ms: u64) -> String {
    format!(
        "You hold the lease for {} more seconds. Write or renew before then, and release it when you are done.",
        remaining_ms / 1000
    )
}
