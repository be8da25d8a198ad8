//! What the processes that share a grant on one machine know in common: a small file, named for
//! the grant, in the temporary directory.
//!
//! Each `put` holds its lock from choosing a number to the last attempt, so writes arrive in the
//! order of their numbers and none has to be renumbered. The number is at least the time in
//! microseconds, so it also rises where the file is new: in a container, or on another machine.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use fencepost::Credentials;
use ring::digest::{SHA256, digest};

use crate::exit::Failure;

/// Set by `run`, to the token, for the processes of its job.
pub const INSIDE_RUN: &str = "FENCEPOST_RUN";

/// Where the stage is kept, after the eight bytes of the last number used.
const STAGE_AT: u64 = 8;

/// How far a job has got with ending its own grant.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Holding,
    Ending,
    Ended,
}

/// The locked file.
pub struct Ledger {
    file: File,
    grant: Credentials,
}

/// The name cannot be guessed without the secret, and does not give it away.
fn path(grant: &Credentials) -> PathBuf {
    let identity = format!("{} {} {}", grant.token, grant.secret.expose(), grant.lease);
    let hash = digest(&SHA256, identity.as_bytes());
    let name: String = hash.as_ref()[..16]
        .iter()
        .map(|b| format!("{b:02x}"))
        .collect();
    std::env::temp_dir().join(format!("fencepost-{name}"))
}

pub fn stage(grant: &Credentials) -> Stage {
    let bytes = fs::read(path(grant)).unwrap_or_default();
    let found = |stage: &Stage| bytes.get(STAGE_AT as usize) == Some(&(*stage as u8));
    let stage = [Stage::Ending, Stage::Ended].into_iter().find(found);
    stage.unwrap_or(Stage::Holding)
}

pub fn remove(grant: &Credentials) {
    let _ = fs::remove_file(path(grant));
}

/// An ending needs no number, so it goes ahead where no ledger can be kept.
pub fn end<T>(
    grant: &Credentials,
    send: impl FnOnce() -> fencepost::Result<T>,
) -> fencepost::Result<T> {
    match Ledger::lock(grant) {
        Ok(ledger) => ledger.ending(send),
        Err(_) => send(),
    }
}

impl Ledger {
    /// Waits for the other writers of this grant.
    pub fn lock(grant: &Credentials) -> Result<Self, Failure> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).mode(0o600);
        options.custom_flags(nix::libc::O_NOFOLLOW);
        let file = options.open(path(grant));
        let file = file.and_then(|file| file.lock().map(|()| file));
        Ok(Self {
            file: file.map_err(unusable)?,
            grant: grant.clone(),
        })
    }

    /// A number for a new write.
    pub fn next_seq(&self) -> u64 {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let micros = u64::try_from(now.unwrap_or_default().as_micros()).unwrap_or(0);
        micros.max(self.last_seq().saturating_add(1))
    }

    fn last_seq(&self) -> u64 {
        let mut bytes = [0; 8];
        let read = self.file.read_exact_at(&mut bytes, 0);
        read.map_or(0, |()| u64::from_le_bytes(bytes))
    }

    pub fn used(&self, seq: u64) -> Result<(), Failure> {
        let bytes = seq.max(self.last_seq()).to_le_bytes();
        self.file.write_all_at(&bytes, 0).map_err(unusable)
    }

    /// Sends a request that ends the grant, so that a surrounding `run` does not take it for loss.
    pub fn ending<T>(&self, send: impl FnOnce() -> fencepost::Result<T>) -> fencepost::Result<T> {
        let mark = |stage: Stage| drop(self.file.write_all_at(&[stage as u8], STAGE_AT));
        let before = stage(&self.grant);
        if self.inside_run() && before == Stage::Holding {
            mark(Stage::Ending);
        }
        let outcome = send();
        match &outcome {
            Ok(_) if self.inside_run() => mark(Stage::Ended),
            Ok(_) => self.retire(),
            Err(_) => mark(before),
        }
        outcome
    }

    /// Removes the file of a grant that is over, unless a surrounding `run` will.
    pub fn retire(&self) {
        if !self.inside_run() {
            remove(&self.grant);
        }
    }

    fn inside_run(&self) -> bool {
        std::env::var(INSIDE_RUN).is_ok_and(|token| token == self.grant.token.to_string())
    }
}

fn unusable(error: io::Error) -> Failure {
    let directory = std::env::temp_dir();
    let doing = format!("keep a file in {} (set TMPDIR)", directory.display());
    Failure::Io(doing, error)
}
