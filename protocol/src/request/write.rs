//! The fenced write.

use std::collections::BTreeMap;

use super::grant::{GRANT_FIELDS, TOKEN};
use super::tasks::ENQUEUE;
use super::{Ending, Enqueue, LEASE, Leases, Mint, Presented, Request, SECRET};
use crate::access::Needs;
use crate::digest::digest;
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Input, Label, List, Members, Nested, Optional, Whole, Word, fields,
};
use crate::limits;
use crate::refusal::{Refusal, Unit, quote};
use crate::text::{Name, Secret};

fields! {
    /// Raise it for each new write to a key. A retry keeps its number.
    SEQ: Defaulted<Whole> = ("seq", Whole(limits::SEQ), 1);
    /// Keys and their values, which are any JSON and read back byte for byte.
    SET: Optional<Members> = ("set", Members(limits::KEYS_PER_WRITE));
    /// Keys to delete. They share a limit with those of `set`, and no key may come twice.
    DELETE: Optional<List<Label>> = ("delete", List::of(Label::NAME, limits::KEYS_PER_WRITE));
    /// Keep this many of each key's earlier values, and drop older ones. Left out, the value that
    /// is replaced is not kept, and those that are kept stay.
    KEEP: Optional<Whole> = ("keep", Whole(limits::KEEP));
    /// What becomes of the grant, in the same transaction, if this attempt applies.
    THEN: Optional<Word<Then>> =
        ("then", Word(&[Then::Renew, Then::End(Ending::Released), Then::End(Ending::Completed)]));
    /// Tasks to add in the same transaction, if this attempt applies.
    FOLLOW_UP: Optional<Nested<Enqueue>> = ("enqueue", Nested(ENQUEUE, Enqueue::parse));
}

pub const PLAIN_WRITE: Input =
    Input::of(&[&LEASE, &TOKEN, &SECRET, &SEQ, &SET, &DELETE, &KEEP, &THEN])
        .any_of(&["set", "delete"])
        .ignoring(GRANT_FIELDS);
pub const WRITE: Input = Input {
    fields: &[
        &LEASE, &TOKEN, &SECRET, &SEQ, &SET, &DELETE, &KEEP, &THEN, &FOLLOW_UP,
    ],
    ..PLAIN_WRITE
}
.any_of(&["set", "delete", "enqueue"]);

/// A write that only adds tasks deletes a key that starts so, which no caller can name. The marker
/// that this leaves is how a resend is known.
pub const MARKER_KEY: char = '\u{1}';

/// What happens to the grant if the write applies.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Then {
    Renew,
    End(Ending),
}

impl AsRef<str> for Then {
    fn as_ref(&self) -> &str {
        match self {
            Self::Renew => "renew",
            Self::End(Ending::Released) => "release",
            Self::End(Ending::Completed) => "complete",
            Self::End(Ending::Revoked) => "revoke",
            Self::End(Ending::Failed) => "fail",
            Self::End(Ending::Suspended) => "suspend",
        }
    }
}

#[derive(Clone)]
pub struct Write {
    pub grant: Presented,
    pub seq: u64,
    /// Each key's new value as JSON text, or `None` to delete it. Never empty.
    pub changes: BTreeMap<Name, Option<String>>,
    pub keep: Option<u64>,
    pub then: Option<Then>,
    pub enqueue: Option<Enqueue>,
    /// Equal for two writes only if they are the same write with the same secret.
    pub digest: String,
}

pub fn write(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Write::parse(fields).map(Request::Write)
}

impl Write {
    pub(crate) fn needs(&self) -> Needs<'_> {
        Needs::Each(self.enqueue.iter().flat_map(Enqueue::names).collect())
    }

    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let grant = Presented::with_secret(Leases::One(LEASE.read(fields)?), fields)?;
        let seq = SEQ.read(fields)?;
        let mut changes = changes(fields)?;
        let keep = KEEP.read(fields)?;
        let then = THEN.read(fields)?;
        let enqueue = FOLLOW_UP.read(fields)?;

        let then_word = then.as_ref().map_or("", Then::as_ref);
        let follow_up = enqueue.as_ref().map(Enqueue::digest).unwrap_or_default();
        let keeps = keep.map(|keep| format!(" keep {keep}")).unwrap_or_default();
        let fence = format!("{} {seq} {then_word}{follow_up}{keeps}", grant.token);
        let secret = grant.secret.as_ref().map_or("", Secret::hash);
        // No JSON text is empty, so "" can stand for a delete.
        let changed = changes
            .iter()
            .flat_map(|(key, value)| [&**key, value.as_deref().unwrap_or("")]);
        let digest = digest([secret, &fence].into_iter().chain(changed));
        if changes.is_empty() {
            changes.insert(Name::unchecked(format!("{MARKER_KEY}{digest}")), None);
        }
        Ok(Self {
            grant,
            seq,
            changes,
            keep,
            then,
            enqueue,
            digest,
        })
    }
}

fn changes(fields: &Fields) -> Result<BTreeMap<Name, Option<String>>, Refusal> {
    let max = limits::KEYS_PER_WRITE;
    let set = SET.read(fields)?.unwrap_or_default();
    let delete = DELETE.read(fields)?.unwrap_or_default();
    match set.len() + delete.len() {
        0 if !FOLLOW_UP.is_in(fields) => {
            return Err(Refusal::invalid(
                "set",
                "or `delete` must name at least one key, as in \"set\": {\"key\": \"value\"}.",
            ));
        }
        count if count > max => {
            return Err(Refusal::invalid(
                "set",
                format!("and `delete` name {count} keys, and the limit for one write is {max}."),
            )
            .at_most(max, Unit::Items));
        }
        _ => {}
    }

    let mut changes = BTreeMap::new();
    for (key, value) in set {
        let name = Name::parse("key", &key, limits::NAME_BYTES)?;
        if changes.insert(name, Some(value)).is_some() {
            return Err(Refusal::invalid(
                "set",
                format!("has the key {} repeated. Send it once.", quote(&key)),
            ));
        }
    }
    for key in delete {
        let problem = match changes.insert(key.clone(), None) {
            None => continue,
            Some(Some(_)) => "which is in `set` too. Keep it in one of them.",
            Some(None) => "twice. Send it once.",
        };
        return Err(Refusal::invalid(
            "delete",
            format!("names the key {} {problem}", quote(&key)),
        ));
    }
    Ok(changes)
}
