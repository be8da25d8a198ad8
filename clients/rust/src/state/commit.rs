//! Writes under several leases, which apply together or not at all.

use std::sync::MutexGuard;

use serde::Deserialize;

use crate::http::call::Call;
use crate::leases::grant::presenting;
use crate::leases::lease::MAX_RENUMBERINGS;
use crate::leases::tenure::lock;
use crate::{Client, Committed, Credentials, Error, Fenced, Lease, Result, Write, wire};

/// Writes, and the other grants that they depend on. Nothing is sent until `send`.
#[derive(Debug)]
#[must_use = "call .send() to send the commit"]
pub struct Commit<'a> {
    client: &'a Client,
    writes: Vec<(&'a Lease, Write)>,
    holds: Vec<&'a Lease>,
}

/// An item of a refusal's `lost`.
#[derive(Deserialize)]
struct Lost {
    lease: String,
    code: String,
}

impl Client {
    /// Begins a commit across leases, which need not have been acquired together.
    pub fn commit(&self) -> Commit<'_> {
        Commit {
            client: self,
            writes: Vec::new(),
            holds: Vec::new(),
        }
    }

    /// A commit under exactly these numbers, for grants that no [`Lease`] keeps. The caller numbers
    /// the writes as for [`write`](Self::write).
    pub fn commit_numbered(
        &self,
        writes: &[(&Credentials, u64, &Write)],
        holds: &[&Credentials],
    ) -> Result<Committed> {
        self.fetch(&call(writes, holds)?)
    }
}

fn call(writes: &[(&Credentials, u64, &Write)], holds: &[&Credentials]) -> Result<Call> {
    let writes = writes
        .iter()
        .map(|(grant, seq, write)| write.body(grant, *seq));
    let holds = holds
        .iter()
        .map(|it| presenting!(it, Held { leases: None }));
    Call::of(&wire::Commit {
        writes: writes.collect::<Result<_>>()?,
        holds: (holds.len() > 0).then(|| holds.collect()),
    })
}

impl<'a> Commit<'a> {
    /// Adds a write under `lease`. Each lease can have one.
    pub fn write(mut self, lease: &'a Lease, write: Write) -> Self {
        self.writes.push((lease, write));
        self
    }

    /// Applies the commit only if `lease`, which may be shared, is live too. Hold in this way what
    /// the writes were worked out from.
    pub fn holding(mut self, lease: &'a Lease) -> Self {
        self.holds.push(lease);
        self
    }

    /// Applies every write at most once, or none. `results` are in the order of the writes. On an
    /// error, see [`Error::may_have_applied`].
    pub fn send(self) -> Result<Committed> {
        let mut next_seqs = self.lock_writers()?;
        self.leases().try_for_each(Lease::ensure_live)?;
        for (lease, write) in &self.writes {
            lease.tenure.set_ending(write.ends());
        }
        let outcome = self.send_numbered(&mut next_seqs);
        for (at, (lease, write)) in self.writes.iter().enumerate() {
            lease.settle(
                write,
                outcome.as_ref().ok().and_then(|it| it.results.get(at)),
            );
        }
        outcome.map_err(|error| self.explain(error))
    }

    fn leases(&self) -> impl Iterator<Item = &'a Lease> {
        let written = self.writes.iter().map(|(lease, _)| *lease);
        written.chain(self.holds.iter().copied())
    }

    /// Each write's counter. They are locked in order of name, so two commits cannot deadlock.
    fn lock_writers(&self) -> Result<Vec<MutexGuard<'a, u64>>> {
        let mut order = Vec::from_iter(self.writes.iter().map(|(lease, _)| *lease).enumerate());
        order.sort_by_key(|(_, lease)| lease.name());
        if let Some(pair) = order.windows(2).find(|it| it[0].1.name() == it[1].1.name()) {
            let name = pair[0].1.name();
            return Err(Error::invalid(format!(
                "Lease {name:?} has two writes in one commit."
            )));
        }
        let mut locked =
            Vec::from_iter(order.iter().map(|&(at, lease)| (at, lock(&lease.next_seq))));
        locked.sort_by_key(|(at, _)| *at);
        Ok(locked.into_iter().map(|(_, next_seq)| next_seq).collect())
    }

    fn send_numbered(&self, next_seqs: &mut [MutexGuard<'_, u64>]) -> Result<Committed> {
        let holds = Vec::from_iter(self.holds.iter().map(|it| &it.tenure.credentials));
        let mut renumberings = 0;
        loop {
            let mut numbered = Vec::new();
            for ((lease, write), next_seq) in self.writes.iter().zip(&mut *next_seqs) {
                numbered.push((&lease.tenure.credentials, **next_seq, write));
                // The number is used up whatever follows: a lost attempt may still arrive.
                **next_seq += 1;
            }
            let error = match self
                .client
                .transport
                .json::<Committed>(&call(&numbered, &holds)?)
            {
                Ok(answer) => {
                    for ((lease, _), written) in self.writes.iter().zip(&answer.body.results) {
                        lease.tenure.extend(answer.sent, written.remaining_ms);
                    }
                    return Ok(answer.body);
                }
                Err(error) => error,
            };
            let Some(free) = error.problem().next_seq() else {
                return Err(error);
            };
            next_seqs.iter_mut().for_each(|it| **it = free.max(**it));
            // Only a commit that certainly never applied is still new, and may take new numbers.
            if error.may_have_applied() || renumberings == MAX_RENUMBERINGS {
                return Err(error);
            }
            renumberings += 1;
        }
    }

    /// Records the losses that `error` lists, or reports one that matters more than `error` does.
    fn explain(&self, error: Error) -> Error {
        let listed = error.problem().fields.get("lost");
        for Lost { lease, code } in listed
            .and_then(|it| Vec::deserialize(it).ok())
            .unwrap_or_default()
        {
            for held in self.leases().filter(|it| it.name() == lease) {
                let Fenced(problem) = held.tenure.loss(&code, "was lost");
                if let Error::Fenced(why) = Error::from_refusal(problem) {
                    held.tenure.lose(&why);
                }
            }
        }
        match (&error, self.leases().find_map(Lease::lost)) {
            (Error::Unavailable(problem), Some(why)) => {
                Error::Fenced(why).in_doubt(problem.may_have_applied)
            }
            _ => error,
        }
    }
}
