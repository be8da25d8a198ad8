//! Statements and their parameters, as the code generated from the SQL files makes them.

use std::rc::Rc;

use serde::{Serialize, Serializer};

use crate::protocol::limits;

pub struct Sql {
    /// The file and the statement, such as `write/decide`.
    pub name: &'static str,
    pub(super) parameters: &'static [&'static str],
    pub(super) text: &'static str,
}

impl Sql {
    /// The statement as D1 takes it: on one line, and with `+?N` for each `:name`.
    pub fn text(&self) -> &'static str {
        self.text
    }

    /// The names of `?1`, `?2` and so on.
    pub fn parameters(&self) -> &'static [&'static str] {
        self.parameters
    }
}

/// A value to bind. D1 has no integers: it binds every number as a double.
#[derive(Clone, Debug)]
pub enum Param {
    Null,
    Number(f64),
    Text(Rc<str>),
}

impl Param {
    /// Lists go in as JSON, since D1 allows only 100 parameters.
    pub fn json(value: impl Serialize) -> Self {
        serde_json::to_string(&value).ok().as_deref().into()
    }
}

impl From<u64> for Param {
    /// Requests are held to 2^53 - 1. A larger number would be rounded, so it
    /// is bound as NULL, which equals nothing.
    fn from(number: u64) -> Self {
        if number <= limits::MAX_INTEGER {
            Self::Number(number as f64)
        } else {
            Self::Null
        }
    }
}

impl From<i64> for Param {
    fn from(number: i64) -> Self {
        Self::Number(number as f64)
    }
}

impl From<bool> for Param {
    fn from(flag: bool) -> Self {
        u64::from(flag).into()
    }
}

impl From<&str> for Param {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Param {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A JSON object whose keys keep their order.
pub struct Pairs<'a, T>(pub Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for Pairs<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// What a statement's rows are for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Yield {
    Nothing,
    /// Rows that the operation turns into its outcome.
    Answer,
    /// Whom the bell must wake.
    Ring,
}

pub struct Statement {
    pub sql: &'static Sql,
    pub params: Vec<Param>,
    pub yields: Yield,
}

#[derive(Default)]
pub struct Plan {
    pub statements: Vec<Statement>,
}

impl Plan {
    pub fn add(&mut self, is_needed: bool, yields: Yield, params: &[&Param], sql: &'static Sql) {
        if is_needed {
            let params = params.iter().copied().cloned().collect();
            self.statements.push(Statement {
                sql,
                params,
                yields,
            });
        }
    }
}
