//! D1's errors, which are only text, sorted by what to do about them.

use std::borrow::Cow;

use crate::protocol::refusal::{Code, Refusal};

/// What to do about a failure.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Remedy {
    RetrySoon,
    /// Retry after a longer pause.
    BackOff,
    /// Tell the operator that the plan's rows or the database's size are used up.
    RaiseQuota,
    /// Tell the operator that the binding is missing.
    Configure,
    /// Tell the operator that the tables are.
    Migrate,
    /// Have the caller come back, since the tables are those of an earlier release.
    AwaitUpgrade,
    /// Report it. SQLite refused a statement, and rolled the transaction back.
    ReportRejected,
    /// Report it. The error is not a known one, so anything may have happened.
    ReportUnknown,
}

/// The first phrase that an error holds decides its remedy.
const PHRASES: &[(&str, Remedy)] = &[
    ("no such table", Remedy::Migrate),
    ("no such column", Remedy::Migrate),
    ("no such index", Remedy::Migrate),
    ("has no column named", Remedy::Migrate),
    ("daily row", Remedy::RaiseQuota),
    ("exceeded maximum db size", Remedy::RaiseQuota),
    ("maximum account storage", Remedy::RaiseQuota),
    ("sqlite_full", Remedy::RaiseQuota),
    ("overloaded", Remedy::BackOff),
    ("exceeded timeout", Remedy::BackOff),
    ("exceeded its memory limit", Remedy::BackOff),
    ("exceeded its cpu time limit", Remedy::BackOff),
    ("processing a long-running", Remedy::BackOff),
    ("network connection lost", Remedy::RetrySoon),
    ("reset because its code was updated", Remedy::RetrySoon),
    ("caused object to be reset", Remedy::RetrySoon),
    ("transient issue", Remedy::RetrySoon),
    ("client disconnected", Remedy::RetrySoon),
    ("sqlite_busy", Remedy::RetrySoon),
    ("failed to parse body as json", Remedy::RetrySoon),
    (
        "too many api requests by single worker",
        Remedy::ReportUnknown,
    ),
    ("sqlite_ioerr", Remedy::ReportUnknown),
    ("sqlite_", Remedy::ReportRejected),
    ("internal error; reference", Remedy::RetrySoon),
];

/// A round trip that brought no rows.
#[derive(Clone, Debug)]
pub struct Failure {
    pub remedy: Remedy,
    /// Other requests were in the trip, so the fault may have been theirs.
    pub was_shared: bool,
    /// For the log alone.
    cause: Cow<'static, str>,
}

impl Failure {
    pub const TIMED_OUT: Self = Self::new(Remedy::RetrySoon, "no answer in time");
    pub const UPGRADING: Self = Self::new(Remedy::AwaitUpgrade, "migrations are due");
    pub const UNBOUND: Self = Self::new(Remedy::Configure, "no DB binding");

    const fn new(remedy: Remedy, cause: &'static str) -> Self {
        Self {
            remedy,
            was_shared: false,
            cause: Cow::Borrowed(cause),
        }
    }

    pub fn classify(message: &str) -> Self {
        let message = message.to_ascii_lowercase();
        match PHRASES.iter().find(|(phrase, _)| message.contains(phrase)) {
            Some(&(phrase, remedy)) => Self::new(remedy, phrase),
            None => {
                // An error could quote a value, so it is logged only up to the first sign of one.
                let is_prose = |c: &char| c.is_ascii_alphanumeric() || " _:.,;-".contains(*c);
                let start: String = message.chars().take_while(is_prose).take(200).collect();
                Self {
                    cause: format!("unknown error: {}", start.trim()).into(),
                    ..Self::new(Remedy::ReportUnknown, "")
                }
            }
        }
    }

    /// Whether the transaction may have committed all the same, or may yet.
    pub fn leaves_doubt(&self) -> bool {
        match self.remedy {
            Remedy::RetrySoon | Remedy::BackOff | Remedy::ReportUnknown => true,
            Remedy::RaiseQuota | Remedy::ReportRejected => false,
            Remedy::Configure | Remedy::Migrate | Remedy::AwaitUpgrade => false,
        }
    }

    pub fn refusal(&self, safe_to_resend: bool) -> Refusal {
        let refusal = match self.remedy {
            Remedy::AwaitUpgrade => Refusal::unavailable(
                "The database has yet to be migrated to this version, and the request changed nothing. \
                 If that lasts, run `npm run deploy` again.",
                true,
            ),
            Remedy::Configure | Remedy::Migrate => Refusal::new(
                Code::NotConfigured,
                "The D1 database is not bound as DB, or its migrations have not been applied. \
                 Run `npm start` locally, or `npm run deploy`.",
            ),
            Remedy::RaiseQuota => Refusal::new(
                Code::QuotaExceeded,
                "The database is full, or has used up its plan's rows for the day. \
                 Stop, and tell the operator: retrying will not help until the quota resets or is raised.",
            ),
            Remedy::ReportRejected => Refusal::new(
                Code::Unavailable,
                "The database rejected a statement and rolled back, so this request changed nothing. \
                 Tell the operator: resending it will not help.",
            )
            .with(|facts| {
                facts.safe_to_resend = Some(false);
                facts.changed_nothing = true;
            }),
            Remedy::RetrySoon | Remedy::BackOff | Remedy::ReportUnknown => Refusal::unavailable(
                "The database failed, and whether the request took effect is unknown.",
                safe_to_resend,
            ),
        };
        refusal.with(|facts| facts.cause = Some(self.cause.to_string()))
    }
}
