//! One agent in one repository, and what each of its events does to its holds there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fencepost::{Client, ClientBuilder, Grant};

use crate::exit::Failure;
use crate::repo::handover;
use crate::repo::holder::Holder;
use crate::repo::identity::Identity;
use crate::repo::names::File;
use crate::repo::notes::Note;
use crate::repo::record::{Hold, Lock, Record, UNSEEN, content, seconds};
use crate::repo::repository::Repository;
use crate::repo::work::Unlanded;

/// How long a request is sent again where the agent depends on its answer.
const INSIST: Duration = Duration::from_secs(3);

pub struct Session<'a> {
    pub repo: &'a Repository,
    pub client: ClientBuilder,
    pub who: Identity,
    pub worktree: &'a Path,
}

impl Session<'_> {
    /// Calls `act` for this repository and for each submodule that the agent has worked in, with
    /// those of `paths` that belong there.
    pub fn in_each(
        &self,
        paths: &BTreeSet<PathBuf>,
        mut act: impl FnMut(&Session<'_>, Vec<File>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let eldest = self.who.parents.first().unwrap_or(&self.who.name);
        let note = Note::new(self.repo, "submodules", eldest);
        let noted = note.read().unwrap_or_default();
        let tops = noted.split_terminator('\0').map(Path::new);
        let mut places = BTreeMap::from_iter(tops.map(|top| (Some(top), Vec::new())));
        let known = places.len();
        for path in paths {
            let place = places.entry(self.repo.submodule_of(path));
            place.or_default().push(path);
        }
        places.entry(None).or_default();
        if places.len() > known + 1 {
            let tops = places.keys().flatten();
            note.write(&String::from_iter(
                tops.map(|it| format!("{}\0", it.display())),
            ))?;
        }
        for (top, paths) in places {
            let inner = match top {
                Some(top) if !top.join(".git").exists() => continue,
                top => top.map(Repository::at).transpose()?,
            };
            let repo = inner.as_ref().unwrap_or(self.repo);
            let files = Vec::from_iter(paths.iter().filter_map(|path| repo.file_at(path)));
            let worktree = files.first().map(|file| file.worktree.clone());
            let usual = inner.as_ref().map_or(self.worktree, |it| &it.root);
            let session = Session {
                repo,
                client: self.client.clone(),
                who: self.who.clone(),
                worktree: worktree.as_deref().unwrap_or(usual),
            };
            act(&session, files)?;
        }
        Ok(())
    }

    /// Frees what earlier agents left, if it has landed since.
    pub fn start(&self) -> Result<(), Failure> {
        let gone = handover::gone(self.repo);
        if gone.iter().flat_map(|it| &it.holds).any(Hold::is_kept) {
            let (client, tip) = (self.connect(Duration::ZERO)?, self.repo.fresh_trunk().tip);
            handover::release_landed(self.repo, &client, tip, None)?;
        }
        Ok(())
    }

    pub fn renew(&self) -> Result<(), Failure> {
        let holds = |holder: &String| !Record::read(self.repo, holder).holds.is_empty();
        if self.lineage().any(holds) {
            let client = self.connect(Duration::ZERO)?;
            self.open(&client, &self.who)?.renew(Vec::new())?;
        }
        Ok(())
    }

    pub fn edit(&self, files: &[File]) -> Result<(), Failure> {
        self.open(&self.connect(INSIST)?, &self.who)?
            .begin_edit(files)
    }

    /// Notes what the agent knows. What `changed` while it was `shown` may have been shown first.
    pub fn note_seen(
        &self,
        edited: &BTreeSet<PathBuf>,
        shown: &BTreeSet<PathBuf>,
        changed: &BTreeSet<PathBuf>,
    ) -> Result<(), Failure> {
        self.in_each(&(edited | shown), |session, files| {
            if files.is_empty() {
                return Ok(());
            }
            let lock = Lock::take(session.repo, &self.who.name)?;
            let mut record = Record::read(session.repo, &self.who.name);
            for File { path, .. } in files {
                let doubtful = changed.contains(&path) && !edited.contains(&path);
                let seen = if doubtful { UNSEEN } else { content(&path) };
                record.seen.insert(path, seen);
            }
            lock.save(&record)
        })
    }

    /// Counts as the agent's own the leases on paths that it took through MCP.
    pub fn adopt(&self, grants: &[Grant]) -> Result<(), Failure> {
        let files = self.repo.file_lease("");
        for grant in grants.iter().filter(|it| it.lease.starts_with(&files)) {
            let lock = Lock::take(self.repo, &self.who.name)?;
            let mut record = Record::read(self.repo, &self.who.name);
            record.add(grant, self.worktree, true);
            record.stay_for(self.repo.ttl()?);
            lock.save(&record)?;
        }
        Ok(())
    }

    /// Holds the files that a tool call has changed, and gives what the agent has to know.
    pub fn notice(
        &self,
        files: &[File],
        start: Option<SystemTime>,
    ) -> Result<Vec<String>, Failure> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let client = self.connect(INSIST)?;
        let news = self.open(&client, &self.who)?.notice(files)?;
        for name in self.lineage() {
            let mut holder = self.open(&client, &Identity::named(name.clone()))?;
            holder.record.since = holder.record.since.min(start.map_or(u64::MAX, seconds));
            holder.keep(files)?;
        }
        Ok(news)
    }

    /// Releases what the agent has landed or undone by itself.
    pub fn settle(&self) -> Result<(), Failure> {
        let picked = |hold: &Hold| hold.is_kept() && !hold.reserved;
        if Record::read(self.repo, &self.who.name)
            .holds
            .iter()
            .any(picked)
        {
            let client = self.connect(Duration::ZERO)?;
            let mut unlanded = Unlanded::on(self.repo, self.repo.trunk().tip);
            self.open(&client, &self.who)?
                .settle(&mut unlanded, picked)?;
        }
        Ok(())
    }

    /// What the agent has read stays on record, for a session that is resumed.
    pub fn end(&self) -> Result<(), Failure> {
        handover::end(self.repo, || self.connect(Duration::ZERO), &self.who)
    }

    fn lineage(&self) -> impl Iterator<Item = &String> {
        self.who.parents.iter().chain([&self.who.name])
    }

    fn connect(&self, retry_for: Duration) -> Result<Client, Failure> {
        self.repo.connect(self.client.clone().retry_for(retry_for))
    }

    fn open<'a>(&'a self, client: &'a Client, who: &Identity) -> Result<Holder<'a>, Failure> {
        let mut holder = Holder::open(self.repo, client, who, self.worktree)?;
        holder.record.stay_for(self.repo.ttl()?);
        Ok(holder)
    }
}
