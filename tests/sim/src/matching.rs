//! Compares an answer with what the model expects of it.

use serde_json::Value;

use crate::call::overlap;
use crate::model::Expected;

/// Whether `actual` has every field of `expected`. An absent field counts as null.
pub fn matches(expected: &Expected, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(name, field)| match name.as_str() {
                "conflicts" | "also" => same_by_grant(field, &actual[name]),
                "events" => same_by_grant(field, &actual[name]) && ends_come_first(&actual[name]),
                "waiting_for" => is_one_of(field, &actual[name]),
                _ => matches(field, &actual[name]),
            })
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected
                    .iter()
                    .zip(actual)
                    .all(|(expected, actual)| matches(expected, actual))
        }
        (Value::Array(allowed), Value::String(_)) => allowed.contains(actual),
        _ => expected == actual,
    }
}

/// Null is right only if there is nothing else to give.
fn is_one_of(allowed: &Value, actual: &Value) -> bool {
    match allowed.as_array().map_or(&[][..], Vec::as_slice) {
        [] => actual.is_null(),
        allowed => allowed.iter().any(|expected| matches(expected, actual)),
    }
}

/// For lists whose order is promised only within one grant.
fn same_by_grant(expected: &Value, actual: &Value) -> bool {
    fn sorted(list: &Value) -> Vec<&Value> {
        let mut items: Vec<&Value> = list.as_array().into_iter().flatten().collect();
        items.sort_by_key(|item| {
            let conflict = || {
                (
                    item["holder"].as_str(),
                    item["expires_at"].as_i64(),
                    item["meta"].as_i64(),
                )
            };
            let token = item["token"].as_i64();
            (
                item["lease"].as_str(),
                token,
                token.is_none().then(conflict),
            )
        });
        items
    }
    let (expected, actual) = (sorted(expected), sorted(actual));
    expected.len() == actual.len()
        && expected
            .into_iter()
            .zip(actual)
            .all(|(expected, actual)| matches(expected, actual))
}

/// Across grants one order is promised: an end precedes the `acquired` of an overlapping, exclusive successor.
fn ends_come_first(events: &Value) -> bool {
    let mut acquired: Vec<(&str, i64)> = Vec::new();
    events.as_array().into_iter().flatten().all(|event| {
        let (lease, token) = (
            event["lease"].as_str().unwrap_or(""),
            event["token"].as_i64().unwrap_or(0),
        );
        if event["type"] == "acquired" && event["mode"] != "shared" {
            acquired.push((lease, token));
        }
        !["expired", "revoked", "released", "failed", "suspended"]
            .contains(&event["type"].as_str().unwrap_or(""))
            || !acquired
                .iter()
                .any(|&(other, later)| later > token && overlap(lease, other))
    })
}
