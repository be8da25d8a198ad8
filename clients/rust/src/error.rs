//! Failures, sorted by what the caller should do next.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Counts;

/// The result of any call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The grant is over. Final: stop, and discard what was read under it.
    Fenced(Fenced),
    /// The lease was not free, or no task was ready, within the wait.
    Held(Problem),
    /// The lease, or every lease of a claim, is finished for good. Or the queue is drained.
    Completed(Problem),
    /// The server could not be reached, or kept failing, until the retries ran out.
    Unavailable(Problem),
    /// Any other refusal. Sending the same again will not help.
    Refused(Problem),
    /// A setting of the client is missing or malformed.
    Config(Problem),
}

/// The loss of a grant, as the server reported it or as the local deadline decided it.
#[derive(Clone, Debug)]
pub struct Fenced(pub(crate) Problem);

/// The details of a failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// Stable, and the thing to match on. The list of codes is open.
    pub code: String,
    /// The HTTP status, if the server answered.
    pub status: Option<u16>,
    /// What happened and what to do, in words.
    #[serde(default)]
    pub detail: String,
    /// An attempt's outcome is unknown, so the change may be there in spite of this failure.
    #[serde(default)]
    pub may_have_applied: bool,
    /// As text, because a `Value` would round the numbers in a `meta`, or fail on them.
    #[serde(skip_serializing_if = "Option::is_none")]
    conflicts: Option<Box<RawValue>>,
    /// The answer's other fields, such as `next_seq`, `position` or `field`.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

/// A grant or reservation that stands in the way.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Conflict {
    /// Its lease, which may be a directory above the one asked for, or a name under it.
    pub lease: String,
    /// Who holds it, or for whom it is reserved.
    pub holder: String,
    /// How long it lasts unless it is renewed.
    pub remaining_ms: u64,
    /// `"exclusive"` or `"shared"`.
    pub mode: Option<String>,
    /// What its holder gave as `meta`, byte for byte.
    pub meta: Option<Box<RawValue>>,
}

impl Problem {
    pub(crate) fn local(code: &str, detail: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            status: None,
            detail: detail.into(),
            may_have_applied: false,
            conflicts: None,
            fields: Map::new(),
        }
    }

    /// For `held`: what stands in the way.
    pub fn conflicts(&self) -> Vec<Conflict> {
        let conflicts = self.conflicts.as_ref();
        conflicts
            .and_then(|list| serde_json::from_str(list.get()).ok())
            .unwrap_or_default()
    }

    /// For `held`: the caller's place in the queue, where 1 is next.
    pub fn position(&self) -> Option<u64> {
        self.fields.get("position")?.as_u64()
    }

    /// For `no_task`: the queue's tasks, by status.
    pub fn counts(&self) -> Option<Counts> {
        Counts::deserialize(self.fields.get("counts")?).ok()
    }

    pub(crate) fn says(&self, flag: &str) -> bool {
        self.fields.get(flag) == Some(&Value::Bool(true))
    }

    /// For `seq_used`: the number for a *new* write.
    pub fn next_seq(&self) -> Option<u64> {
        self.fields.get("next_seq")?.as_u64()
    }
}

impl Error {
    /// The details, whatever the kind.
    pub fn problem(&self) -> &Problem {
        match self {
            Self::Fenced(Fenced(problem))
            | Self::Held(problem)
            | Self::Completed(problem)
            | Self::Unavailable(problem)
            | Self::Refused(problem)
            | Self::Config(problem) => problem,
        }
    }

    /// The stable code, such as `stale_token`.
    pub fn code(&self) -> &str {
        &self.problem().code
    }

    /// Whether the change may be there in spite of this error.
    pub fn may_have_applied(&self) -> bool {
        self.problem().may_have_applied
    }

    pub(crate) fn config(detail: impl Into<String>) -> Self {
        Self::Config(Problem::local("bad_config", detail))
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self::Refused(Problem::local("invalid_request", detail))
    }

    pub(crate) fn bad_answer(detail: impl Into<String>) -> Self {
        Self::Refused(Problem::local("bad_answer", detail))
    }

    pub(crate) fn from_refusal(problem: Problem) -> Self {
        match problem.code.as_str() {
            "unknown_token" | "stale_token" | "wrong_secret" | "lease_expired"
            | "lease_released" | "lease_revoked" | "lease_completed" => {
                Self::Fenced(Fenced(problem))
            }
            "held" | "no_task" => Self::Held(problem),
            "all_completed" => Self::Completed(problem),
            _ => Self::Refused(problem),
        }
    }

    /// Notes that an attempt of unknown outcome came before this error.
    pub(crate) fn in_doubt(mut self, doubt: bool) -> Self {
        let (Self::Fenced(Fenced(problem))
        | Self::Held(problem)
        | Self::Completed(problem)
        | Self::Unavailable(problem)
        | Self::Refused(problem)
        | Self::Config(problem)) = &mut self;
        problem.may_have_applied |= doubt;
        self
    }
}

impl Deref for Fenced {
    type Target = Problem;

    fn deref(&self) -> &Problem {
        &self.0
    }
}

impl From<Fenced> for Error {
    fn from(fenced: Fenced) -> Self {
        Self::Fenced(fenced)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.detail)?;
        if self.may_have_applied {
            f.write_str(" An attempt's outcome is unknown, so this request may have applied.")?;
        }
        Ok(())
    }
}

impl fmt::Display for Fenced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem().fmt(f)
    }
}

impl std::error::Error for Fenced {}
impl std::error::Error for Error {}
