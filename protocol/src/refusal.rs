//! Every way in which a request is turned down, and the words for each.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::terms::{Counts, Mode, Waiting};

/// The stable reason for a refusal.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooLarge,
    RateLimited,
    Held,
    SecretReused,
    AllCompleted,
    UnknownToken,
    StaleToken,
    WrongSecret,
    LeaseExpired,
    LeaseReleased,
    LeaseRevoked,
    LeaseCompleted,
    LeaseShared,
    SeqUsed,
    NoTask,
    NotReady,
    TaskExists,
    NotCompleted,
    NameTaken,
    Moved,
    Restoring,
    NotEmpty,
    CursorGone,
    UnreadableValue,
    NotConfigured,
    Unavailable,
    QuotaExceeded,
}

impl Code {
    /// The HTTP status.
    pub fn status(self) -> u16 {
        self.status_line().0
    }

    /// The one mapping from refusals to statuses.
    fn status_line(self) -> (u16, &'static str) {
        match self {
            Self::InvalidRequest => (400, "Bad Request"),
            Self::Unauthorized => (401, "Unauthorized"),
            Self::Forbidden | Self::WrongSecret => (403, "Forbidden"),
            Self::NotFound => (404, "Not Found"),
            Self::MethodNotAllowed => (405, "Method Not Allowed"),
            Self::Held
            | Self::SecretReused
            | Self::AllCompleted
            | Self::UnknownToken
            | Self::StaleToken
            | Self::LeaseExpired
            | Self::LeaseReleased
            | Self::LeaseRevoked
            | Self::LeaseCompleted
            | Self::LeaseShared
            | Self::SeqUsed
            | Self::NoTask
            | Self::NotReady
            | Self::TaskExists
            | Self::NotCompleted
            | Self::NameTaken
            | Self::Moved
            | Self::Restoring
            | Self::NotEmpty => (409, "Conflict"),
            Self::CursorGone => (410, "Gone"),
            Self::TooLarge => (413, "Content Too Large"),
            Self::UnreadableValue => (422, "Unprocessable Content"),
            Self::RateLimited => (429, "Too Many Requests"),
            Self::NotConfigured | Self::Unavailable => (503, "Service Unavailable"),
            Self::QuotaExceeded => (507, "Insufficient Storage"),
        }
    }
}

/// Why a lease is not free.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Held,
    Reserved,
    Queued,
}

/// A live grant or a reservation in the way of an acquire.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Conflict {
    pub lease: String,
    pub holder: String,
    pub expires_at: u64,
    pub remaining_ms: u64,
    pub meta: Option<Box<RawValue>>,
    pub mode: Mode,
}

/// A lease that a grant of several no longer holds.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lost {
    pub lease: String,
    pub code: Code,
}

/// What a limit counts.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Bytes,
    /// The bytes of several texts together.
    TotalBytes,
    Items,
    Levels,
}

/// What a refusal tells a program, beyond its code.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Facts {
    /// The field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The least that is allowed, where a value is out of bounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<i64>,
    /// The most that is allowed, where a value is out of bounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u64>,
    /// What `min` and `max` count. Without it, they bound the number itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<String>,
    /// Who was granted the lease last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_holder: Option<String>,
    /// For a new write. Never resend an old one under it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_seq: Option<u64>,
    /// Those of several leases that the grant no longer holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<Vec<Lost>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The grants and reservations in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Vec<Conflict>>,
    /// The caller's place in the queue, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<u64>,
    /// The first of those who wait ahead, where they are all that is in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Vec<Waiting>>,
    /// The service is still clearing up what is in the way. Call again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<bool>,
    /// The queue's tasks, by status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// No task is ready, delayed or running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drained: Option<bool>,
    /// Why the task is not ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_status: Option<String>,
    /// The tasks that exist as something else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Vec<String>>,
    /// Where to watch from for the thing that was not found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_to_resend: Option<bool>,
    /// Seconds, for the `Retry-After` header.
    #[serde(skip)]
    pub retry_after: Option<u64>,
    /// For the `Allow` header.
    #[serde(skip)]
    pub allow: Option<String>,
    /// With `unavailable`: the outcome is known after all.
    #[serde(skip)]
    pub changed_nothing: bool,
    /// For the log alone: how the database failed.
    #[serde(skip)]
    pub cause: Option<String>,
}

/// A request that did not take effect or, for `unavailable`, may not have.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: Code,
    /// What happened and what to do next. It may quote the request, so it is never logged.
    pub detail: String,
    pub facts: Box<Facts>,
}

