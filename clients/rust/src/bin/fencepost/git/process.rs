//! Running `git`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::exit::{Failure, REFUSED};

/// `git`, as run in one directory.
pub struct Git(PathBuf);

impl Git {
    pub fn at(directory: &Path) -> Self {
        Self(directory.to_owned())
    }

    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.0).args(args);
        command.stdin(Stdio::null());
        command
    }

    /// What the command prints, less the final newline.
    pub fn read(&self, args: &[&str]) -> Result<String, Failure> {
        read(&mut self.command(args))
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
}

/// What `command` prints. If it fails, the failure has git's own words.
pub fn read(command: &mut Command) -> Result<String, Failure> {
    let output = command.output().map_err(Failure::io("run git"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let words: Vec<_> = complaint.split_whitespace().collect();
        return Err(Failure::Coded(REFUSED, "git", words.join(" ")));
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    Ok(printed.strip_suffix('\n').unwrap_or(&printed).to_owned())
}
