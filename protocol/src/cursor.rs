//! The opaque strings by which a caller says where to go on.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::limits;
use super::refusal::Refusal;

/// An event, named by its nonce as well as its id, because a restore reuses ids.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct EventCursor {
    pub id: u64,
    pub nonce: u64,
}

impl EventCursor {
    pub fn encode(self) -> String {
        format!("e{:x}-{:x}", self.id, self.nonce)
    }

    pub fn decode(text: &str) -> Result<Self, Refusal> {
        let number = |hex| {
            u64::from_str_radix(hex, 16)
                .ok()
                .filter(|number| *number <= limits::MAX_INTEGER)
        };
        text.strip_prefix('e')
            .and_then(|rest| rest.split_once('-'))
            .and_then(|(id, nonce)| Some(Self { id: number(id)?, nonce: number(nonce)? }))
            .ok_or_else(|| {
                Refusal::invalid("after", "is not a cursor of events. Use `now`, the `cursor` of a read, or the `next` of earlier events.")
            })
    }
}

/// The cursor of a list whose page ended at `name`.
pub fn after_name(name: &str) -> String {
    format!("n{}", URL_SAFE_NO_PAD.encode(name))
}

/// The lowest text that sorts after the name in a list's cursor.
pub fn resume_from(cursor: &str) -> Result<String, Refusal> {
    name_in(cursor).map(|name| name + "\u{1}")
}

pub(crate) fn name_in(cursor: &str) -> Result<String, Refusal> {
    cursor
        .strip_prefix('n')
        .and_then(|rest| URL_SAFE_NO_PAD.decode(rest).ok())
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .filter(|name| name.len() <= limits::NAME_BYTES && !name.contains(char::is_control))
        .ok_or_else(not_of_this_list)
}

pub(crate) fn not_of_this_list() -> Refusal {
    Refusal::invalid(
        "after",
        "is not a cursor of this list. Use the `next` of the page before.",
    )
}

/// A task's place among those with its status.
#[derive(Clone, Copy)]
pub struct TaskCursor {
    pub rank: i64,
    pub due_at: u64,
    pub id: u64,
}

impl TaskCursor {
    pub const START: Self = Self {
        rank: -*limits::PRIORITY.end(),
        due_at: 0,
        id: 0,
    };

    /// Reads what [`resume_from`] made of a cursor, which is empty on the first page.
    pub(crate) fn decode(from: &str) -> Result<Self, Refusal> {
        let read = || match from
            .trim_end_matches('\u{1}')
            .split(' ')
            .collect::<Vec<_>>()[..]
        {
            [""] => Some(Self::START),
            [rank, due_at, id] => Some(Self {
                rank: rank.parse().ok()?,
                due_at: due_at.parse().ok()?,
                id: id.parse().ok()?,
            }),
            _ => None,
        };
        read().ok_or_else(not_of_this_list)
    }
}