impl Refusal {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            code,
            detail: detail.into(),
            facts: Box::default(),
        }
    }

    /// Adds facts.
    #[must_use]
    pub fn with(mut self, add: impl FnOnce(&mut Facts)) -> Self {
        add(&mut self.facts);
        self
    }

    /// A bad value. `problem` continues a sentence that starts with the field's name.
    pub fn invalid(field: &str, problem: impl AsRef<str>) -> Self {
        Self::new(
            Code::InvalidRequest,
            format!("`{field}` {}", problem.as_ref()),
        )
        .with(|facts| facts.field = Some(field.into()))
    }

    /// Adds the limit that was passed.
    #[must_use]
    pub fn at_most(mut self, max: usize, unit: Unit) -> Self {
        (self.facts.max, self.facts.unit) = (Some(max as u64), Some(unit));
        self
    }

    /// Adds the lower limit that was missed.
    #[must_use]
    pub fn at_least(mut self, min: usize, unit: Unit) -> Self {
        (self.facts.min, self.facts.unit) = (Some(min as i64), Some(unit));
        self
    }

    /// Tasks whose ids are in use for other work.
    pub fn task_exists(ids: Vec<String>) -> Self {
        let named: Vec<_> = ids.iter().take(10).map(|id| quote(id)).collect();
        let more = if ids.len() > named.len() {
            " and more"
        } else {
            ""
        };
        let detail = format!(
            "A task with another `payload`, `after` or `with` already has the id {}{more}. Nothing was added. \
             Use a new id, purge the old task, or send `if_exists: \"keep\"` to leave it as it is.",
            named.join(", ")
        );
        Self::new(Code::TaskExists, detail).with(|facts| facts.ids = Some(ids))
    }

    /// A key with a good signature that the database no longer has.
    pub fn key_gone() -> Self {
        Self::new(
            Code::Unauthorized,
            "This key was deleted or has expired. Ask an admin for a new one.",
        )
    }

    /// The deciding statement said no, for a reason that has gone or that another try will remove.
    pub fn undecided() -> Self {
        Self::unavailable(
            "The request could not be decided yet, and it changed nothing.",
            true,
        )
        .with(|facts| facts.changed_nothing = true)
    }

    /// No answer could be had. `what` is a whole sentence.
    pub fn unavailable(what: &str, safe_to_resend: bool) -> Self {
        let advice = if safe_to_resend {
            "It is safe to resend the identical request."
        } else {
            "It is not safe to resend blindly: read the current state first."
        };
        Self::new(Code::Unavailable, format!("{what} {advice}")).with(|facts| {
            facts.safe_to_resend = Some(safe_to_resend);
            facts.retry_after = Some(1);
        })
    }

    /// A presented grant that cannot be used. It never gives away the latest token.
    pub fn of_grant(code: Code, lease: &str) -> Self {
        let detail = match code {
            Code::StaleToken => {
                "has been granted again since this token. Stop, and discard what you read under it. \
                 To go on, acquire the lease anew with a fresh secret, and read again."
            }
            Code::WrongSecret => {
                "has this token, but the secret is not its own. Send the secret that came with the grant. \
                 If you have lost it, acquire with `takeover: true`."
            }
            Code::LeaseExpired => {
                "expired under this token. Stop writing. Acquire it again with a fresh secret, \
                 adding `if_token` to learn whether what you read still stands."
            }
            Code::LeaseReleased => {
                "was released under this token. To go on, acquire it again with a fresh secret."
            }
            Code::LeaseRevoked => {
                "was revoked under this token. Stop, and discard what you read under it."
            }
            Code::LeaseShared => {
                "is held shared under this token, which can only read, renew and release. \
                 To write, finish or hand over, acquire it exclusively."
            }
            Code::LeaseCompleted => {
                "is completed: its work is done. Stop. Only an admin can reopen it."
            }
            _ => {
                "has no grant with this token that the service knows of. Stop, and check the name and the token."
            }
        };
        Self::new(code, format!("Lease {} {detail}", quote(lease)))
            .with(|facts| facts.lease = Some(lease.into()))
    }
}

/// A refusal as RFC 9457 writes it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Problem<'a> {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    code: Code,
    /// What happened, and what to do next.
    detail: &'a str,
    #[serde(flatten)]
    facts: &'a Facts,
}

impl<'a> From<&'a Refusal> for Problem<'a> {
    fn from(refusal: &'a Refusal) -> Self {
        let (status, title) = refusal.code.status_line();
        Self {
            r#type: "about:blank",
            title,
            status,
            code: refusal.code,
            detail: &refusal.detail,
            facts: &refusal.facts,
        }
    }
}

/// A caller's text as a JSON string, cut short, for use inside a sentence.
pub fn quote(text: &str) -> String {
    let mut chars = text.chars();
    let mut short: String = chars.by_ref().take(120).collect();
    if chars.next().is_some() {
        short.push('…');
    }
    serde_json::Value::String(short).to_string()
}
