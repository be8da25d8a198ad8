//! Running `git`.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Instant;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};

use crate::exit::{Failure, REFUSED};

/// `git`, as run in one directory.
#[derive(Clone)]
pub struct Git {
    directory: PathBuf,
    apart: bool,
}

impl Git {
    pub fn at(directory: &Path) -> Self {
        let (directory, apart) = (directory.to_owned(), false);
        Self { directory, apart }
    }

    /// Without the variables by which git ties a hook to the worktree that called it.
    pub fn apart(directory: &Path) -> Self {
        let (directory, apart) = (directory.to_owned(), true);
        Self { directory, apart }
    }

    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.directory).args(args);
        // A look at the worktree must not make an agent's own git command fail.
        command.env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
        if self.apart {
            for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
                command.env_remove(variable);
            }
        }
        command
    }

    /// What the command prints, less the final newline.
    pub fn read(&self, args: &[&str]) -> Result<String, Failure> {
        Self::output(&mut self.command(args))
    }

    /// The items that a command with `-z` prints.
    pub fn list(&self, args: &[&str]) -> Result<Vec<String>, Failure> {
        let printed = self.read(args)?;
        let items = printed.split('\0').filter(|item| !item.is_empty());
        Ok(items.map(str::to_owned).collect())
    }

    pub fn succeeds(&self, args: &[&str]) -> bool {
        self.read(args).is_ok()
    }

    /// The commit that `revision` names, if any.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let revision = format!("{revision}^{{commit}}");
        let verify = ["rev-parse", "--verify", "--end-of-options", &revision];
        self.read(&verify).ok()
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.succeeds(&["merge-base", "--is-ancestor", older, newer])
    }

    /// The files that these commits change. A commit that is missing here is ignored.
    pub fn files_in(&self, commits: &[&str]) -> Result<Vec<String>, Failure> {
        let log = ["log", "--format=", "--no-show-signature", "-c"];
        self.list(&[&log[..], &NAMES, &["--ignore-missing"], commits, &["--"]].concat())
    }

    /// The files that `git diff` lists for these arguments.
    pub fn differing(&self, sides: &[&str]) -> Result<Vec<String>, Failure> {
        self.list(&[&["diff"], &NAMES[..], sides, &["--"]].concat())
    }

    /// As [`Self::read`], for a command that goes to a remote while nobody watches. It has no
    /// terminal to ask for a password on, and is ended at `deadline`.
    pub fn read_unattended(&self, args: &[&str], deadline: Instant) -> Option<String> {
        let mut command = self.command(args);
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        command.envs([("GIT_ASKPASS", ""), ("SSH_ASKPASS_REQUIRE", "never")]);
        // SAFETY: setsid is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        let child = command.spawn().ok()?;
        let group = Pid::from_raw(child.id().cast_signed());
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait_with_output()));
        let ended = ended.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        if ended.is_err() {
            let _ = killpg(group, Signal::SIGTERM);
        }
        printed(&ended.ok()?.ok()?).ok()
    }

    /// What `command` prints. If it fails, the failure has git's own words.
    pub fn output(command: &mut Command) -> Result<String, Failure> {
        printed(&command.output().map_err(Failure::io("run git"))?)
    }
}

const NAMES: [&str; 4] = ["--name-only", "--no-renames", "--no-relative", "-z"];

fn printed(output: &Output) -> Result<String, Failure> {
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let words: Vec<_> = complaint.split_whitespace().collect();
        return Err(Failure::Coded(REFUSED, "git", words.join(" ")));
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    Ok(printed.strip_suffix('\n').unwrap_or(&printed).to_owned())
}
