//! Reading the rows that an operation's statements returned.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::sql::Statement;
use crate::protocol::refusal::Refusal;

/// Each statement of one step, with its rows as a JSON array of objects.
pub struct Returned<'a> {
    pub statements: Vec<(&'a Statement, &'a str)>,
    pub database_bytes: Option<u64>,
}

impl Returned<'_> {
    /// The rows of the named statement. One that was left out of the plan has none.
    pub fn many<T: Row>(&self, name: &str) -> Result<Vec<T>, Unreadable> {
        match self
            .statements
            .iter()
            .find(|(statement, _)| statement.sql.name == name)
        {
            Some((_, json)) => read(json),
            None => Ok(Vec::new()),
        }
    }

    pub fn optional<T: Row>(&self, name: &str) -> Result<Option<T>, Unreadable> {
        Ok(self.many(name)?.pop())
    }

    pub fn one<T: Row>(&self, name: &str) -> Result<T, Unreadable> {
        self.optional(name)?.ok_or(Unreadable)
    }
}

/// Each `@row` implements this. Deriving `Deserialize` for them all would make the bundle a tenth larger.
pub trait Row: Sized {
    fn read(columns: &Columns) -> Result<Self, Unreadable>;
}

/// Reads a JSON array of objects.
pub fn read<T: Row>(json: &str) -> Result<Vec<T>, Unreadable> {
    Columns::of_each(json)?.iter().map(T::read).collect()
}

/// The columns of one row. One that is missing is an error, even if it could have been NULL.
pub struct Columns<'a>(BTreeMap<&'a str, &'a RawValue>);

impl<'a> Columns<'a> {
    fn of_each(json: &'a str) -> Result<Vec<Self>, Unreadable> {
        let rows: Vec<_> = serde_json::from_str(json).map_err(|_| Unreadable)?;
        Ok(rows.into_iter().map(Self).collect())
    }

    #[inline(never)]
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, Unreadable> {
        serde_json::from_str(self.0.get(name).ok_or(Unreadable)?.get()).map_err(|_| Unreadable)
    }

    /// Reads a SQL condition: true if 1, and false if 0 or NULL.
    pub fn flag(&self, name: &str) -> Result<bool, Unreadable> {
        Ok(self.get::<Option<u64>>(name)? == Some(1))
    }

    /// Reads a column that holds JSON as text.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, Unreadable> {
        serde_json::from_str(&self.get::<String>(name)?).map_err(|_| Unreadable)
    }

    /// Reads a column that holds further rows, as JSON text.
    pub fn rows<T: Row>(&self, name: &str) -> Result<Vec<T>, Unreadable> {
        read(&self.get::<String>(name)?)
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

/// Stored JSON text, kept byte for byte. Only a direct write to the database can store text that is
/// not JSON, and that must not spoil a whole answer, so it reads as SQL's NULL does.
pub fn raw(text: Option<String>) -> Option<Box<RawValue>> {
    RawValue::from_string(text?).ok()
}
