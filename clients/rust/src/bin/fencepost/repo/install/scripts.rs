//! Git's hook scripts.
//!
//! A hook that was there before moves to a directory beside `hooks`, and ours runs it. Such a
//! script often looks at its own name, or for files near it, so it keeps its name and its depth,
//! and gets links to its old neighbours.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::failed;
use crate::exit::{BAD_SETTING, Failure};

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

/// What to do where another tool owns the hooks, or other repositories share them.
pub fn advice(directory: &str) -> String {
    format!(
        "Git's hooks were NOT set up, because core.hooksPath is {directory}. Call `fencepost repo \
         hook pre-commit` and `fencepost repo hook pre-push` from the hooks there."
    )
}

/// Gives the paths that it changed.
pub fn install(git_dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (hooks, earlier) = (git_dir.join("hooks"), git_dir.join(EARLIER));
    if hooks.is_symlink() {
        let detail = format!(
            "{} is a link. Set core.hooksPath to where it leads, and install again.",
            hooks.display()
        );
        return Err(Failure::Coded(BAD_SETTING, "bad_config", detail));
    }
    let mut changed = Vec::new();
    for name in GIT_HOOKS
        .into_iter()
        .filter(|name| !is_ours(&hooks.join(name)))
    {
        let (path, kept) = (hooks.join(name), earlier.join(name));
        if exists(&path) && exists(&kept) {
            let (path, kept) = (path.display(), kept.display());
            let detail =
                format!("{path} was replaced, and {kept} is kept from before. Remove one.");
            return Err(Failure::Coded(BAD_SETTING, "bad_config", detail));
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

pub fn uninstall(git_dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (hooks, earlier) = (git_dir.join("hooks"), git_dir.join(EARLIER));
    let mut changed = Vec::new();
    for name in GIT_HOOKS
        .into_iter()
        .filter(|name| is_ours(&hooks.join(name)))
    {
        let (path, kept) = (hooks.join(name), earlier.join(name));
        let restored = if exists(&kept) {
            fs::rename(kept, &path)
        } else {
            fs::remove_file(&path)
        };
        restored.map_err(failed("restore", &path))?;
        changed.push(path);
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
    fs::read_to_string(path).is_ok_and(|text| text.contains(MARK))
}

/// True of a broken link too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
