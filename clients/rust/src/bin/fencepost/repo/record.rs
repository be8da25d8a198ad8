//! What one holder holds, kept between its commands and hooks in a file under `.git/fencepost/`.
//!
//! The file has the grants' secrets, so only its owner can read it. It is replaced whole, so
//! reading needs no lock. Changing it does, which makes parallel tool calls take turns.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fencepost::{Credentials, Grant, Previous};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::Repository;
use super::names::covers;
use crate::exit::Failure;

/// Longer than any grant can last without its record being written.
const ABANDONED_AFTER: Duration = Duration::from_secs(8 * 24 * 3600);

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub holder: String,
    pub holds: Vec<Hold>,
    /// By lease: the holder knows these files as they were under this token.
    pub known: BTreeMap<String, u64>,
}

/// A grant that was live when last heard of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hold {
    pub grant: Credentials,
    pub shared: bool,
    pub previous: Option<Previous>,
    /// Where it was taken.
    pub worktree: PathBuf,
}

/// The right to change one holder's record.
pub struct Lock {
    _file: File,
    path: PathBuf,
}

impl Record {
    /// Empty if there is none. A holder that has lost its record takes its leases over.
    pub fn read(repo: &Repository, holder: &str) -> Self {
        parse(&path(repo, holder)).unwrap_or_else(|| Self {
            holder: holder.to_owned(),
            ..Self::default()
        })
    }

    pub fn all(repo: &Repository) -> Vec<Self> {
        let records = files(repo).filter(|path| path.extension().is_some_and(|it| it == "json"));
        records.filter_map(|path| parse(&path)).collect()
    }

    pub fn add(&mut self, grant: &Grant, worktree: &Path) {
        // Where the holder took over its own live hold, nobody came between the two grants.
        if let Some(old) = grant.previous.as_ref().filter(|it| it.ended == "revoked")
            && let Some(hold) = self.holds.iter().find(|it| it.grant.lease == grant.lease)
            && hold.grant.token == old.token
            && !grant.is_shared()
        {
            let under = self
                .known
                .iter_mut()
                .filter(|(name, _)| covers(&grant.lease, name));
            let current = under.filter(|(_, token)| **token == old.token);
            current.for_each(|(_, token)| *token = grant.token);
        }
        self.holds.retain(|hold| hold.grant.lease != grant.lease);
        if !grant.is_shared() && self.known_at(&grant.lease).is_none() {
            self.known.insert(grant.lease.clone(), grant.token);
        }
        self.holds.push(Hold {
            grant: grant.credentials(),
            shared: grant.is_shared(),
            previous: grant.previous.clone(),
            worktree: worktree.to_owned(),
        });
    }

    /// The token under which the holder last knew this file, if it has ever held it.
    pub fn known_at(&self, lease: &str) -> Option<u64> {
        // Of the names that cover it, the most specific sorts last.
        let mut known = self.known.iter();
        known
            .rfind(|(name, _)| covers(name, lease))
            .map(|(_, token)| *token)
    }
}

impl Lock {
    /// Waits for the holder's other commands and hooks.
    pub fn take(repo: &Repository, holder: &str) -> Result<Self, Failure> {
        let path = path(repo, holder);
        let lock = || {
            make_directory(repo)?;
            let file = File::create(path.with_extension("lock"))?;
            file.lock().map(|()| file)
        };
        let _file = lock().map_err(unwritable(&path))?;
        Ok(Self { _file, path })
    }

    pub fn save(&self, record: &Record) -> Result<(), Failure> {
        let draft = self.path.with_extension("draft");
        let save = || {
            fs::write(&draft, serde_json::to_vec(record)?)?;
            fs::rename(&draft, &self.path)
        };
        save().map_err(unwritable(&self.path))
    }
}

/// Notes which holder is about to run a shell command in `worktree`.
pub fn note_shell_user(repo: &Repository, worktree: &Path, holder: &str) -> Result<(), Failure> {
    let path = shell_note(repo, worktree);
    let note = make_directory(repo).and_then(|()| fs::write(&path, holder));
    note.map_err(unwritable(&path))
}

pub fn shell_user(repo: &Repository) -> Option<String> {
    let noted = fs::read_to_string(shell_note(repo, &repo.root));
    noted.ok().filter(|holder| !holder.is_empty())
}

fn shell_note(repo: &Repository, worktree: &Path) -> PathBuf {
    path(repo, &worktree.to_string_lossy()).with_extension("shell")
}

/// Removes the files of holders that are long gone.
pub fn prune(repo: &Repository) {
    let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
    for path in files(repo).filter(|path| age(path) > Some(ABANDONED_AFTER)) {
        let _ = fs::remove_file(path);
    }
}

/// A number that stands for `text`.
pub fn fingerprint(text: &str) -> u64 {
    let hash = digest(&SHA256, text.as_bytes());
    u64::from_be_bytes(*hash.as_ref().first_chunk().unwrap_or(&[0; 8]))
}

fn directory(repo: &Repository) -> PathBuf {
    repo.common_dir.join("fencepost")
}

fn make_directory(repo: &Repository) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory(repo))
}

fn path(repo: &Repository, holder: &str) -> PathBuf {
    directory(repo).join(format!("{:016x}.json", fingerprint(holder)))
}

fn files(repo: &Repository) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(directory(repo)).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path()))
}

fn parse(path: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::Io(format!("write {}", path.display()), error)
}
