//! From answers and refusals to tool results that tell a model what to do next.

use serde::Serialize;
use serde_json::value::RawValue;

use super::call::ToolCall;
use super::fit::{Fitted, fit};
use super::rpc::to_json;
use super::{advice, refusals};
use crate::protocol::answer::{self, Answer};
use crate::protocol::refusal::{Code, Problem, Refusal};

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

/// Some hosts show a model only the text, and some only `structuredContent`, so both have all of it.
fn advised(verdict: Option<&str>, body: &Fitted, advice: &str) -> String {
    let member = |name, words: &str| format!(r#""{name}":{}"#, to_json(&words));
    let members = (body.json.strip_prefix('{')).and_then(|rest| rest.strip_suffix('}'));
    let all = [
        verdict.map(|verdict| member("verdict", verdict)),
        members.map(String::from),
        (!advice.is_empty()).then(|| member("advice", advice)),
    ];
    let all: Vec<_> = all.into_iter().flatten().collect();
    format!("{{{}}}", all.join(","))
}

pub fn success(body: impl Serialize, advice: &str) -> ToolResult {
    let body = fit(body);
    let json = advised(None, &body, &body.advice(advice));
    result(&json, &json, false)
}

pub fn of_answer(call: &ToolCall, answer: &Answer) -> ToolResult {
    let advice = advice::of_answer(call, answer);
    match answer {
        Answer::ReleasedEach(answer::ReleasedEach {
            released: false, ..
        }) => failure("REFUSED IN PART.", "", &advice, &fit(answer).json, answer),
        _ => success(answer, &advice),
    }
}

/// There is no `call` if the request was turned away before its arguments were admitted.
pub fn of_refusal(call: Option<&ToolCall>, refusal: &Refusal) -> ToolResult {
    let code = to_json(&refusal.code);
    let code = code.trim_matches('"');
    let verdict = match refusal.code {
        Code::Unavailable if !refusal.facts.changed_nothing => {
            format!("OUTCOME UNKNOWN ({code}): do not go on as if this worked.")
        }
        _ => format!("REFUSED ({code}): this call did not take effect."),
    };
    let (detail, advice) = refusals::explain(call, refusal);
    let refusal = Refusal {
        detail,
        ..refusal.clone()
    };
    let (facts, problem) = (fit(&refusal.facts).json, Problem::from(&refusal));
    failure(&verdict, &refusal.detail, &advice, &facts, problem)
}

fn failure(
    verdict: &str,
    detail: &str,
    advice: &str,
    facts: &str,
    body: impl Serialize,
) -> ToolResult {
    let body = fit(body);
    let advice = body.advice(advice);
    let mut lines = vec![verdict, detail, &advice, facts];
    lines.retain(|line| !["", "{}"].contains(line));
    let json = advised(Some(verdict), &body, &advice);
    result(&lines.join("\n"), &json, true)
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
