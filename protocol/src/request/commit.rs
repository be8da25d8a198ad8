//! Writes under several leases, all or none.

use std::collections::BTreeSet;

use super::grant::{GRANT_FIELDS, LEASES, TOKEN, WHICH_LEASES};
use super::write::PLAIN_WRITE;
use super::{LEASE, Leases, Mint, Presented, Request, SECRET, Write};
use crate::digest::digest;
use crate::fields::Fields;
use crate::input::{Input, List, Nested, Optional, Required, fields};
use crate::limits;
use crate::refusal::{Refusal, Unit, quote};
use crate::text::{Name, Secret};

fields! {
    /// One write for each lease. All apply, or none does.
    WRITES: Required<List<Nested<Write>>> =
        ("writes", List::not_empty(Nested(PLAIN_WRITE, Write::parse), limits::WRITES_PER_COMMIT, "is empty. Send at least one write."));
    /// Grants, shared or exclusive, that must be live too, such as those on what was read.
    HOLDS: Optional<List<Nested<Presented>>> = ("holds", List::of(Nested(HOLD, hold), limits::LEASES_PER_REQUEST));
}

const HOLD: Input = Input::of(&[&LEASE, &LEASES, &TOKEN, &SECRET])
    .one_of(WHICH_LEASES)
    .ignoring(GRANT_FIELDS);
pub const COMMIT: Input = Input::of(&[&WRITES, &HOLDS]);

#[derive(Clone)]
pub struct Commit {
    pub writes: Vec<Write>,
    /// Each of one lease, and none the same as another or as a write's.
    pub holds: Vec<Presented>,
    /// The leases of the writes, and then of the holds.
    pub leases: Vec<Name>,
}

fn hold(fields: &Fields) -> Result<Presented, Refusal> {
    Presented::with_secret(Leases::parse(fields)?, fields)
}

pub fn commit(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let mut writes = WRITES.read(fields)?;
    let written: Vec<&Name> = writes
        .iter()
        .flat_map(|write| write.grant.leases.names())
        .collect();
    let mut seen = BTreeSet::new();
    if let Some(twice) = written.iter().find(|name| !seen.insert(**name)) {
        let problem = format!(
            "has two writes under {}. Put their keys in one.",
            quote(twice)
        );
        return Err(Refusal::invalid("writes", problem));
    }
    let keys: usize = writes.iter().map(|write| write.changes.len()).sum();
    if keys > limits::KEYS_PER_WRITE {
        let problem = format!(
            "name {keys} keys in all, and the limit is {}.",
            limits::KEYS_PER_WRITE
        );
        return Err(
            Refusal::invalid("writes", problem).at_most(limits::KEYS_PER_WRITE, Unit::Items)
        );
    }

    let mut grants: BTreeSet<String> = writes.iter().map(|write| identity(&write.grant)).collect();
    let mut holds = Vec::new();
    for grant in HOLDS.read(fields)?.iter().flatten() {
        let each = grant.leases.names().iter().map(|lease| Presented {
            leases: Leases::One(lease.clone()),
            token: grant.token,
            secret: grant.secret.clone(),
        });
        holds.extend(each.filter(|hold| grants.insert(identity(hold))));
    }
    if holds.len() > limits::LEASES_PER_REQUEST {
        let problem = format!(
            "name {} leases in all, and the limit is {}.",
            holds.len(),
            limits::LEASES_PER_REQUEST
        );
        return Err(
            Refusal::invalid("holds", problem).at_most(limits::LEASES_PER_REQUEST, Unit::Items)
        );
    }
    let held = holds.iter().flat_map(|hold| hold.leases.names());
    let leases = written.into_iter().chain(held).cloned().collect();

    // A write counts as a replay only as part of the same commit.
    let parts = writes.iter().map(|write| &write.digest).chain(&grants);
    let whole = digest(parts.map(String::as_str));
    for write in &mut writes {
        write.digest.clone_from(&whole);
    }
    Ok(Request::Commit(Commit {
        writes,
        holds,
        leases,
    }))
}

fn identity(grant: &Presented) -> String {
    let (token, secret) = (
        grant.token.to_string(),
        grant.secret.as_ref().map_or("", Secret::hash),
    );
    digest(
        grant
            .leases
            .names()
            .iter()
            .map(|name| &**name)
            .chain([&token, secret]),
    )
}
