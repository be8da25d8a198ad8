//! Git's hook scripts.
//!
//! A hook that was there before moves to a directory beside `hooks`, and ours runs it. Such a
//! script often looks at its own name, or for files near it, so it keeps its name and its depth,
//! and gets links to its old neighbours.
//!
//! The tool pre-commit does the same to others: it runs `NAME.legacy`, and moves there whatever
//! is in its way. So where it has a hook, ours is that file, whichever was installed first.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::files::{contains, failed};
use crate::exit::Failure;
use crate::repo::repository::bad_config;

pub const GIT_HOOKS: [&str; 3] = ["pre-commit", "pre-push", "post-checkout"];

const EARLIER: &str = "hooks.before-fencepost";
const MARK: &str = "# Made by `fencepost repo install`. `fencepost repo uninstall` undoes it.";

fn script(name: &str) -> String {
    let ours = format!(r#"fencepost repo hook {name} -- "$@""#);
    let body = match name {
        // Both need the list of refs on standard input.
        "pre-push" => format!(
            r#"refs=$(cat)
list() {{ [ -z "$refs" ] || printf '%s\n' "$refs"; }}
list | {ours} || exit
[ ! -x "$earlier" ] || list | "$earlier" "$@""#
        ),
        // The earlier hook goes first, since it may stage more.
        "pre-commit" => format!("[ ! -x \"$earlier\" ] || \"$earlier\" \"$@\" || exit\n{ours}"),
        // Only a new worktree has no earlier commit, which git gives as zeros.
        _ => format!(
            r#"case $1 in *[!0]*) ;; *) {ours} ;; esac
[ ! -x "$earlier" ] || "$earlier" "$@""#
        ),
    };
    format!("#!/bin/sh\n{MARK}\nearlier=\"$(dirname \"$0\")/../{EARLIER}/{name}\"\n{body}\n")
}

/// Where our script for this hook belongs.
fn slot(hooks: &Path, name: &str) -> PathBuf {
    match is_pre_commits(&hooks.join(name)) {
        true => hooks.join(format!("{name}.legacy")),
        false => hooks.join(name),
    }
}

/// Whether git gets to our script for this hook, or to a call that the user has written.
pub fn runs(hooks: &Path, name: &str) -> bool {
    contains(&slot(hooks, name), &format!("fencepost repo hook {name}"))
        && !is_pre_commits(&hooks.with_file_name(EARLIER).join(name))
}

/// Gives the paths that it changed.
pub fn install(git_dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (hooks, earlier) = (git_dir.join("hooks"), git_dir.join(EARLIER));
    if hooks.is_symlink() {
        return Err(bad_config(format!(
            "{} is a link. Set core.hooksPath to where it leads, and install again.",
            hooks.display()
        )));
    }
    let mut changed = Vec::new();
    for name in GIT_HOOKS {
        let kept = earlier.join(name);
        // It would run pre-commit from within pre-commit, which then fails.
        if is_pre_commits(&kept) {
            remove(git_dir, name)?;
        }
        let path = slot(&hooks, name);
        if is_ours(&path) {
            continue;
        }
        if exists(&path) && exists(&kept) {
            let (path, kept) = (path.display(), kept.display());
            let detail =
                format!("{path} was replaced, and {kept} is kept from before. Remove one.");
            return Err(bad_config(detail));
        }
        let replace = || {
            if exists(&path) {
                link_neighbours(&hooks, &earlier)?;
                fs::rename(&path, &kept)?;
            }
            fs::create_dir_all(&hooks)?;
            fs::write(&path, script(name))?;
            fs::set_permissions(&path, Permissions::from_mode(0o755))
        };
        replace().map_err(failed("write", &path))?;
        changed.push(path);
    }
    Ok(changed)
}

/// Takes our script for one hook away, and puts back what was there before.
fn remove(git_dir: &Path, name: &str) -> Result<Vec<PathBuf>, Failure> {
    let (hooks, kept) = (git_dir.join("hooks"), git_dir.join(EARLIER).join(name));
    let mut ours = vec![hooks.join(name), hooks.join(format!("{name}.legacy"))];
    ours.retain(|path| is_ours(path));
    for path in &ours {
        fs::remove_file(path).map_err(failed("remove", path))?;
    }
    let path = slot(&hooks, name);
    if is_pre_commits(&kept) && is_pre_commits(&hooks.join(name)) {
        fs::remove_file(&kept).map_err(failed("remove", &kept))?;
    } else if exists(&kept) && !exists(&path) {
        fs::rename(&kept, &path).map_err(failed("restore", &path))?;
    }
    Ok(ours)
}

pub fn uninstall(git_dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (earlier, mut changed) = (git_dir.join(EARLIER), Vec::new());
    for name in GIT_HOOKS {
        changed.extend(remove(git_dir, name)?);
    }
    if earlier.exists() && !GIT_HOOKS.iter().any(|name| exists(&earlier.join(name))) {
        let entries = fs::read_dir(&earlier).into_iter().flatten().flatten();
        for link in entries
            .map(|entry| entry.path())
            .filter(|path| path.is_symlink())
        {
            fs::remove_file(&link).map_err(failed("remove", &link))?;
        }
        // Whatever else the user has put there keeps the directory.
        let _ = fs::remove_dir(&earlier);
    }
    Ok(changed)
}

fn link_neighbours(hooks: &Path, earlier: &Path) -> io::Result<()> {
    fs::create_dir_all(earlier)?;
    for entry in fs::read_dir(hooks)? {
        let name = entry?.file_name();
        let link = earlier.join(&name);
        if !GIT_HOOKS.iter().any(|hook| name == *hook) && !exists(&link) {
            symlink(Path::new("../hooks").join(name), link)?;
        }
    }
    Ok(())
}

fn is_ours(path: &Path) -> bool {
    contains(path, MARK)
}

fn is_pre_commits(path: &Path) -> bool {
    contains(path, "# File generated by pre-commit")
}

/// True of a broken link too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
