//! Reading the rows that an operation's statements returned.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::generated::shared::Reader;
use super::sql::Statement;
use crate::protocol::cursor::EventCursor;
use crate::protocol::refusal::Refusal;

/// Each statement of one step, with its rows as a JSON array of objects.
pub struct Returned<'a> {
    pub statements: Vec<(&'a Statement, &'a str)>,
    pub database_bytes: Option<u64>,
}

impl Returned<'_> {
    /// The rows of the named statement. One that was left out of the plan has none.
    pub fn many<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, Unreadable> {
        match self
            .statements
            .iter()
            .find(|(statement, _)| statement.sql.name == name)
        {
            Some((_, json)) => serde_json::from_str(json).map_err(|_| Unreadable),
            None => Ok(Vec::new()),
        }
    }

    pub fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Unreadable> {
        Ok(self.many(name)?.pop())
    }

    pub fn one<T: DeserializeOwned>(&self, name: &str) -> Result<T, Unreadable> {
        self.optional(name)?.ok_or(Unreadable)
    }
}

/// The transaction committed, and its rows are not what the statements select.
pub struct Unreadable;

impl From<Unreadable> for Refusal {
    fn from(_: Unreadable) -> Self {
        Self::unavailable(
            "The database's answer could not be read, so the outcome is unknown.",
            false,
        )
        .with(|facts| facts.cause = Some("unreadable rows".into()))
    }
}

/// Refuses a key that the database no longer has.
pub fn require_key(known: bool) -> Result<(), Refusal> {
    known.then_some(()).ok_or_else(Refusal::key_gone)
}

impl Reader {
    /// The newest event, unless the caller's key is gone.
    pub fn cursor(&self) -> Result<String, Refusal> {
        require_key(self.known)?;
        Ok(EventCursor {
            id: self.id,
            nonce: self.nonce,
        }
        .encode())
    }
}

/// Stored JSON text, kept byte for byte. Only a direct write to the database can store text that is
/// not JSON, and that must not spoil a whole answer, so it reads as SQL's NULL does.
pub fn raw(text: Option<String>) -> Option<Box<RawValue>> {
    RawValue::from_string(text?).ok()
}

/// Reads a SQL condition: true if 1, and false if 0 or NULL.
pub fn flag<'de, D: Deserializer<'de>>(column: D) -> Result<bool, D::Error> {
    Ok(Option::<u8>::deserialize(column)? == Some(1))
}

/// Reads a column that may be NULL, but must be there.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    column: D,
) -> Result<Option<T>, D::Error> {
    Option::deserialize(column)
}

/// Reads a column that holds JSON as text.
pub fn parsed<'de, D: Deserializer<'de>, T: DeserializeOwned>(column: D) -> Result<T, D::Error> {
    serde_json::from_str(&String::deserialize(column)?).map_err(Error::custom)
}
