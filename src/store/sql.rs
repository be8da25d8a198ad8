//! SQL files, and the statements made from them.

use std::rc::Rc;
use std::sync::OnceLock;

/// One statement, joined from the named files under `src/store`.
macro_rules! sql {
    ($($file:literal),+) => {{
        static SQL: $crate::store::sql::Sql = $crate::store::sql::Sql::new(
            &[$($file),+],
            concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/", $file, ".sql"))),+),
        );
        &SQL
    }};
}
pub(super) use sql;

pub struct Sql {
    /// The files that it was joined from, without `.sql`.
    pub files: &'static [&'static str],
    source: &'static str,
    compiled: OnceLock<(String, Vec<&'static str>)>,
}

impl Sql {
    pub(super) const fn new(files: &'static [&'static str], source: &'static str) -> Self {
        Self {
            files,
            source,
            compiled: OnceLock::new(),
        }
    }

    /// The statement as D1 takes it: without comments, and with `+?N` for each `:name`.
    ///
    /// The plus changes no value. It hides the parameter from SQLite's planner,
    /// which would otherwise plan the statement anew whenever the value changes,
    /// at several times the cost of running it.
    pub fn text(&self) -> &str {
        &self.compiled().0
    }

    /// The names of `?1`, `?2` and so on.
    pub fn parameters(&self) -> &[&'static str] {
        &self.compiled().1
    }

    /// Relies on no string literal in the files holding `--`, `:` or a run of spaces.
    fn compiled(&self) -> &(String, Vec<&'static str>) {
        self.compiled.get_or_init(|| {
            let (mut text, mut names) = (String::new(), Vec::new());
            let code = self
                .source
                .lines()
                .filter_map(|line| line.split("--").next());
            for word in code.flat_map(str::split_whitespace) {
                let mut pieces = word.split(':');
                text.extend(pieces.next());
                for piece in pieces {
                    let rest =
                        piece.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
                    let name = piece.strip_suffix(rest).unwrap_or(piece);
                    if !names.contains(&name) {
                        names.push(name);
                    }
                    let number = names.iter().take_while(|other| **other != name).count() + 1;
                    text += &format!("+?{number}{rest}");
                }
                text.push(' ');
            }
            (text, names)
        })
    }
}

/// A value to bind. D1 has no integers: it binds every number as a double.
#[derive(Clone, Debug)]
pub enum Param {
    Null,
    Number(f64),
    Text(Rc<str>),
}

impl From<u64> for Param {
    /// Requests are held to 2^53 - 1. A larger number would be rounded, so it
    /// is bound as NULL, which equals nothing.
    fn from(number: u64) -> Self {
        if number <= crate::protocol::limits::MAX_INTEGER {
            Self::Number(number as f64)
        } else {
            Self::Null
        }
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

/// What a statement's rows are for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Yield {
    Nothing,
    /// Rows that the operation turns into its outcome.
    Answer,
    /// The events recorded, from `shared/watched.sql`.
    Events,
    /// A row if the caller gave up its place in the queue.
    Departure,
    /// The waiters to wake if anything changed, from `shared/heads.sql`.
    Heads,
}

pub struct Statement {
    pub sql: &'static Sql,
    pub params: Vec<Param>,
    pub yields: Yield,
}

/// The statements of one step, and the values that they can name.
pub(super) struct Plan {
    values: Vec<(&'static str, Param)>,
    pub statements: Vec<Statement>,
}

impl Plan {
    pub fn new(nonce: u64) -> Self {
        Self {
            values: vec![
                ("nonce", nonce.into()),
                // Shared files name these, and most operations have none.
                ("queued_as", Param::Null),
                ("reason", Param::Null),
                ("reserve_for", Param::Null),
            ],
            statements: Vec::new(),
        }
    }

    /// Gives `:name` a value in the statements added from here on.
    pub fn bind(&mut self, name: &'static str, value: impl Into<Param>) -> &mut Self {
        self.values.push((name, value.into()));
        self
    }

    /// Binds a list as JSON, since D1 allows only 100 parameters.
    pub fn bind_json(&mut self, name: &'static str, value: &impl serde::Serialize) -> &mut Self {
        self.bind(name, serde_json::to_string(value).ok().as_deref())
    }

    pub fn add(&mut self, yields: Yield, sql: &'static Sql) -> &mut Self {
        let value = |name| {
            let bound = self.values.iter().rfind(|(other, _)| other == name);
            debug_assert!(bound.is_some(), ":{name} of {:?} is not bound", sql.files);
            bound.map_or(Param::Null, |(_, value)| value.clone())
        };
        let params = sql.parameters().iter().map(value).collect();
        self.statements.push(Statement {
            sql,
            params,
            yields,
        });
        self
    }

    pub fn run(&mut self, sql: &'static Sql) -> &mut Self {
        self.add(Yield::Nothing, sql)
    }

    pub fn ask(&mut self, sql: &'static Sql) -> &mut Self {
        self.add(Yield::Answer, sql)
    }
}
