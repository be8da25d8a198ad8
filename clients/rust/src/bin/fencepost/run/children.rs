//! Reaping this process's children, for any number of jobs at once.
//!
//! Orphans come here too, so there is no telling beforehand whose a child is. Whichever job reaps
//! one keeps its status for the job that it leads.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::libc;
use nix::unistd::Pid;

type Unread = BTreeMap<Pid, Vec<ExitStatus>>;

/// For each leader that is not known to have ended, the changes that its job has yet to read.
fn unread() -> MutexGuard<'static, Unread> {
    static UNREAD: Mutex<Unread> = Mutex::new(BTreeMap::new());
    UNREAD.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn spawn(command: &mut Command) -> io::Result<Pid> {
    // Locked first, or another job could reap the child before it is listed.
    let mut unread = unread();
    let leader = Pid::from_raw(command.spawn()?.id().cast_signed());
    unread.insert(leader, Vec::new());
    Ok(leader)
}

/// Reaps every child that has ended, and gives the stops and the ending of `leader` among them.
pub fn changes(leader: Pid) -> Vec<ExitStatus> {
    let mut unread = unread();
    while let Some((pid, status)) = changed_child() {
        unread.entry(pid).and_modify(|it| it.push(status));
    }
    let changes = unread.get_mut(&leader).map(std::mem::take);
    let changes = changes.unwrap_or_default();
    if changes.iter().any(|it| it.stopped_signal().is_none()) {
        unread.remove(&leader);
    }
    changes
}

/// A child that has ended or stopped. The `waitpid` of nix would lose one that died of a real-time
/// signal.
fn changed_child() -> Option<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: waitpid writes only to `status`.
    let pid = unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG | libc::WUNTRACED) };
    (pid > 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status)))
}
