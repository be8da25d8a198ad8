//! Keeping a result small enough for a model's context. A value is shown whole or not at all.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;

use super::advice::sentences;
use super::rpc::to_json;
use crate::protocol::fields::Fields;

/// What the lists of one result share.
pub const ROOM: usize = 48 * 1024;
/// The members that hold what users wrote.
const BULKY: [&str; 4] = ["payload", "value", "meta", "last_error"];
/// Where there is no room for all, one of those is left out if it is longer than this.
const SHORT: usize = 512;

/// An object whose lists fit in [`ROOM`].
#[derive(Default)]
pub struct Fitted {
    pub json: String,
    /// For each list that was cut short, how many items it still has.
    pub shown: BTreeMap<String, usize>,
    is_abridged: bool,
}

pub fn fit(body: impl Serialize) -> Fitted {
    let json = to_json(&body);
    let mut fitted = Fitted::default();
    if json.len() <= ROOM {
        return Fitted { json, ..fitted };
    }
    let members = members(&json);
    let lists = members.iter().filter_map(|(name, json)| list(name, json));
    let share = ROOM / lists.count().max(1);
    let (mut kept, mut not_shown) = (Vec::new(), BTreeMap::new());
    for (name, json) in members.iter() {
        let Some(items) = list(name, json).filter(|_| json.len() > share) else {
            kept.push((name, json.into()));
            continue;
        };
        let shown = fitted.first_of(&items, share);
        if shown.len() < items.len() {
            fitted.shown.insert(name.into(), shown.len());
            not_shown.insert(name, items.len() - shown.len());
        }
        kept.push((name, format!("[{}]", shown.join(","))));
    }
    fitted.json = object(kept, "not_shown", &not_shown);
    fitted
}

impl Fitted {
    /// As many of `items` as have room, and at least one.
    fn first_of(&mut self, items: &[&RawValue], room: usize) -> Vec<String> {
        let (mut shown, mut used) = (Vec::new(), 0);
        for item in items {
            let short = abridged(item.get(), items.len() == 1);
            used += short.len() + 1;
            if used > room && !shown.is_empty() {
                break;
            }
            self.is_abridged |= short != item.get();
            shown.push(short);
        }
        shown
    }

    /// `advice`, and then what is missing from the result.
    pub fn advice(&self, advice: &str) -> String {
        sentences([
            (!advice.is_empty()).then_some(advice),
            self.is_abridged.then_some(
                "`left_out` gives the bytes of each member that was too long to show. \
                 For a task's payload, call list_tasks with its `id`. For a value, call read_state \
                 with its `key`: a task's is `result`, under the queue's name followed by the id.",
            ),
            (!self.shown.is_empty())
                .then_some("`not_shown` counts the items of each list that there was no room for."),
        ])
    }
}

/// An item without its long members. A task that is alone keeps its payload, which nothing else can read.
fn abridged(item: &str, is_alone: bool) -> String {
    if !item.starts_with('{') {
        return item.into();
    }
    let members = members(item);
    let (mut kept, mut left_out) = (Vec::new(), BTreeMap::new());
    for (name, json) in members.iter() {
        match name {
            "task" => kept.push((name, abridged(json, is_alone))),
            "payload" | "last_error" | "meta" if is_alone => kept.push((name, json.into())),
            _ if BULKY.contains(&name) && json.len() > SHORT => {
                left_out.insert(name, json.len());
            }
            _ => kept.push((name, json.into())),
        }
    }
    object(kept, "left_out", &left_out)
}

fn members(object: &str) -> Fields<'_> {
    serde_json::from_str(object).unwrap_or_default()
}

/// The items of a member that is one of the service's own lists, and is not empty.
fn list<'a>(name: &str, json: &'a str) -> Option<Vec<&'a RawValue>> {
    let items: Vec<_> = serde_json::from_str(json).ok()?;
    (!items.is_empty() && !BULKY.contains(&name)).then_some(items)
}

/// An object of `members`, with a last one that says what is `missing`, if anything is.
fn object<'a>(
    mut members: Vec<(&'a str, String)>,
    name: &'a str,
    missing: &BTreeMap<&str, usize>,
) -> String {
    if !missing.is_empty() {
        members.push((name, to_json(missing)));
    }
    let each = members
        .iter()
        .map(|(name, json)| format!(r#""{name}":{json}"#));
    format!("{{{}}}", each.collect::<Vec<_>>().join(","))
}
