//! Cutting the rows of a list into a page and its cursor.

use super::generated::list_tasks::Task;
use super::generated::queues::Queue;
use super::generated::read_leases::Lease;
use super::generated::types::{Entry, Key};
use crate::protocol::cursor;

/// A row of a list in order of name.
pub trait Listed {
    fn name(&self) -> &str;
    /// No match, but the last row looked at by a scan that gave out. It comes last.
    fn is_last_scanned(&self) -> bool;
}

impl Listed for Lease {
    fn name(&self) -> &str {
        &self.lease
    }

    fn is_last_scanned(&self) -> bool {
        self.last_scanned
    }
}

impl Listed for Entry {
    fn name(&self) -> &str {
        &self.position
    }

    fn is_last_scanned(&self) -> bool {
        self.last_scanned
    }
}

impl Listed for Key {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_last_scanned(&self) -> bool {
        self.last_scanned
    }
}

impl Listed for Task {
    fn name(&self) -> &str {
        &self.position
    }

    fn is_last_scanned(&self) -> bool {
        self.last_scanned
    }
}

impl Listed for Queue {
    fn name(&self) -> &str {
        &self.queue
    }

    fn is_last_scanned(&self) -> bool {
        false
    }
}

/// The rows before the first that has no room, and the cursor at which to go on.
pub fn cut<T: Listed>(
    rows: Vec<T>,
    limit: u64,
    mut fits: impl FnMut(&T) -> bool,
) -> (Vec<T>, Option<String>) {
    let mut page: Vec<T> = Vec::new();
    for row in rows {
        if row.is_last_scanned() {
            return (page, Some(cursor::after_name(row.name())));
        }
        if page.len() as u64 == limit || !fits(&row) {
            let next = page.last().map(|last| cursor::after_name(last.name()));
            return (page, next);
        }
        page.push(row);
    }
    (page, None)
}
