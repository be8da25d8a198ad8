//! What the model expects of an answer.

use serde_json::{Value, json};

use crate::call::{Form, Name};

/// The fields that an answer must have. A refusal has a `code`, or a list of those allowed.
pub type Expected = Value;

/// What held the caller up was gone by the time of the answer, so the Worker tries again.
pub const UNDECIDED: Expected = Value::Null;

pub fn refusal(code: &str) -> Expected {
    let status = match code {
        "unauthorized" => 401,
        "wrong_secret" | "forbidden" => 403,
        "not_found" => 404,
        "cursor_gone" => 410,
        _ => 409,
    };
    json!({"code": code, "status": status})
}

/// Judges every lease of a grant, and gives the refusal if any is lost.
pub fn lost(
    form: Form,
    names: &[Name],
    mut judge: impl FnMut(Name) -> Result<(), &'static str>,
) -> Option<Expected> {
    let lost: Vec<_> = names
        .iter()
        .filter_map(|&name| Some((name, judge(name).err()?)))
        .collect();
    let mut answer = refusal(lost.first()?.1);
    if form == Form::Several {
        answer["lost"] = lost
            .iter()
            .map(|(lease, code)| json!({"lease": lease, "code": code}))
            .collect();
    }
    Some(answer)
}

pub fn claims_no_effect(answer: &Expected) -> bool {
    let each = answer["results"].as_array();
    *answer == UNDECIDED
        || !answer["code"].is_null()
        || answer["replayed"] == true
        || each.is_some_and(|each| each.iter().all(claims_no_effect))
}
