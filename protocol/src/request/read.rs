//! Lists, state and history.

use super::{Request, lease, wait_ms};
use crate::cursor::{self, EventCursor};
use crate::fields::Fields;
use crate::limits;
use crate::refusal::Refusal;
use crate::text::{self, Name};

const STATUSES: [&str; 5] = ["held", "released", "expired", "revoked", "completed"];

/// A page of a list in order of name.
#[derive(Clone)]
pub struct Page {
    /// The lowest name to include.
    pub from: String,
    pub limit: u64,
}

impl Page {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let from = fields
            .text("after")?
            .map(|after| cursor::resume_from(&after))
            .transpose()?;
        Ok(Self {
            from: from.unwrap_or_default(),
            limit: limit(fields)?,
        })
    }
}

#[derive(Clone)]
pub struct LeaseList {
    pub prefix: String,
    pub status: Option<String>,
    pub holder: Option<Name>,
    pub page: Page,
}

impl LeaseList {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let status = fields.text("status")?;
        if status
            .as_deref()
            .is_some_and(|status| !STATUSES.contains(&status))
        {
            return Err(Refusal::invalid(
                "status",
                format!("must be one of: {}.", STATUSES.join(", ")),
            ));
        }
        let holder = fields.name("holder", limits::HOLDER_BYTES)?;
        Ok(Self {
            prefix: prefix(fields)?,
            status,
            holder,
            page: Page::parse(fields)?,
        })
    }
}

#[derive(Clone)]
pub struct StateList {
    pub lease: Name,
    pub prefix: String,
    pub page: Page,
}

/// One entry if there is a `key`, and a list otherwise.
pub(super) fn state(fields: &Fields) -> Result<Request, Refusal> {
    let lease = lease(fields)?;
    let page = Page::parse(fields)?;
    match fields.name("key", limits::NAME_BYTES)? {
        Some(_) if fields.raw("prefix").is_some() => Err(Refusal::invalid(
            "prefix",
            "lists keys, and `key` reads one. Send one or the other.",
        )),
        Some(key) => Ok(Request::Entry { lease, key }),
        None => Ok(Request::Entries(StateList {
            lease,
            prefix: prefix(fields)?,
            page,
        })),
    }
}

/// Whose events to read.
#[derive(Clone)]
pub enum Subject {
    Lease(Name),
    Prefix(String),
}

/// Where in the history to start.
#[derive(Clone, Copy)]
pub enum Start {
    Oldest,
    Now,
    After(EventCursor),
    /// This many events of the lease before the end.
    Last(u64),
}

#[derive(Clone)]
pub struct Events {
    pub subject: Subject,
    pub start: Start,
    pub limit: u64,
    pub wait_ms: u64,
}

impl Events {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let subject = match fields.name("lease", limits::NAME_BYTES)? {
            Some(_) if fields.raw("prefix").is_some() => {
                return Err(Refusal::invalid(
                    "prefix",
                    "goes in place of `lease`. Send one or the other.",
                ));
            }
            Some(lease) => Subject::Lease(lease),
            None => Subject::Prefix(prefix(fields)?),
        };
        let last = fields.number("last", 1..=limits::MAX_PAGE)?;
        let start = match (fields.text("after")?.as_deref(), last, &subject) {
            (None, None, _) => Start::Oldest,
            (Some("now"), None, _) => Start::Now,
            (Some(after), None, _) => Start::After(EventCursor::decode(after)?),
            (None, Some(last), Subject::Lease(_)) => Start::Last(last),
            _ => {
                return Err(Refusal::invalid(
                    "last",
                    "needs `lease`, and goes in place of `after`.",
                ));
            }
        };
        let limit = match last {
            Some(last) if fields.raw("limit").is_none() => last,
            _ => limit(fields)?,
        };
        Ok(Self {
            subject,
            start,
            limit,
            wait_ms: wait_ms(fields)?,
        })
    }
}

fn prefix(fields: &Fields) -> Result<String, Refusal> {
    text::prefix("prefix", &fields.text("prefix")?.unwrap_or_default())
}

fn limit(fields: &Fields) -> Result<u64, Refusal> {
    let asked = fields.number("limit", 1..=limits::MAX_INTEGER)?;
    Ok(asked.unwrap_or(limits::DEFAULT_PAGE).min(limits::MAX_PAGE))
}
