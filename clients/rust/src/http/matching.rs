//! Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two.

use std::collections::HashMap;

use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

/// Fields that must be the same wherever both the request and its answer have them.
const ECHOED: [&str; 6] = ["secret", "lease", "token", "seq", "key", "name"];

/// A JSON object, with its values left as text.
type Fields<'a> = HashMap<String, &'a RawValue>;

/// A field that every success of the operation has.
fn mark<'a>(op: &'a str, asked: &Fields) -> Option<&'a str> {
    Some(match op {
        "acquire" | "claim" | "renew" => "secret",
        "write" => "seq",
        "release" => "released",
        "leave" => "left",
        "revoke" => "revoked",
        "reopen" => "reopened",
        "check" => "live",
        "lease" => "waiters",
        "state" => "cursor",
        "fail" => "attempt",
        "suspend" => "status",
        "unreserve" => "unreserved",
        "batch" | "commit" => "results",
        "retry" | "cancel" | "purge" => "changed",
        "erase" => "kept",
        "tasks" if asked.contains_key("tasks") => "added",
        "queues" if asked.contains_key("queue") => "counts",
        "events" | "holders" | "tasks" | "queues" => op,
        _ => return None,
    })
}

/// What is not a JSON object is no other request's answer, and is left for its reader to refuse.
pub(crate) fn belongs(op: &str, asked: &str, status: u16, answer: &str) -> bool {
    match (serde_json::from_str(asked), serde_json::from_str(answer)) {
        (Ok(asked), Ok(answer)) => fits(op, &asked, status == 200, &answer),
        _ => true,
    }
}

fn fits(op: &str, asked: &Fields, succeeded: bool, answer: &Fields) -> bool {
    if !succeeded {
        // Only the refusal of a presented grant is sure to name the lease that was asked for.
        let inner = items(asked, &["writes", "holds"]);
        let presented = Vec::from_iter(
            inner
                .iter()
                .chain([asked])
                .filter(|it| it.contains_key("token")),
        );
        return presented.is_empty() || presented.iter().any(|grant| agrees(grant, answer));
    }
    let parts = items(asked, &["ops", "writes"]);
    let results = items(answer, &["results", "grants", "events"]);
    let fits_part = |(part, result): (&Fields, &Fields)| match get::<Fields>(result, "body") {
        Some(body) => fits(
            get(part, "op").unwrap_or_default(),
            part,
            get(result, "status") == Some(200),
            &body,
        ),
        None => fits("write", part, true, result),
    };
    mark(op, asked).is_none_or(|mark| answer.contains_key(mark))
        && match parts.len() {
            0 => results.iter().chain([answer]).all(|it| agrees(asked, it)),
            count => count == results.len() && parts.iter().zip(&results).all(fits_part),
        }
}

/// The service answers names in NFC, takes "42" or 42.0 for 42, and may name a directory above.
fn agrees(asked: &Fields, answer: &Fields) -> bool {
    let text = |raw: &RawValue| {
        let text = serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned());
        String::from_iter(text.nfc())
    };
    let same = |ours: &RawValue, theirs: &RawValue| match (
        text(ours),
        text(theirs),
        theirs.get().parse::<f64>(),
    ) {
        (ours, _, Ok(number)) => ours.trim().parse() == Ok(number),
        (ours, theirs, _) if get(asked, "covering") == Some(true) && theirs.ends_with('/') => {
            ours.starts_with(&theirs)
        }
        (ours, theirs, _) => ours == theirs,
    };
    ECHOED.iter().all(|&field| {
        let mut ours: Vec<&RawValue> = get(asked, &format!("{field}s")).unwrap_or_default();
        ours.extend(asked.get(field).filter(|it| it.get() != "null"));
        let theirs = answer.get(field).filter(|_| !ours.is_empty());
        theirs.is_none_or(|theirs| ours.iter().any(|it| same(it, theirs)))
    })
}

fn items<'a>(fields: &Fields<'a>, lists: &[&str]) -> Vec<Fields<'a>> {
    Vec::from_iter(
        lists
            .iter()
            .filter_map(|it| get::<Vec<Fields>>(fields, it))
            .flatten(),
    )
}

fn get<'a, T: serde::Deserialize<'a>>(fields: &Fields<'a>, name: &str) -> Option<T> {
    serde_json::from_str(fields.get(name)?.get()).ok()
}
