//! Whether an agent may edit a file, and the holds for files that it has changed.
//!
//! It may if it has a live, exclusive hold that covers the file, and the file is as it last saw it.

use fencepost::Error;

use crate::exit::{FENCED, Failure, HELD};
use crate::repo::git::Git;
use crate::repo::holder::{self, Holder};
use crate::repo::names::{File, covers};
use crate::repo::obstacle;
use crate::repo::record::{Record, UNSEEN, content};
use crate::repo::work::{Unlanded, lacking};

const BEFORE: &str = "Do not change it by other means, such as a shell command. Work on other \
    files and try again later, or tell the user.";

const AFTER: &str = "It changed during your last tool call. If that was your doing, undo your \
    change without losing the holder's, and tell the user. It cannot be landed while it is held.";

/// How many leases one tool call may take unasked.
const MOST_NOTICED: usize = 500;

impl Holder<'_> {
    /// Takes the leases that the files need. It sends one request, unless a hold changes hands.
    pub fn begin_edit(&mut self, files: &[File]) -> Result<(), Failure> {
        self.take_on_files(files)?;
        let mut needed = self.needed(files);
        loop {
            let meta = || holder::meta(Some("editing"), self.worktree);
            let ttl = self.repo.ttl()?;
            let takes = !needed.is_empty() && self.reading(files).is_none();
            let acquire = takes.then(|| self.acquiring(&needed, ttl, &meta()));
            for result in self.renew(Vec::from_iter(acquire))? {
                let added = self.add(&result, false);
                added.map_err(|failure| obstacle::explained(self.repo, failure, BEFORE))?;
            }
            if let Some(refusal) = self.reading(files) {
                return Err(refusal);
            }
            needed = self.needed(files);
            if needed.is_empty() {
                break;
            }
        }
        if let Some(news) = self.behind(files)? {
            let detail = format!("{news} To edit the old copy anyway, repeat the edit.");
            return Err(Failure::Coded(FENCED, "behind", detail));
        }
        files.iter().try_for_each(|file| self.confirm_seen(file))
    }

    /// Takes what leases it can for files that have been changed, and says what the agent has to
    /// know: that another holds one, or that its copy was behind.
    pub fn notice(&mut self, files: &[File]) -> Result<Vec<String>, Failure> {
        self.take_on_files(files)?;
        let (mut needed, mut news) = (self.needed(files), Vec::new());
        if needed.len() > MOST_NOTICED {
            news.push(format!(
                "{} files have changed, and only the first {MOST_NOTICED} were checked and leased. \
                 Hold their directory with `fencepost repo reserve`, or have git ignore it.",
                needed.len()
            ));
            needed.truncate(MOST_NOTICED);
        }
        if !needed.is_empty() {
            let (ttl, meta) = (
                self.repo.ttl()?,
                holder::meta(Some("editing"), self.worktree),
            );
            let each = needed.chunks(1).map(|it| self.acquiring(it, ttl, &meta));
            let mut refusals = Vec::new();
            for result in self.send(each.collect())? {
                match self.add(&result, false) {
                    Err(Failure::Client(Error::Held(problem))) => refusals.push(problem),
                    other => other?,
                }
            }
            if !refusals.is_empty() {
                let mut obstacles = Vec::from_iter(refusals.iter().flat_map(|it| it.conflicts()));
                obstacles.dedup_by(|a, b| (&a.lease, &a.holder) == (&b.lease, &b.holder));
                news.push(obstacle::words(self.repo, &obstacles, AFTER));
            }
        }
        news.extend(self.behind(files)?);
        Ok(news)
    }

    /// Makes the holds on these changed files last until the changes land.
    pub fn keep(&mut self, files: &[File]) -> Result<(), Failure> {
        let mut any_new = false;
        for file in files {
            if let Some(hold) = self.record.hold_on(&file.lease) {
                any_new |= hold.changed_in.insert(file.worktree.clone());
            }
        }
        if any_new {
            // First, so that a later renewal makes up for this one if it fails.
            self.save()?;
            self.renew(Vec::new())?;
        }
        Ok(())
    }

    /// Work that is taken on has to be read before it is edited.
    fn take_on_files(&mut self, files: &[File]) -> Result<(), Failure> {
        let needed = self.needed(files);
        if !needed.is_empty() {
            for hold in self.take_on(&needed)? {
                let under = files.iter().filter(|file| hold.allows(&file.lease));
                for path in under.map(|file| &file.path).chain(&hold.begun) {
                    self.record.seen.entry(path.clone()).or_insert(UNSEEN);
                }
            }
        }
        Ok(())
    }

    /// The leases to take. Under an inherited hold that is the file's `edits/` lease, which keeps
    /// apart the agents that inherit it.
    fn needed(&self, files: &[File]) -> Vec<String> {
        let own = |lease: &str| self.record.holds.iter().any(|hold| hold.allows(lease));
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

    fn confirm_seen(&self, file: &File) -> Result<(), Failure> {
        let seen = self.record.seen.get(&file.path);
        // A file that is not there cannot be read again.
        if !file.path.is_file() || seen.is_none_or(|seen| *seen == content(&file.path)) {
            return Ok(());
        }
        let detail = format!(
            "{} has changes that you have not read. You hold it now. Read the file again, with \
             your read tool or with cat, then redo this edit.",
            self.repo.shown(&file.lease)
        );
        Err(Failure::Coded(FENCED, "read_again", detail))
    }

    /// Says, once for each hold and file, that the agent's copy lacks a change made elsewhere.
    fn behind(&mut self, files: &[File]) -> Result<Option<String>, Failure> {
        let (repo, mut first) = (self.repo, Vec::new());
        for file in files {
            let leases = [file.lease.clone(), repo.edit_lease(&file.lease)];
            let mut holds = self.record.holds.iter_mut();
            let hold = holds.find(|hold| leases.iter().any(|lease| hold.allows(lease)));
            if hold.is_some_and(|hold| hold.begun.insert(file.path.clone())) {
                first.push(file);
            }
        }
        if first.is_empty() {
            return Ok(None);
        }
        self.save()?;
        let head = Git::at(self.worktree).commit("HEAD");
        head.map_or(Ok(None), |head| self.newer_than(&head, &first))
    }

    fn newer_than(&self, head: &str, files: &[&File]) -> Result<Option<String>, Failure> {
        let (repo, trunk) = (self.repo, self.repo.fresh_trunk());
        let landed = trunk.tip.map(|tip| lacking(&repo.git, head, &tip));
        let mut landed = landed.transpose()?.unwrap_or_default();
        landed.retain(|path| files.iter().any(|it| it.lease == repo.file_lease(path)));
        landed.sort();
        landed.dedup();
        if !landed.is_empty() {
            let (paths, branch) = (landed.join(", "), trunk.branch);
            let remote = repo.config.remote().unwrap_or(".");
            return Ok(Some(format!(
                "Your copy of {paths} is behind {branch}. Commit what you have, run `git pull \
                 --rebase {remote} {branch}`, and read it again."
            )));
        }
        // One hold can serve several worktrees, as a parent's does for its subagents.
        let mut missing = Unlanded::on(repo, Some(head.to_owned()));
        let since = Record::all(repo).iter().map(|it| it.since).min();
        for file in files {
            let places = self.hold_on(&file.lease).map(|hold| &hold.changed_in);
            for place in places
                .into_iter()
                .flatten()
                .filter(|it| **it != file.worktree)
            {
                if missing.under(&file.lease, place, since.unwrap_or_default())? {
                    let (path, place) = (repo.shown(&file.lease), place.display());
                    return Ok(Some(format!(
                        "Your copy of {path} is behind the one in {place}, whose changes have not \
                         landed. Bring them in with git, and read it again."
                    )));
                }
            }
        }
        Ok(None)
    }
}
