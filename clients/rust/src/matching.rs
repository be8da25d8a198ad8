//! Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two.

use std::collections::HashMap;

use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

/// Fields that must be the same wherever both the request and its answer have them.
const ECHOED: [&str; 6] = ["secret", "lease", "token", "seq", "key", "name"];

/// Lists in an answer whose items each name a lease.
const LISTS: [&str; 3] = ["grants", "results", "events"];

/// A JSON object, with its values left as text.
type Fields<'a> = HashMap<String, &'a RawValue>;

/// A field that every success of the operation has.
fn mark(op: &str, asked: &Fields) -> Option<&'static str> {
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
        "events" => "events",
        "batch" | "commit" => "results",
        "holders" => "holders",
        "tasks" if asked.contains_key("tasks") => "added",
        "tasks" => "tasks",
        "queues" => "queues",
        "fail" => "attempt",
        "retry" | "cancel" | "purge" => "changed",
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
    if !succeeded && op == "commit" {
        let lists = ["writes", "holds"].map(|it| get::<Vec<Fields>>(asked, it));
        let mut grants = lists.iter().flatten().flatten();
        return !answer.contains_key("lease") || grants.any(|grant| agrees(grant, answer));
    }
    if !succeeded {
        // Only the refusal of a presented grant is sure to name the lease that was asked for.
        return !asked.contains_key("token") || agrees(asked, answer);
    }
    if mark(op, asked).is_some_and(|mark| !answer.contains_key(mark)) {
        return false;
    }
    if op == "batch" {
        let ops: Vec<Fields> = get(asked, "ops").unwrap_or_default();
        let results: Vec<Fields> = get(answer, "results").unwrap_or_default();
        let fits_op = |(each, result): (&Fields, &Fields)| {
            let op: String = get(each, "op").unwrap_or_default();
            let body = get(result, "body").unwrap_or_default();
            fits(&op, each, get(result, "status") == Some(200), &body)
        };
        return ops.len() == results.len() && ops.iter().zip(&results).all(fits_op);
    }
    if op == "commit" {
        let writes: Vec<Fields> = get(asked, "writes").unwrap_or_default();
        let results: Vec<Fields> = get(answer, "results").unwrap_or_default();
        let fits_write = |(write, result)| fits("write", write, true, result);
        return writes.len() == results.len() && writes.iter().zip(&results).all(fits_write);
    }
    let lists = LISTS.iter().filter_map(|it| get::<Vec<Fields>>(answer, it));
    agrees(asked, answer) && lists.flatten().all(|item| agrees(asked, &item))
}

fn agrees(asked: &Fields, answer: &Fields) -> bool {
    if let (Some(names), Some(lease)) =
        (get::<Vec<&RawValue>>(asked, "leases"), answer.get("lease"))
        && !names.iter().any(|name| same(name, lease))
    {
        return false;
    }
    let covering = get(asked, "covering") == Some(true);
    ECHOED.iter().all(|&field| {
        let both = asked.get(field).zip(answer.get(field));
        both.is_none_or(|(asked, answered)| {
            asked.get() == "null"
                || same(asked, answered)
                || (covering && field == "lease" && is_above(answered, asked))
        })
    })
}

/// The answer to a check with `covering` may name a directory above the lease that was asked for.
fn is_above(directory: &RawValue, name: &RawValue) -> bool {
    let text = |raw: &RawValue| serde_json::from_str::<String>(raw.get()).unwrap_or_default();
    let (directory, name) = (text(directory), String::from_iter(text(name).nfc()));
    directory.ends_with('/') && name.starts_with(&directory)
}

/// The service answers names in NFC, and takes a number as "42" or 42.0 too.
fn same(asked: &RawValue, answered: &RawValue) -> bool {
    let asked = serde_json::from_str(asked.get()).unwrap_or_else(|_| asked.get().to_owned());
    match serde_json::from_str::<String>(answered.get()) {
        Ok(text) => asked.nfc().eq(text.nfc()),
        Err(_) => asked.trim().parse::<f64>() == answered.get().parse(),
    }
}

fn get<'a, T: serde::Deserialize<'a>>(fields: &Fields<'a>, name: &str) -> Option<T> {
    serde_json::from_str(fields.get(name)?.get()).ok()
}
