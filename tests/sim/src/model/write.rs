//! The fenced write, and the commit of several.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    CopyOnWrite, Ending, Event, Expected, Model, Moment, Slot, UNDECIDED, refusal, refuse_lost,
};
use crate::call::{Name, Presented, Secret, Then, Token, Write};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub token: i64,
    pub seq: i64,
    /// None in a delete marker.
    pub value: Option<u32>,
    pub secret: Secret,
    pub holder: Name,
    pub written_at: i64,
    origin: CopyOnWrite<Origin>,
}

/// All that a request must have in common with an earlier one to be a replay of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Origin {
    writes: Vec<Write>,
    /// Only a commit has any, even if none is listed.
    holds: Option<BTreeSet<(Name, i64, Secret)>>,
}

impl Origin {
    fn of(writes: &[Write], holds: Option<&[Presented]>) -> CopyOnWrite<Self> {
        let by_value = |write: &Write| Write {
            token: Token {
                value: write.token.value,
                ..Token::of(write.secret)
            },
            ..write.clone()
        };
        let hold = |hold: &Presented| (hold.leases[0], hold.token.value, hold.secret);
        let origin = Self {
            writes: writes.iter().map(by_value).collect(),
            holds: holds.map(|holds| holds.iter().map(hold).collect()),
        };
        origin.into()
    }

    fn holds(&self) -> impl Iterator<Item = (Name, i64, Secret)> {
        self.holds.iter().flatten().copied()
    }
}

impl Model {
    /// Each key, delete markers included, with its token, seq and value.
    pub fn state(&self) -> impl Iterator<Item = (Name, Name, i64, i64, Option<u32>)> + Clone {
        (self.entries.iter()).map(|(&(lease, key), e)| (lease, key, e.token, e.seq, e.value))
    }

