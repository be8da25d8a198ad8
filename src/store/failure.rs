//! D1's errors, which are only text, sorted by what to do about them.

use crate::protocol::refusal::{Code, Refusal};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Class {
    /// Try again soon.
    Passing,
    /// Try again after backing off.
    Overloaded,
    /// The plan's rows or the database's size are used up.
    Quota,
    /// The binding or the tables are missing.
    NotConfigured,
    /// SQLite refused a statement, and rolled the transaction back.
    Rejected,
    /// Not a documented error.
    Other,
}

/// The first phrase that an error holds decides its class.
const PHRASES: [(&str, Class); 17] = [
    ("no such table", Class::NotConfigured),
    ("no such column", Class::NotConfigured),
    ("daily row", Class::Quota),
    ("exceeded maximum db size", Class::Quota),
    ("maximum account storage", Class::Quota),
    ("sqlite_full", Class::Quota),
    ("overloaded", Class::Overloaded),
    ("exceeded timeout", Class::Overloaded),
    ("exceeded its memory limit", Class::Overloaded),
    ("exceeded its cpu time limit", Class::Overloaded),
    ("network connection lost", Class::Passing),
    ("reset because its code was updated", Class::Passing),
    ("caused object to be reset", Class::Passing),
    ("transient issue", Class::Passing),
    ("client disconnected", Class::Passing),
    ("sqlite_busy", Class::Passing),
    ("sqlite_", Class::Rejected),
];

/// A round trip that brought no rows.
#[derive(Clone, Debug)]
pub struct Failure {
    pub class: Class,
    /// For the log. It is one of our own phrases, since an error's text could quote a value.
    pub cause: &'static str,
    /// Other requests were in the trip, so the fault may have been theirs.
    pub was_shared: bool,
}

impl Failure {
    pub const STALLED: Self = Self {
        class: Class::Passing,
        cause: "no answer in time",
        was_shared: false,
    };
    pub const UNBOUND: Self = Self {
        class: Class::NotConfigured,
        cause: "no DB binding",
        was_shared: false,
    };

    pub fn classify(message: &str) -> Self {
        let message = message.to_ascii_lowercase();
        let known = PHRASES
            .into_iter()
            .find(|(phrase, _)| message.contains(phrase));
        let (cause, class) = known.unwrap_or(("undocumented error", Class::Other));
        Self {
            class,
            cause,
            was_shared: false,
        }
    }

    /// Whether the transaction may have committed all the same.
    pub fn leaves_doubt(&self) -> bool {
        matches!(
            self.class,
            Class::Passing | Class::Overloaded | Class::Other
        )
    }

    pub fn refusal(&self, safe_to_resend: bool) -> Refusal {
        let refusal = match self.class {
            Class::NotConfigured => Refusal::new(
                Code::NotConfigured,
                "The D1 database is not bound as DB, or its migrations have not been applied. \
                 Run `npm start` locally, or `npm run deploy`.",
            ),
            Class::Quota => Refusal::new(
                Code::QuotaExceeded,
                "The database is full, or has used up its plan's rows for the day. \
                 Stop, and tell the operator: retrying will not help until the quota resets or is raised.",
            ),
            _ => Refusal::unavailable(
                "The database failed, and whether the request took effect is unknown.",
                safe_to_resend,
            ),
        };
        refusal.with(|facts| facts.cause = Some(self.cause.into()))
    }
}
