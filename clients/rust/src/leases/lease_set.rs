//! Several leases under one token.

use std::ops::Deref;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use crate::leases::lease::briefly;
use crate::{Commit, Committed, Error, Grant, Lease, Result, Then, Write, wire};

/// Leases that were granted together, in the order asked. Each can be written, ended or lost on
/// its own. Dropping the set releases those still held.
#[derive(Debug)]
#[must_use = "dropping the leases releases them"]
pub struct LeaseSet {
    /// Never empty.
    leases: Vec<Lease>,
}

#[derive(Deserialize)]
struct Outcomes {
    results: Vec<Outcome>,
}

#[derive(Deserialize)]
struct Outcome {
    code: Option<String>,
}

/// The release of grants which share a token and a secret.
pub(crate) fn release<'a>(grants: impl IntoIterator<Item = &'a Grant>) -> wire::Release {
    let mut release = wire::Release::default();
    for grant in grants {
        release
            .leases
            .get_or_insert_default()
            .push(grant.lease.clone());
        (release.token, release.secret) = (grant.token, grant.secret.clone());
    }
    release
}

impl LeaseSet {
    pub(crate) fn new(leases: Vec<Lease>) -> Result<Self> {
        if leases.is_empty() {
            return Err(Error::bad_answer("The answer holds no grant."));
        }
        Ok(Self { leases })
    }

    /// The token that all share.
    pub fn token(&self) -> u64 {
        self.leases[0].token()
    }

    /// The lease of this name, which the service gives in Unicode's NFC.
    pub fn get(&self, name: &str) -> Option<&Lease> {
        self.leases.iter().find(|lease| lease.name() == name)
    }

    /// Applies these writes, each under the lease that it names, all or none. The other leases of
    /// the set must be live too, unless the holder has ended them.
    pub fn write(
        &self,
        writes: impl IntoIterator<Item = (impl AsRef<str>, Write)>,
    ) -> Result<Committed> {
        self.commit(writes)?.send()
    }

    /// What [`write`](Self::write) would send, to add other leases to.
    pub fn commit(
        &self,
        writes: impl IntoIterator<Item = (impl AsRef<str>, Write)>,
    ) -> Result<Commit<'_>> {
        let mut commit = self.leases[0].client.commit();
        let mut unwritten = Vec::from_iter(self.iter().filter(|it| !it.tenure.given_up(None)));
        for (name, write) in writes {
            let name: String = name.as_ref().nfc().collect();
            let absent = || Error::invalid(format!("Lease {name:?} is not in this set."));
            commit = commit.write(self.get(&name).ok_or_else(absent)?, write);
            unwritten.retain(|lease| lease.name() != name);
        }
        Ok(unwritten.into_iter().fold(commit, Commit::holding))
    }

    /// Frees those still held, in one request, then fails if any was lost.
    pub fn release(&self) -> Result<()> {
        let held = self.unreleased();
        if let Some(first) = held.first() {
            held.iter().for_each(|it| it.tenure.set_ending(true));
            let body = release(held.iter().map(|lease| lease.grant()));
            let outcomes = first.client.send::<Outcomes>(&body);
            let results = outcomes.iter().flat_map(|outcomes| &outcomes.results);
            for (lease, Outcome { code }) in held.iter().zip(results) {
                match code {
                    Some(code) => lease.tenure.lose(&lease.tenure.loss(code, "was lost")),
                    None => lease.ended(Then::Release),
                }
            }
            held.iter().for_each(|it| it.tenure.set_ending(false));
            outcomes?;
        }
        let lost = self.iter().find_map(Lease::lost);
        lost.map_or(Ok(()), |why| Err(why.into()))
    }

    fn unreleased(&self) -> Vec<&Lease> {
        self.iter().filter(|it| it.needs_release()).collect()
    }
}

impl Deref for LeaseSet {
    type Target = [Lease];

    fn deref(&self) -> &[Lease] {
        &self.leases
    }
}

impl From<Lease> for LeaseSet {
    fn from(lease: Lease) -> Self {
        Self {
            leases: vec![lease],
        }
    }
}

impl Drop for LeaseSet {
    fn drop(&mut self) {
        let held = self.unreleased();
        held.iter().for_each(|lease| lease.ended(Then::Release));
        if let Some(first) = held.first() {
            briefly(&first.client, &release(held.iter().map(|it| it.grant())));
        }
    }
}
