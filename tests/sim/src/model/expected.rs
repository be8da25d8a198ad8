//! What the model expects of an answer.

use serde_json::{Value, json};

use crate::call::Name;

/// The fields that an answer must have. A refusal has a `code`, or a list of those allowed.
pub type Expected = Value;

/// What held the caller up was gone by the time of the answer, so the Worker tries again.
pub const UNDECIDED: Expected = Value::Null;

/// The answer of a poll or a step of tidying, after which an attempt is worth making.
pub fn try_again() -> Expected {
    json!({"try_again": true})
}

pub fn refusal(code: &str) -> Expected {
    let status = match code {
        "invalid_request" => 400,
        "unauthorized" => 401,
        "wrong_secret" | "forbidden" => 403,
        "not_found" => 404,
        "cursor_gone" => 410,
        _ => 409,
    };
    json!({"code": code, "status": status})
}

/// The refusal for the first of the leases that are `lost`, which lists them all if `is_several`.
pub fn refuse_lost(lost: &[(Name, Name)], is_several: bool) -> Option<Expected> {
    let mut answer = refusal(lost.first()?.1);
    if is_several {
        answer["lost"] = lost
            .iter()
            .map(|(lease, code)| json!({"lease": lease, "code": code}))
            .collect();
    }
    Some(answer)
}
