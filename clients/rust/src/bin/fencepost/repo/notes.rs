//! The small files in `.git/fencepost/` by which commands and hooks tell each other things.
//!
//! Some have grants' secrets, so only its owner can read the directory.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ring::digest::{SHA256, digest};

use super::repository::Repository;
use crate::exit::Failure;

/// Longer than any grant can last without its record being written.
const ABANDONED_AFTER: Duration = Duration::from_secs(8 * 24 * 3600);

pub struct Note(pub PathBuf);

impl Note {
    pub fn new(repo: &Repository, kind: &str, subject: &str) -> Self {
        Self(directory(repo).join(format!("{:016x}.{kind}", fingerprint(subject))))
    }

    /// Is written whenever `caller`, an agent's host or git, runs a hook in `worktree`.
    pub fn hook_ran(repo: &Repository, caller: &str, worktree: &Path) -> Self {
        Self::new(repo, "ran", &format!("{caller} {}", worktree.display()))
    }

    /// Names the holder that last began a shell command in `worktree`.
    pub fn shell_user(repo: &Repository, worktree: &Path) -> Self {
        Self::new(repo, "shell", &worktree.to_string_lossy())
    }

    pub fn all(repo: &Repository) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(directory(repo)).into_iter().flatten();
        entries.filter_map(|entry| Some(Self(entry.ok()?.path())))
    }

    pub fn read(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok()
    }

    pub fn written_at(&self) -> Option<SystemTime> {
        self.0.metadata().ok()?.modified().ok()
    }

    /// Replaces the note whole, so that reading needs no lock.
    pub fn write(&self, text: &str) -> Result<(), Failure> {
        let draft = self.0.with_extension(std::process::id().to_string());
        self.change(|path| fs::write(&draft, text).and_then(|()| fs::rename(&draft, path)))
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.0);
    }

    /// Calls `write` once the directory is there.
    pub fn change<T>(&self, write: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, Failure> {
        let make = |parent| DirBuilder::new().recursive(true).mode(0o700).create(parent);
        let made = self.0.parent().map_or(Ok(()), make);
        made.and_then(|()| write(&self.0))
            .map_err(|error| Failure::Io(format!("write {}", self.0.display()), error))
    }
}

/// Removes the notes of holders that are long gone.
pub fn prune(repo: &Repository) {
    let age = |note: &Note| note.written_at()?.elapsed().ok();
    let old = Note::all(repo).filter(|note| age(note) > Some(ABANDONED_AFTER));
    old.for_each(|note| note.remove());
}

/// A number that stands for `content`.
pub fn fingerprint(content: impl AsRef<[u8]>) -> u64 {
    let hash = digest(&SHA256, content.as_ref());
    u64::from_be_bytes(*hash.as_ref().first_chunk().unwrap_or(&[0; 8]))
}

pub fn directory(repo: &Repository) -> PathBuf {
    repo.common_dir.join("fencepost")
}
