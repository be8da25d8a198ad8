//! Reading state, and erasing it.

use super::read::{AFTER, LIMIT, PREFIX};
use super::{LEASE, Mint, Page, Request};
use crate::cursor;
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Input, Label, Optional, Prefix, Required, Switch, Whole, fields,
};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::Name;

fields! {
    /// The one key to read, in place of a list.
    KEY: Optional<Label> = ("key", Label::NAME);
    /// With `key`: list its value and the kept ones, newest first.
    VERSIONS: Defaulted<Switch> = ("versions", Switch, false);
    /// If false, a list gives each entry's `size` in place of its `value`.
    VALUES: Defaulted<Switch> = ("values", Switch, true);
    /// List the keys from the last to the first.
    REVERSE: Defaulted<Switch> = ("reverse", Switch, false);
    /// Erase the names that start with this. `""` is every name.
    ERASING: Required<Prefix> = ("prefix", Prefix);
    /// Only names whose last write is at least this old.
    OLDER_THAN_MS: Optional<Whole> = ("older_than_ms", Whole(limits::AGE_MS));
}

pub const STATE: Input = Input::of(&[
    &LEASE, &KEY, &PREFIX, &VERSIONS, &VALUES, &REVERSE, &LIMIT, &AFTER,
]);
pub const ERASE: Input = Input::of(&[&ERASING, &OLDER_THAN_MS, &AFTER]);

#[derive(Clone)]
pub struct StateList {
    pub lease: Name,
    pub of: Listing,
    pub with_values: bool,
    pub page: Page,
}

#[derive(Clone)]
pub enum Listing {
    Keys { prefix: String, reverse: bool },
    Versions { key: Name },
}

/// One entry if there is a `key` without `versions`, and a list otherwise.
pub fn state(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let lease = LEASE.read(fields)?;
    let page = Page::parse(fields)?;
    let (with_values, reverse) = (VALUES.read(fields)?, REVERSE.read(fields)?);
    let not_with_key = |field| {
        let problem = "lists keys, and `key` reads one. Send one or the other.";
        Err(Refusal::invalid(field, problem))
    };
    let of = match (KEY.read(fields)?, VERSIONS.read(fields)?) {
        (Some(_), _) if PREFIX.is_in(fields) => return not_with_key("prefix"),
        (Some(_), _) if reverse => return not_with_key("reverse"),
        (Some(_), false) if !with_values => return not_with_key("values"),
        (Some(key), false) => return Ok(Request::Entry { lease, key }),
        (Some(key), true) => Listing::Versions { key },
        (None, true) => return Err(Refusal::invalid("versions", "needs `key`.")),
        (None, false) => Listing::Keys {
            prefix: PREFIX.read(fields)?.unwrap_or_default(),
            reverse,
        },
    };
    Ok(Request::Entries(StateList {
        lease,
        of,
        with_values,
        page,
    }))
}

#[derive(Clone)]
pub struct Erase {
    pub prefix: String,
    pub older_than_ms: Option<u64>,
    /// The name at which an earlier step stopped.
    pub from: String,
}

pub fn erase(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let from = AFTER.read(fields)?.map(|after| cursor::name_in(&after));
    Ok(Request::Erase(Erase {
        prefix: ERASING.read(fields)?,
        older_than_ms: OLDER_THAN_MS.read(fields)?,
        from: from.transpose()?.unwrap_or_default(),
    }))
}
