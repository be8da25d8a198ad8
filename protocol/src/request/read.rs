//! Lists and history.

use super::{LEASE, Mint, Request, WAIT_MS};
use crate::access::Needs;
use crate::cursor::{self, EventCursor};
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Input, Label, Optional, Prefix, Text, Type, Whole, Word, fields,
};
use crate::limits;
use crate::refusal::Refusal;
use crate::terms::STATUSES;
use crate::text::Name;

fields! {
    /// The size of a page.
    pub LIMIT: Defaulted<PageSize> = ("limit", PageSize, limits::DEFAULT_PAGE);
    /// The `next` of the page before.
    pub AFTER: Optional<Text> = ("after", Text::ANY);
    /// Only names that start with this.
    pub PREFIX: Optional<Prefix> = ("prefix", Prefix);
    /// Only leases in this state.
    STATUS: Optional<Word<&str>> = ("status", Word(STATUSES));
    /// Only the leases of this holder.
    HOLDER: Optional<Label> = ("holder", Label::HOLDER);
    /// Only the events of this lease, in place of `prefix`.
    OF_LEASE: Optional<Label> = ("lease", Label::NAME);
    /// Every name that overlaps this one, in place of `prefix`.
    OVERLAPPING: Optional<Label> = ("lease", Label::NAME);
    /// A `next` or a `cursor`, or `now`. By default, the oldest event that is kept.
    AFTER_EVENT: Optional<Text> = ("after", Text::ANY);
    /// With `lease`, and in place of `after`: its newest events, this many.
    LAST: Optional<Whole> = ("last", Whole(1..=limits::MAX_PAGE));
}

pub const ONE_LEASE: Input = Input::of(&[&LEASE]);
pub const LEASES: Input = Input::of(&[&PREFIX, &STATUS, &HOLDER, &LIMIT, &AFTER]);
pub const HOLDERS: Input = Input::of(&[&OVERLAPPING, &PREFIX, &HOLDER, &LIMIT]);
pub const EVENTS: Input = Input::of(&[&OF_LEASE, &PREFIX, &AFTER_EVENT, &LAST, &LIMIT, &WAIT_MS]);

/// A number of items. One that is too large gets the largest page.
pub struct PageSize;

impl PageSize {
    const ASKED: Whole = Whole(1..=limits::MAX_INTEGER);
}

impl Type for PageSize {
    type Value = u64;

    fn parse(&self, field: &str, json: &str) -> Result<u64, Refusal> {
        Ok(Self::ASKED.parse(field, json)?.min(limits::MAX_PAGE))
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> serde_json::Value {
        let limit = format!("A page has at most {} items.", limits::MAX_PAGE);
        crate::input::schema::with(Self::ASKED.schema(), "description", limit)
    }
}

/// A page of a list in order of name.
#[derive(Clone)]
pub struct Page {
    /// The lowest name to include.
    pub from: String,
    pub limit: u64,
}

impl Page {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let from = AFTER
            .read(fields)?
            .map(|after| cursor::resume_from(&after))
            .transpose()?;
        Ok(Self {
            from: from.unwrap_or_default(),
            limit: LIMIT.read(fields)?,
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

pub fn lease(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    LEASE.read(fields).map(Request::Lease)
}

pub fn leases(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::Leases(LeaseList {
        status: STATUS.read(fields)?.map(String::from),
        holder: HOLDER.read(fields)?,
        prefix: prefix(fields)?,
        page: Page::parse(fields)?,
    }))
}

/// Whose events, or whose holders, to read.
#[derive(Clone)]
pub enum Subject {
    Lease(Name),
    Prefix(String),
}

impl Subject {
    fn parse(lease: &Optional<Label>, fields: &Fields) -> Result<Self, Refusal> {
        match lease.read(fields)? {
            Some(_) if PREFIX.is_in(fields) => Err(Refusal::invalid(
                "prefix",
                "goes in place of `lease`. Send one or the other.",
            )),
            Some(lease) => Ok(Self::Lease(lease)),
            None => prefix(fields).map(Self::Prefix),
        }
    }

    pub(crate) fn leases(&self) -> &[Name] {
        match self {
            Self::Lease(lease) => std::slice::from_ref(lease),
            Self::Prefix(_) => &[],
        }
    }

    pub(crate) fn needs(&self) -> Needs<'_> {
        match self {
            Self::Lease(_) => Needs::NothingMore,
            Self::Prefix(prefix) => Needs::Overlap(prefix),
        }
    }
}

#[derive(Clone)]
pub struct HolderList {
    pub subject: Subject,
    pub holder: Option<Name>,
    pub limit: u64,
}

pub fn holders(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::Holders(HolderList {
        subject: Subject::parse(&OVERLAPPING, fields)?,
        holder: HOLDER.read(fields)?,
        limit: LIMIT.read(fields)?,
    }))
}

/// Where in the history to start.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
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

pub fn events(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let subject = Subject::parse(&OF_LEASE, fields)?;
    let last = LAST.read(fields)?;
    let start = match (AFTER_EVENT.read(fields)?.as_deref(), last, &subject) {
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
        Some(last) if !LIMIT.is_in(fields) => last,
        _ => LIMIT.read(fields)?,
    };
    Ok(Request::Events(Events {
        subject,
        start,
        limit,
        wait_ms: WAIT_MS.read(fields)?,
    }))
}

fn prefix(fields: &Fields) -> Result<String, Refusal> {
    Ok(PREFIX.read(fields)?.unwrap_or_default())
}
