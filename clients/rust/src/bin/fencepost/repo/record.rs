//! What one holder holds and has read, kept between its commands and hooks.
//!
//! Changing a record takes a lock, which makes a holder's parallel tool calls take turns.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fencepost::{Credentials, Grant};
use serde::{Deserialize, Serialize};

use super::names::covers;
use super::notes::{Note, fingerprint};
use super::repository::Repository;
use crate::exit::Failure;

/// In [`Record::seen`], for content that the holder has yet to read.
pub const UNSEEN: u64 = 0;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub holder: String,
    pub holds: Vec<Hold>,
    /// The [`content`] of each file when the holder last read or edited it.
    pub seen: BTreeMap<PathBuf, u64>,
    /// In seconds. No older commit has work that these holds are for.
    pub since: u64,
    /// In seconds. After this the holder counts as gone, and others may take on its work.
    pub present_until: u64,
}

/// A grant that was live when last heard of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hold {
    pub grant: Credentials,
    pub shared: bool,
    /// Where it was taken.
    pub worktree: PathBuf,
    /// It was asked for by name, and not only taken for an edit.
    #[serde(default)]
    pub reserved: bool,
    /// The worktrees in which files under it were changed. With any, it is kept for long.
    #[serde(default)]
    pub changed_in: BTreeSet<PathBuf>,
    /// The files under it that have had their first edit checked.
    #[serde(default)]
    pub begun: BTreeSet<PathBuf>,
}

/// The right to change one holder's record.
pub struct Lock {
    _file: File,
    note: Note,
}

impl Record {
    /// Empty if there is none. A holder that has lost its record takes its leases over.
    pub fn read(repo: &Repository, holder: &str) -> Self {
        parse(&Note::new(repo, "json", holder)).unwrap_or_else(|| Self {
            holder: holder.to_owned(),
            ..Self::default()
        })
    }

    /// Those that have holds.
    pub fn all(repo: &Repository) -> Vec<Self> {
        let notes = Note::all(repo).filter(|it| it.0.extension().is_some_and(|it| it == "json"));
        let records = notes.filter_map(|note| parse(&note));
        records.filter(|it| !it.holds.is_empty()).collect()
    }

    /// Records a grant in place of the holds that it was traded for, whose work it carries on.
    pub fn add(&mut self, grant: &Grant, worktree: &Path, reserved: bool) {
        if self.holds.is_empty() {
            self.since = seconds(SystemTime::now());
        }
        let mut hold = Hold {
            grant: grant.credentials(),
            shared: grant.is_shared(),
            worktree: worktree.to_owned(),
            reserved,
            changed_in: BTreeSet::new(),
            begun: BTreeSet::new(),
        };
        let traded = |old: &mut Hold| match grant.is_shared() {
            true => grant.lease == old.grant.lease,
            false => covers(&grant.lease, &old.grant.lease),
        };
        for old in self.holds.extract_if(.., traded) {
            if !hold.shared {
                hold.changed_in.extend(old.changed_in);
                hold.begun.extend(old.begun);
            }
        }
        self.holds.push(hold);
    }

    /// Its exclusive hold that covers `lease`.
    pub fn hold_on(&mut self, lease: &str) -> Option<&mut Hold> {
        self.holds.iter_mut().find(|hold| hold.allows(lease))
    }

    pub fn stay_for(&mut self, span: Duration) {
        let until = seconds(SystemTime::now() + span);
        self.present_until = self.present_until.max(until);
    }

    pub fn is_present(&self) -> bool {
        self.present_until > seconds(SystemTime::now())
    }

    /// Whether the file is as this holder left it, under a hold of its own.
    pub fn wrote(&self, path: &Path) -> bool {
        self.holds.iter().any(|hold| hold.begun.contains(path))
            && self.seen.get(path) == Some(&content(path))
    }
}

impl Hold {
    /// Whether it lets its holder change `lease`.
    pub fn allows(&self, lease: &str) -> bool {
        !self.shared && covers(&self.grant.lease, lease)
    }

    pub fn is_kept(&self) -> bool {
        !self.changed_in.is_empty()
    }

    pub fn is_in(&self, worktree: &Path) -> bool {
        self.worktree == worktree || self.changed_in.contains(worktree)
    }
}

impl Lock {
    /// Waits for the holder's other commands and hooks.
    pub fn take(repo: &Repository, holder: &str) -> Result<Self, Failure> {
        let lock = |path: &Path| File::create(path).and_then(|file| file.lock().map(|()| file));
        let _file = Note::new(repo, "lock", holder).change(lock)?;
        let note = Note::new(repo, "json", holder);
        Ok(Self { _file, note })
    }

    /// Never waits, so a holder may call it while it has its own lock.
    pub fn take_if_free(repo: &Repository, holder: &str) -> Option<Self> {
        let _file = File::create(Note::new(repo, "lock", holder).0).ok()?;
        let note = Note::new(repo, "json", holder);
        _file.try_lock().ok().map(|()| Self { _file, note })
    }

    pub fn save(&self, record: &Record) -> Result<(), Failure> {
        let text = serde_json::to_string(record);
        self.note
            .write(&text.map_err(|error| Failure::io("record a hold")(error.into()))?)
    }
}

/// A number that stands for what a file has in it. For a huge one, its size and its time do.
pub fn content(path: &Path) -> u64 {
    fingerprint(match path.metadata().ok().filter(|it| it.is_file()) {
        Some(it) if it.len() > 1 << 24 => format!("{:?}", (it.len(), it.modified())).into_bytes(),
        Some(_) => fs::read(path).unwrap_or_default(),
        None => Vec::new(),
    })
}

pub fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs())
}

fn parse(note: &Note) -> Option<Record> {
    serde_json::from_str(&note.read()?).ok()
}
