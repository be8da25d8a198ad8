//! Holds follow the work: they end when it lands, and pass to whoever carries it on.

use std::path::Path;

use fencepost::{Client, Error};
use serde_json::json;

use super::git::Git;
use super::holder::{self, Holder};
use super::identity::Identity;
use super::names::overlap;
use super::record::{Hold, Record};
use super::repository::Repository;
use super::work::Unlanded;
use crate::exit::Failure;

impl Holder<'_> {
    /// Of the holds that `picked` picks, releases those with no unlanded work, and gives them.
    pub fn settle(
        &mut self,
        unlanded: &mut Unlanded<'_>,
        picked: impl Fn(&Hold) -> bool,
    ) -> Result<Vec<Hold>, Failure> {
        let (mut done, mut newly_kept) = (Vec::new(), false);
        for hold in self.record.holds.iter_mut().filter(|hold| picked(hold)) {
            let was_kept = hold.is_kept();
            let mut places = hold.changed_in.clone();
            places.insert(hold.worktree.clone());
            hold.changed_in.clear();
            for place in places.into_iter().filter(|_| !hold.shared) {
                if unlanded.under(&hold.grant.lease, &place, self.record.since)? {
                    hold.changed_in.insert(place);
                }
            }
            newly_kept |= hold.is_kept() && !was_kept;
            done.extend((!hold.is_kept()).then(|| hold.clone()));
        }
        self.release(&done)?;
        if newly_kept {
            self.renew(Vec::new())?;
        }
        Ok(done)
    }

    /// Clears the way to `leases` of holders that are gone. Their holds are taken on if the work
    /// is here, and released if it has landed. Gives the holds that were taken on.
    pub fn take_on(&mut self, leases: &[String]) -> Result<Vec<Hold>, Failure> {
        let wanted =
            |hold: &Hold| hold.is_kept() && leases.iter().any(|it| overlap(it, &hold.grant.lease));
        let mut taken = Vec::new();
        for record in gone(self.repo) {
            if record.holder != self.record.holder
                && record.holds.iter().any(wanted)
                && let Some(mut other) = self.other(&record.holder)
                && !other.record.is_present()
            {
                let mut missing = Unlanded::on(self.repo, Git::at(self.worktree).commit("HEAD"));
                let mut holds = Vec::new();
                for hold in other.record.holds.iter().filter(|hold| wanted(hold)) {
                    if is_here(&other.record, hold, self.worktree, &mut missing)? {
                        let changed_in = [self.worktree.to_owned()].into();
                        let hold = hold.clone();
                        holds.push(Hold { changed_in, ..hold });
                    }
                }
                self.receive(&mut other, &holds)?;
                taken.extend(holds);
                if other.record.holds.iter().any(wanted) {
                    let tip = self.repo.fresh_trunk().tip;
                    other.settle(&mut Unlanded::on(self.repo, tip), Hold::is_kept)?;
                }
            }
        }
        Ok(taken)
    }

    /// Each hold is released for this holder alone and acquired by it, so nobody comes between.
    fn receive(&mut self, from: &mut Self, holds: &[Hold]) -> Result<(), Failure> {
        let mut ops = Vec::new();
        for hold in holds {
            let mut release = holder::presenting("release", hold);
            release["reserve_for"] = json!(self.record.holder);
            let place = hold.changed_in.first().unwrap_or(&hold.worktree);
            let meta = holder::meta(Some("editing"), place);
            let lease = std::slice::from_ref(&hold.grant.lease);
            ops.extend([release, self.acquiring(lease, self.repo.keep()?, &meta)]);
        }
        for (hold, results) in holds.iter().zip(self.send(ops)?.chunks_exact(2)) {
            match self.add(&results[1], false) {
                // It had been lost already.
                Err(Failure::Client(Error::Held(_))) => {}
                other => other?,
            }
            if let Some(own) = self.record.hold_on(&hold.grant.lease) {
                own.changed_in.extend(hold.changed_in.iter().cloned());
            }
            self.record.since = self.record.since.min(from.record.since);
            from.forget(hold);
        }
        self.save()?;
        from.save()
    }
}

/// The records of the holders that have ended or fallen silent, along with their subagents.
pub fn gone(repo: &Repository) -> Vec<Record> {
    let (present, mut gone): (Vec<_>, Vec<_>) =
        Record::all(repo).into_iter().partition(Record::is_present);
    gone.retain(|record| {
        let who = Identity::named(record.holder.clone());
        !present.iter().any(|it| who.includes(&it.holder))
    });
    gone
}

/// Whether all the work under a hold is in `worktree`, or has been merged into it.
pub fn is_here(
    record: &Record,
    hold: &Hold,
    worktree: &Path,
    missing: &mut Unlanded<'_>,
) -> Result<bool, Failure> {
    for place in hold.changed_in.iter().filter(|place| *place != worktree) {
        if missing.under(&hold.grant.lease, place, record.since)? {
            return Ok(false);
        }
    }
    Ok(hold.is_kept())
}

/// Ends an agent and its subagents. Holds with unlanded work stay, or pass to its parent.
pub fn end(
    repo: &Repository,
    connect: impl Fn() -> Result<Client, Failure>,
    who: &Identity,
) -> Result<(), Failure> {
    let records = Record::all(repo).into_iter();
    for record in records.filter(|it| who.includes(&it.holder)) {
        let client = &connect()?;
        let open =
            |name: &str| Holder::open(repo, client, &Identity::named(name.to_owned()), &repo.root);
        let parent = who.parents.last().map(|it| open(it)).transpose()?;
        let mut holder = open(&record.holder)?;
        // First, since the host may not wait for the rest.
        holder.record.present_until = 0;
        holder.save()?;
        holder.settle(&mut Unlanded::on(repo, repo.trunk().tip), |_| true)?;
        if let Some(mut parent) = parent {
            parent.record.stay_for(repo.ttl()?);
            let holds = holder.record.holds.clone();
            parent.receive(&mut holder, &holds)?;
        }
    }
    Ok(())
}

/// Releases, all over the clone, the holds whose work is in `tip`, and gives their leases.
/// `finished` has done all that it meant to here, so its reservations go too.
pub fn release_landed(
    repo: &Repository,
    client: &Client,
    tip: Option<String>,
    finished: Option<&Identity>,
) -> Result<Vec<String>, Failure> {
    let (mut unlanded, mut released) = (Unlanded::on(repo, tip), Vec::new());
    for record in Record::all(repo) {
        let done = finished.is_some_and(|who| who.includes(&record.holder));
        let picked = |hold: &Hold| {
            (done && !hold.shared && hold.is_in(&repo.root))
                || (hold.is_kept() && !(hold.reserved && record.is_present()))
        };
        if record.holds.iter().any(picked) {
            let who = Identity::named(record.holder.clone());
            let mut holder = Holder::open(repo, client, &who, &repo.root)?;
            let holds = holder.settle(&mut unlanded, picked)?;
            released.extend(holds.into_iter().map(|hold| hold.grant.lease));
        }
    }
    Ok(released)
}
