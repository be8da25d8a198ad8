//! Reading the rows that a step's statements returned.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::protocol::cursor::EventCursor;
use crate::protocol::refusal::Refusal;

/// A SQL condition: true if 1, and false if 0, NULL or not selected.
#[derive(Clone, Copy, Default)]
pub struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(column: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<u8>::deserialize(column)? == Some(1)))
    }
}

/// The rows of a step's `Yield::Answer` statements, taken in order.
pub struct Rows<'a> {
    answers: std::vec::IntoIter<&'a str>,
    /// Whether a `Yield::Departure` statement returned a row.
    pub departed: bool,
    pub database_bytes: Option<u64>,
}

impl<'a> Rows<'a> {
    pub fn new(answers: Vec<&'a str>, departed: bool, database_bytes: Option<u64>) -> Self {
        Self {
            answers: answers.into_iter(),
            departed,
            database_bytes,
        }
    }

    /// The rows of the next statement.
    pub fn all<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, Refusal> {
        self.answers
            .next()
            .and_then(|json| serde_json::from_str(json).ok())
            .ok_or_else(unreadable)
    }

    /// The row of the next statement, if it has one.
    pub fn optional<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Refusal> {
        Ok(self.all()?.pop())
    }

    pub fn one<T: DeserializeOwned>(&mut self) -> Result<T, Refusal> {
        self.optional()?.ok_or_else(unreadable)
    }

    /// Reads the row of `shared/reader.sql`: refuses a deleted key, and gives the newest event.
    pub fn reader(&mut self) -> Result<EventCursor, Refusal> {
        #[derive(Deserialize)]
        struct Reader {
            known: Flag,
            id: u64,
            nonce: u64,
        }
        let Reader { known, id, nonce } = self.one()?;
        if known.0 {
            Ok(EventCursor { id, nonce })
        } else {
            Err(Refusal::key_gone())
        }
    }
}

/// The transaction committed, and its rows are not what the statements select.
pub fn unreadable() -> Refusal {
    Refusal::unavailable(
        "The database's answer could not be read, so the outcome is unknown.",
        false,
    )
    .with(|facts| facts.cause = Some("unreadable rows".into()))
}
