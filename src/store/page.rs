//! Cutting the rows of a list into a page and its cursor.

use serde::Deserialize;

use super::rows::Flag;
use crate::protocol::answer::{Entry, Key, Lease};
use crate::protocol::cursor;

/// An item of a list in order of name.
pub trait Listed {
    fn name(&self) -> &str;
}

impl Listed for Lease {
    fn name(&self) -> &str {
        &self.lease
    }
}

impl Listed for Entry {
    fn name(&self) -> &str {
        &self.key
    }
}

impl Listed for Key {
    fn name(&self) -> &str {
        &self.name
    }
}

#[derive(Deserialize)]
pub struct Found<T> {
    /// No match, but the last row looked at by a scan that gave out. It comes last.
    #[serde(default)]
    edge: Flag,
    #[serde(flatten)]
    item: T,
}

/// The items before the first that has no room, and the cursor at which to go on.
pub fn cut<T: Listed>(
    rows: Vec<Found<T>>,
    limit: u64,
    mut fits: impl FnMut(&T) -> bool,
) -> (Vec<T>, Option<String>) {
    let mut page: Vec<T> = Vec::new();
    for Found { edge, item } in rows {
        if edge.0 {
            return (page, Some(cursor::after_name(item.name())));
        }
        if page.len() as u64 == limit || !fits(&item) {
            let next = page.last().map(|last| cursor::after_name(last.name()));
            return (page, next);
        }
        page.push(item);
    }
    (page, None)
}
