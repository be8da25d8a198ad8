//! Whether an agent may edit a file.
//!
//! It may if it has a live, exclusive hold that covers the file, and nobody else has held the file
//! since it last knew it. Tokens rise across all leases, so the second is a comparison of tokens.

use std::path::PathBuf;

use fencepost::LeaseInfo;
use serde_json::json;

use super::holder::{self, Holder};
use super::names::covers;
use super::obstacle;
use crate::exit::{FENCED, Failure, HELD};

const ADVICE: &str = "Do not change it by other means, such as a shell command. Work on other \
    files and try again later, or tell the user. `fencepost repo status` shows who holds what.";

/// A file in a worktree.
pub struct File {
    pub path: PathBuf,
    pub lease: String,
}

impl Holder<'_> {
    /// Takes the leases that the files need. It sends one request, unless a hold was lost.
    pub fn begin_edit(&mut self, files: &[File]) -> Result<(), Failure> {
        let mut needed = self.needed(files);
        loop {
            let meta = || holder::meta(Some("editing"), self.worktree);
            let ttl = self.repo.ttl()?;
            let takes = !needed.is_empty() && self.reading(files).is_none();
            let acquire = takes.then(|| self.acquiring(&needed, ttl, &meta()));
            if let Some(result) = self.renew(acquire)? {
                let kept = self.keep(&result);
                kept.map_err(|failure| obstacle::explained(self.repo, failure, ADVICE))?;
            }
            if let Some(refusal) = self.reading(files) {
                return Err(refusal);
            }
            needed = self.needed(files);
            if needed.is_empty() {
                break;
            }
        }
        files.iter().try_for_each(|file| self.confirm_known(file))?;
        self.save()
    }

    /// Notes that the agent has read a file which it once held.
    pub fn has_read(&mut self, file: &File) -> Result<(), Failure> {
        let Some(known) = self.record.known_at(&file.lease) else {
            return Ok(());
        };
        let token = match self.hold_on(&file.lease) {
            Some(hold) => hold.grant.token,
            None => {
                let latest = self.latest_grants(&file.lease)?;
                // Its holder may yet change it.
                if latest.iter().any(|lease| lease.status == "held") {
                    return Ok(());
                }
                latest.iter().map(|lease| lease.token).fold(known, u64::max)
            }
        };
        self.record.known.insert(file.lease.clone(), token);
        self.save()
    }

    /// The leases to take. Under an inherited hold that is the file's `edits/` lease, which keeps
    /// apart the agents that inherit it.
    fn needed(&self, files: &[File]) -> Vec<String> {
        let own = |lease: &str| {
            let mut holds = self.record.holds.iter();
            holds.any(|hold| !hold.shared && covers(&hold.grant.lease, lease))
        };
        let need = |File { lease, .. }: &File| match self.hold_on(lease) {
            None => Some(lease.clone()),
            Some(_) if own(lease) => None,
            Some(_) => Some(self.repo.edit_lease(lease)).filter(|it| self.hold_on(it).is_none()),
        };
        let mut needed: Vec<_> = files.iter().filter_map(need).collect();
        needed.sort();
        needed.dedup();
        needed
    }

    /// The refusal of an edit to what the agent itself holds only for reading.
    fn reading(&self, files: &[File]) -> Option<Failure> {
        let mut shared = self.record.holds.iter().filter(|hold| hold.shared);
        let hold = shared.find(|it| {
            files
                .iter()
                .any(|file| covers(&it.grant.lease, &file.lease))
        })?;
        let path = self.repo.shown(&hold.grant.lease);
        let detail = format!(
            "You hold {path} for reading only. To edit it, run `fencepost repo release` on it first."
        );
        Some(Failure::Coded(HELD, "held", detail))
    }

    fn confirm_known(&mut self, file: &File) -> Result<(), Failure> {
        let Some(hold) = self.hold_on(&file.lease).cloned() else {
            return Ok(());
        };
        let known = self.record.known_at(&file.lease);
        // A file that is not there cannot be read again.
        if let Some(known) = known.filter(|&it| it != hold.grant.token && file.path.exists()) {
            let latest = self.latest_grants(&file.lease)?.into_iter();
            let others = latest.filter(|lease| lease.token != hold.grant.token);
            let before = hold.previous.map(|it| (it.token, it.holder));
            let grants = others
                .map(|lease| (lease.token, lease.holder))
                .chain(before);
            if let Some((_, holder)) = grants.filter(|(token, _)| *token > known).max() {
                let path = self.repo.shown(&file.lease);
                let holder = if holder == self.record.holder {
                    "another holder"
                } else {
                    &holder
                };
                let detail = format!(
                    "Your hold on {path} had ended, and {holder} may have changed it meanwhile. \
                     You hold it again now. Read the file again, then redo this edit. If the \
                     change was made in another worktree, bring it in with git first."
                );
                return Err(Failure::Coded(FENCED, "read_again", detail));
            }
        }
        self.record
            .known
            .insert(file.lease.clone(), hold.grant.token);
        Ok(())
    }

    /// The latest exclusive grant of the file, and of each directory above it.
    fn latest_grants(&self, lease: &str) -> Result<Vec<LeaseInfo>, Failure> {
        let names = self.repo.leases_over(lease).into_iter();
        let results = self.send(
            names
                .map(|it| json!({"op": "lease", "lease": it}))
                .collect(),
        )?;
        let found = results.iter().filter(|result| result.status != 404);
        found.map(|result| Ok(result.outcome()?)).collect()
    }
}
