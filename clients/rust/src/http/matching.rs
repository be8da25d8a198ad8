//! Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two.

use std::collections::HashMap;

use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use crate::wire::MARKS;

/// A JSON object, with its values left as text.
type Fields<'a> = HashMap<String, &'a RawValue>;

/// `op` is a key of [`MARKS`]. What is not a JSON object is left for its reader to refuse.
pub(crate) fn belongs(op: &str, asked: &str, succeeded: bool, answer: &str) -> bool {
    let (Some(ours), Some(theirs)) = (parse::<Fields>(asked), parse::<Fields>(answer)) else {
        return true;
    };
    let parts = items(&ours, &["ops", "writes"]);
    let results = items(&theirs, &["results", "grants", "events"]);
    let is_marked = || (MARKS.iter()).all(|(it, mark)| *it != op || theirs.contains_key(*mark));
    if !succeeded {
        // Only the refusal of a presented grant is sure to name the lease that was asked for.
        let mut grants = [vec![asked], items(&ours, &["writes", "holds"])].concat();
        grants.retain(|it| parse::<Fields>(it).is_some_and(|it| it.contains_key("token")));
        grants.is_empty() || grants.iter().any(|it| belongs("", it, true, answer))
    } else if parts.is_empty() {
        let mut inner = results.into_iter().filter_map(parse::<Fields>);
        is_marked() && agrees(&ours, &theirs) && inner.all(|it| agrees(&ours, &it))
    } else {
        parts.len() == results.len()
            && parts.into_iter().zip(results).all(|(part, result)| {
                let op = member(part, "op").and_then(parse).unwrap_or("write");
                let succeeded = member(result, "status").is_none_or(|it| it == "200");
                belongs(
                    op,
                    part,
                    succeeded,
                    member(result, "body").unwrap_or(result),
                )
            })
    }
}

/// The service answers names in NFC, takes "42" or 42.0 for 42, and may name a directory above.
fn agrees(asked: &Fields, answer: &Fields) -> bool {
    let text = |json: &str| String::from_iter(parse(json).unwrap_or(json.to_owned()).nfc());
    let is_covering = asked.get("covering").is_some_and(|it| it.get() == "true");
    let same = |ours: String, theirs: &str| match (theirs.parse::<f64>(), text(theirs)) {
        (Ok(number), _) => ours.trim().parse() == Ok(number),
        (_, name) => ours == name || is_covering && name.ends_with('/') && ours.starts_with(&name),
    };
    ["secret", "lease", "token", "seq", "key", "name"]
        .iter()
        .all(|&field| {
            let mut ours = items(asked, &[&format!("{field}s")]);
            ours.extend(
                asked
                    .get(field)
                    .map(|it| it.get())
                    .filter(|it| *it != "null"),
            );
            let theirs = answer.get(field).filter(|_| !ours.is_empty());
            theirs.is_none_or(|theirs| ours.iter().any(|it| same(text(it), theirs.get())))
        })
}

fn items<'a>(fields: &Fields<'a>, lists: &[&str]) -> Vec<&'a str> {
    let list = |name: &&str| parse::<Vec<&RawValue>>(fields.get(*name)?.get());
    Vec::from_iter(lists.iter().filter_map(list).flatten().map(RawValue::get))
}

fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    Some(parse::<Fields>(object)?.get(name)?.get())
}

fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Option<T> {
    serde_json::from_str(json).ok()
}