    /// The same for the kept values.
    pub fn kept_state(&self) -> impl Iterator<Item = (Name, Name, i64, i64, Option<u32>)> + Clone {
        (self.kept()).map(|(&(lease, key), e)| (lease, key, e.token, e.seq, e.value))
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = (&(Name, Name), &Entry)> + Clone {
        (self.versions.iter())
            .flat_map(|(key, entries)| entries.iter().map(move |entry| (key, entry)))
    }

    pub(super) fn write(&mut self, by: Name, write: &Write, at: &mut Moment) -> Expected {
        let origin = Origin::of(std::slice::from_ref(write), None);
        let objection = (write.follow_up.as_ref()).and_then(|tasks| self.refuse_tasks(tasks));
        let before = self.tasks.clone();
        let is_applied = self.transact(by, &origin, objection.is_none(), at);
        if let Some(tasks) = write.follow_up.as_ref().filter(|_| is_applied) {
            self.add_tasks(by, tasks, at.read());
        }
        match self.outcome(by, &origin, is_applied, at.read()) {
            Ok(mut results) => {
                self.with_added(results.remove(0), write.follow_up.as_ref(), &before)
            }
            Err(UNDECIDED) => objection.unwrap_or(UNDECIDED),
            Err(refused) => refused,
        }
    }

    pub(super) fn commit(
        &mut self,
        by: Name,
        writes: &[Write],
        holds: &[Presented],
        at: &mut Moment,
    ) -> Expected {
        let origin = Origin::of(writes, Some(holds));
        let is_applied = self.transact(by, &origin, true, at);
        let now = at.read();
        let mut lost = self.lost_writes(writes);
        let fault = |hold: &Presented| {
            let found = self.find_unfenced(hold.leases[0], hold.token.value, Some(hold.secret));
            Some((hold.leases[0], found.err()?))
        };
        lost.extend(holds.iter().filter_map(fault));
        match self.outcome(by, &origin, is_applied, now) {
            Ok(results) => json!({"results": results, "replayed": !is_applied}),
            Err(refused) if refused["code"] == "unauthorized" => refused,
            Err(refused) => refuse_lost(&lost, true).unwrap_or(refused),
        }
    }

    /// Applies all of the writes or none, with all that follows from that, and says which.
    fn transact(
        &mut self,
        by: Name,
        origin: &CopyOnWrite<Origin>,
        is_possible: bool,
        at: &mut Moment,
    ) -> bool {
        let mark = self.history.len();
        let now = at.read();
        let is_admitted = |write: &Write| {
            let slot = self.find_live(write.lease, write.token.value, Some(write.secret), now);
            slot == Ok((write.lease, None)) && self.highest_seq(write) < write.seq
        };
        let is_held =
            |(name, token, secret)| self.find_live(name, token, Some(secret), now).is_ok();
        let is_applied = is_possible
            && self.is_admitted(by, now)
            && origin.writes.iter().all(is_admitted)
            && origin.holds().all(is_held);
        if is_applied {
            self.store(by, origin, now, at);
        }

        let refused = origin.writes.iter().filter(|_| !is_applied);
        let unsure: Vec<_> = (refused
            .clone()
            .map(|it| (it.lease, it.token.value, it.secret)))
        .chain(origin.holds())
        .collect();
        if !unsure.is_empty() {
            let now = at.read();
            for (name, token, secret) in unsure {
                self.expire(by, name, token, secret, now);
            }
        }
        if !is_applied && self.admits(by, at) {
            refused.for_each(|write| self.log_fenced(by, write, origin));
        }
        if is_applied && origin.writes.iter().any(|write| ending_of(write).is_some()) {
            self.follow_requests(mark, at);
        }
        is_applied
    }

    fn store(&mut self, by: Name, origin: &CopyOnWrite<Origin>, now: i64, at: &mut Moment) {
        for write in &origin.writes {
            let slot = (write.lease, None);
            for &(key, value) in &write.changes {
                let entry = Entry {
                    token: write.token.value,
                    seq: write.seq,
                    value,
                    secret: write.secret,
                    holder: self.leases[&slot].holder,
                    written_at: now,
                    origin: origin.clone(),
                };
                let old = self.entries.insert((write.lease, key), entry);
                if let Some(keep) = write.keep {
                    let earlier = self
                        .versions
                        .remove(&(write.lease, key))
                        .unwrap_or_default();
                    let values = old
                        .filter(|it| it.value.is_some())
                        .into_iter()
                        .chain(earlier);
                    let kept: Vec<_> = values.take(keep).collect();
                    self.versions
                        .extend((!kept.is_empty()).then_some(((write.lease, key), kept)));
                }
            }
            self.lease_mut(slot).has_written = true;
            self.log("written", slot, Some(by));
            if write.then == Some(Then::Renew) {
                self.extend(slot, None, now);
            }
        }
        let end = |write: &Write| {
            self.give_up((write.lease, None), ending_of(write)?, by);
            Some((write.lease, None))
        };
        let ended: Vec<Slot> = origin.writes.iter().filter_map(end).collect();
        self.release_tied(&ended, by, at);
    }

    /// The answer for each write, or the refusal. A commit's holds are left to the caller.
    fn outcome(
        &self,
        by: Name,
        origin: &CopyOnWrite<Origin>,
        is_applied: bool,
        now: i64,
    ) -> Result<Vec<Expected>, Expected> {
        let writes = &origin.writes;
        if !is_applied && !self.is_admitted(by, now) {
            return Err(refusal("unauthorized"));
        }
        if !writes.iter().all(|write| self.carries(write, origin)) {
            let outrun = || {
                let write = writes
                    .iter()
                    .find(|write| self.highest_seq(write) >= write.seq)?;
                Some(
                    json!({"status": 409, "code": "seq_used", "next_seq": self.highest_seq(write) + 1}),
                )
            };
            let refused = refuse_lost(&self.lost_writes(writes), false).or_else(outrun);
            return Err(refused.unwrap_or(UNDECIDED));
        }
        let written = |&Write {
                           lease, token, seq, ..
                       }: &Write| {
            let slot = self.find_unfenced(lease, token.value, None);
            let remaining_ms = slot.map_or(0, |slot| self.leases[&slot].remaining_ms(now));
            json!({
                "token": token.value, "seq": seq, "next_seq": seq + 1, "replayed": !is_applied,
                "live": remaining_ms > 0, "remaining_ms": remaining_ms,
            })
        };
        Ok(writes.iter().map(written).collect())
    }

    fn lost_writes(&self, writes: &[Write]) -> Vec<(Name, Name)> {
        let fault = |write: &Write| match self.find_unfenced(
            write.lease,
            write.token.value,
            Some(write.secret),
        ) {
            Err(code) => Some((write.lease, code)),
            Ok((_, share)) => share.map(|_| (write.lease, "lease_shared")),
        };
        writes.iter().filter_map(fault).collect()
    }

    fn entries_of(&self, write: &Write) -> impl Iterator<Item = Option<&Entry>> {
        (write.changes.iter()).map(|&(key, _)| self.entries.get(&(write.lease, key)))
    }

    /// Whether every key of `write` still has what this very request put there.
    fn carries(&self, write: &Write, origin: &CopyOnWrite<Origin>) -> bool {
        (self.entries_of(write)).all(|entry| entry.is_some_and(|entry| entry.origin == *origin))
    }

    /// The highest seq that the write's grant has put on any of its keys.
    fn highest_seq(&self, write: &Write) -> i64 {
        let own = self
            .entries_of(write)
            .flatten()
            .filter(|entry| entry.token == write.token.value);
        own.map(|entry| entry.seq).max().unwrap_or(0)
    }

    /// A real grant's write after its end goes into the history, unless one of them is still there.
    fn log_fenced(&mut self, by: Name, write: &Write, origin: &CopyOnWrite<Origin>) {
        let (lease, token) = (write.lease, write.token.value);
        if self.part(lease, token, write.secret).is_some()
            && self.find_unfenced(lease, token, None).is_err()
            && !self.carries(write, origin)
            && !self.history.shows_fenced(lease, token)
        {
            self.history.push(Event {
                kind: "fenced",
                lease,
                token,
                holder: self.acquisitions[&write.secret].wish.holder,
                principal: Some(by),
            });
        }
    }
}

fn ending_of(write: &Write) -> Option<Ending> {
    match write.then? {
        Then::Renew => None,
        Then::Release => Some(Ending::Released),
        Then::Complete => Some(Ending::Completed),
    }
}
