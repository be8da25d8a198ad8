//! Packing a page's records into parts that one request can carry.

use serde::Serialize;

use crate::protocol::limits;
use crate::protocol::part::{Dependencies, Part, Value};

/// A caller may write a part's JSON again with all but ASCII escaped, which can triple it.
const PART_BYTES: usize = 280 * 1024;
/// Each of these fits a part, were every character escaped.
const PIECE_BYTES: usize = 128 * 1024;
const IDS_PER_RECORD: usize = 200;

#[derive(Default)]
pub struct Parts {
    parts: Vec<Part>,
    /// What the last part has room for.
    bytes_left: usize,
    rows_left: usize,
}

impl Parts {
    pub fn add<T: Serialize>(&mut self, list: fn(&mut Part) -> &mut Vec<T>, record: T) {
        if let Some(part) = self.with_room(&record, 1) {
            list(part).push(record);
        }
    }

    /// A long value goes in pieces, each in a part after the one before.
    pub fn add_value(&mut self, mut value: Value) {
        let whole = std::mem::take(&mut value.text);
        let mut rest = whole.as_str();
        loop {
            let is_end = |end: &usize| rest.is_char_boundary(*end);
            let end = (0..=rest.len().min(PIECE_BYTES)).rfind(is_end);
            let (piece, after) = rest.split_at(end.unwrap_or(0));
            let text = piece.into();
            self.add(
                |part| &mut part.values,
                Value {
                    text,
                    ..value.clone()
                },
            );
            if after.is_empty() {
                return;
            }
            (rest, value.continues, self.rows_left) = (after, true, 0);
        }
    }

    pub fn add_dependencies(
        &mut self,
        lease: &str,
        list: fn(&mut Dependencies) -> &mut Vec<String>,
        names: &[String],
    ) {
        for ids in names.chunks(IDS_PER_RECORD) {
            let mut record = Dependencies {
                lease: lease.into(),
                ..Dependencies::default()
            };
            *list(&mut record) = ids.into();
            if let Some(part) = self.with_room(&record, ids.len()) {
                part.dependencies.push(record);
            }
        }
    }

    fn with_room(&mut self, record: &impl Serialize, rows: usize) -> Option<&mut Part> {
        let bytes = serde_json::to_vec(record).map_or(0, |json| json.len() + 1);
        if bytes > self.bytes_left || rows > self.rows_left {
            self.parts.push(Part::default());
            (self.bytes_left, self.rows_left) = (PART_BYTES, limits::PART_ROWS);
        }
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        self.rows_left -= rows;
        self.parts.last_mut()
    }

    pub fn finish(self) -> Vec<Part> {
        self.parts
    }
}
