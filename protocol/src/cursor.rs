//! The opaque strings by which a caller says where to go on.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::limits;
use super::refusal::Refusal;

/// An event, named by its nonce as well as its id, because a restore reuses ids.
#[derive(Clone, Copy, Debug)]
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
    cursor
        .strip_prefix('n')
        .and_then(|rest| URL_SAFE_NO_PAD.decode(rest).ok())
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .filter(|name| name.len() <= limits::NAME_BYTES && !name.contains(char::is_control))
        .map(|name| name + "\u{1}")
        .ok_or_else(|| {
            Refusal::invalid(
                "after",
                "is not a cursor of this list. Use the `next` of the page before.",
            )
        })
}
