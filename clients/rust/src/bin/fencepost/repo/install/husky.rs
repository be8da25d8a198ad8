//! Git's hooks where husky runs them.
//!
//! Husky points `core.hooksPath` at `.husky/_`, whose stubs run the project's scripts in `.husky`.
//! Our lines go in those scripts, since each `npm install` writes the stubs anew. A worktree whose
//! scripts lack the lines gets them in its stubs, which git ignores.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::files::{contains, failed, read, write};
use super::scripts::GIT_HOOKS;
use crate::exit::Failure;
use crate::repo::repository::Repository;

/// In `git config`. The lines are committed, and do nothing in a clone that lacks this.
pub const INSTALLED: &str = "fencepost.installed";

const SHEBANG: &str = "#!/bin/sh\n";

fn lines(name: &str) -> String {
    let body = match name {
        // What follows needs the list of refs on standard input too.
        "pre-push" => {
            "  refs=$(cat)\n  printf '%s\\n' \"$refs\" | fencepost repo hook pre-push || exit\n  \
             [ -z \"$refs\" ] || exec <<END\n$refs\nEND"
        }
        "pre-commit" => "  fencepost repo hook pre-commit || exit",
        _ => "  case $1 in *[!0]*) ;; *) fencepost repo hook post-checkout ;; esac",
    };
    let mark = "# Added by `fencepost repo install`. It does nothing in a clone without that.";
    format!("{mark}\nif git config {INSTALLED} >/dev/null; then\n{body}\nfi\n")
}

/// The directory of the project's scripts in `worktree`, if husky has the hooks or is going to.
pub fn scripts(repo: &Repository, worktree: &Path) -> Option<PathBuf> {
    match repo.config.get("core.hookspath") {
        Some(stubs) => Some(worktree.join(stubs.strip_suffix("/_")?)),
        None => Some(worktree.join(".husky")).filter(|it| it.is_dir()),
    }
}

/// Whether git gets to our lines for this hook.
pub fn runs(scripts: &Path, name: &str) -> bool {
    let (stub, lines) = (scripts.join("_").join(name), lines(name));
    contains(&stub, &lines) || (stub.exists() && contains(&scripts.join(name), &lines))
}

/// Gives the paths that it changed.
pub fn install(scripts: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut changed = Vec::new();
    for name in GIT_HOOKS {
        let path = scripts.join(name);
        if !contains(&path, &lines(name)) {
            add(&path, name)?;
            changed.push(path);
        }
    }
    Ok(changed)
}

/// Makes the stubs call us where the scripts would not.
pub fn mend(scripts: &Path) -> Result<(), Failure> {
    for name in GIT_HOOKS.into_iter().filter(|name| !runs(scripts, name)) {
        let stub = scripts.join("_").join(name);
        if !stub.exists() {
            write(&scripts.join("_/.gitignore"), "*")?;
            write(&stub, SHEBANG)?;
        }
        add(&stub, name)?;
        fs::set_permissions(&stub, Permissions::from_mode(0o755))
            .map_err(failed("write", &stub))?;
    }
    Ok(())
}

/// Takes our lines out of the scripts or the stubs in `directory`.
pub fn uninstall(directory: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut changed = Vec::new();
    for name in GIT_HOOKS {
        let path = directory.join(name);
        if contains(&path, &lines(name)) {
            match read(&path)?.replace(&lines(name), "").as_str() {
                "" | SHEBANG => fs::remove_file(&path).map_err(failed("remove", &path))?,
                rest => write(&path, rest)?,
            }
            changed.push(path);
        }
    }
    Ok(changed)
}

/// Our lines go first, since the others may end the script.
fn add(path: &Path, name: &str) -> Result<(), Failure> {
    let text = read(path)?;
    let first_line = text.find('\n').filter(|_| text.starts_with("#!"));
    let (shebang, rest) = text.split_at(first_line.map_or(0, |end| end + 1));
    write(path, &format!("{shebang}{}{rest}", lines(name)))
}
