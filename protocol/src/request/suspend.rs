//! Putting a task aside until something has happened.

use std::collections::BTreeSet;

use super::grant::{GRANT_FIELDS, TOKEN};
use super::tasks::ENQUEUE;
use super::{End, Ending, Enqueue, LEASE, Leases, Mint, Presented, Request, Retry, SECRET};
use crate::access::Needs;
use crate::fields::Fields;
use crate::input::{Input, Label, List, Nested, Optional, Whole, fields};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::Name;

fields! {
    /// The task is ready again after this long at the latest.
    DELAY_MS: Optional<Whole> = ("delay_ms", Whole(limits::DELAY_MS));
    /// It is ready again once all these leases have been completed or, if they are tasks, have finished in any way.
    UNTIL: Optional<List<Label>> = ("until", List::of(Label::NAME, limits::DEPENDENCIES_PER_REQUEST));
    /// Tasks to add first, in the same transaction, if the grant is live.
    CHILDREN: Optional<Nested<Enqueue>> = ("enqueue", Nested(ENQUEUE, Enqueue::parse));
}

pub const SUSPEND: Input =
    Input::of(&[&LEASE, &TOKEN, &SECRET, &DELAY_MS, &UNTIL, &CHILDREN]).ignoring(GRANT_FIELDS);

/// What a suspension asks for, besides ending the grant.
#[derive(Clone)]
pub struct Suspension {
    pub delay_ms: Option<u64>,
    pub until: BTreeSet<Name>,
    pub enqueue: Option<Enqueue>,
}

impl Suspension {
    pub(crate) fn needs(&self) -> Needs<'_> {
        let children = self.enqueue.iter().flat_map(Enqueue::names);
        Needs::Each(
            children
                .chain(self.until.iter().map(|name| &**name))
                .collect(),
        )
    }
}

pub fn suspend(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let lease = LEASE.read(fields)?;
    let until: BTreeSet<_> = UNTIL.read(fields)?.into_iter().flatten().collect();
    if until.contains(&lease) {
        return Err(Refusal::invalid(
            "until",
            "names the task itself, which would wait for ever.",
        ));
    }
    let suspension = Suspension {
        delay_ms: DELAY_MS.read(fields)?,
        until,
        enqueue: CHILDREN.read(fields)?,
    };
    Ok(Request::End(End {
        grant: Presented::with_secret(Leases::One(lease), fields)?,
        ending: Ending::Suspended,
        reason: None,
        reserve: None,
        retry: Retry::default(),
        suspension: Some(suspension.into()),
    }))
}
