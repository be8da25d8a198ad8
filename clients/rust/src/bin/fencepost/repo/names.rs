//! The one place where paths and branches become lease names.
//!
//! | Lease | Stands for |
//! |---|---|
//! | `repos/NAME/files/PATH` | A file, or with a final `/` a directory, in every worktree |
//! | `repos/NAME/edits/PATH` | A file that one agent edits under a hold that several may use |
//! | `repos/NAME/branches/BRANCH` | The right to push to a branch |

use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Repository;
use crate::exit::Failure;

/// The service's limit on a name.
const LONGEST: usize = 512;

impl Repository {
    pub fn branch_lease(&self, branch: &str) -> String {
        format!("{}branches/{branch}", self.prefix).nfc().collect()
    }

    /// The lease of a path as git spells it: from the top of the worktree, and tidy.
    ///
    /// A path that the service would refuse gets a name that it shares with others, which can
    /// only make for more conflicts.
    pub fn file_lease(&self, path: &str) -> String {
        let path = path.trim_end().replace(char::is_control, "\u{fffd}");
        let mut name: String = format!("{}files/{path}", self.prefix).nfc().collect();
        while name.len() > LONGEST
            && let Some(slash) = name.trim_end_matches('/').rfind('/')
        {
            name.truncate(slash + 1);
        }
        name
    }

    pub fn edit_lease(&self, file_lease: &str) -> String {
        let path = file_lease.strip_prefix(&self.file_lease(""));
        format!("{}edits/{}", self.prefix, path.unwrap_or_default())
    }

    /// The lease of a path from [`resolve`], if that is in a worktree.
    pub fn lease_at(&self, path: &Path, directory: bool) -> Option<String> {
        let inside = path.strip_prefix(self.worktree_of(path)?).ok()?;
        let inside = inside.to_string_lossy();
        let slash = if directory && !inside.is_empty() {
            "/"
        } else {
            ""
        };
        Some(self.file_lease(&format!("{inside}{slash}")))
    }

    /// The lease of what a user typed, and whether that was a pattern. A pattern's lease is the
    /// directory that holds all that it could ever match.
    pub fn lease_typed(&self, typed: &str) -> Result<(String, bool), Failure> {
        let here = std::env::current_dir().map_err(Failure::io("find the current directory"))?;
        let (mut path, mut pattern) = (here, false);
        let mut parts = Path::new(typed).components();
        while !pattern && let Some(part) = parts.next() {
            let (next, text) = (resolve(&path, part), part.as_os_str().to_string_lossy());
            // What exists under such a name, as `app/[id]` may, is no pattern.
            pattern = text.contains(['*', '?', '[', '{']) && !next.exists();
            if !pattern {
                path = next;
            } else if text.contains("..") || parts.as_path().to_string_lossy().contains("..") {
                path = self.worktree_of(&path).map_or(path.clone(), Path::to_owned);
            }
        }
        let directory = path.is_dir()
            || (!path.exists()
                && (pattern || typed.ends_with('/') || self.is_dir_elsewhere(&path)));
        match self.lease_at(&path, directory) {
            Some(lease) if !typed.is_empty() => Ok((lease, pattern)),
            _ => Err(Failure::Usage(format!(
                "{typed:?} is not a path in this repository."
            ))),
        }
    }

    fn is_dir_elsewhere(&self, path: &Path) -> bool {
        let inside = self
            .worktree_of(path)
            .and_then(|top| path.strip_prefix(top).ok());
        inside.is_some_and(|inside| self.worktrees.iter().any(|top| top.join(inside).is_dir()))
    }

    /// A lease's name as a user knows it.
    pub fn shown(&self, lease: &str) -> String {
        let ours = lease
            .strip_prefix(&self.prefix)
            .and_then(|it| it.split_once('/'));
        match ours {
            Some(("files", "")) => "./".to_owned(),
            Some(("files" | "edits", path)) => path.to_owned(),
            Some(("branches", branch)) => format!("branch {branch}"),
            _ => lease.to_owned(),
        }
    }

    /// A file's lease, and those of the directories above it.
    pub fn leases_over<'a>(&self, lease: &'a str) -> Vec<&'a str> {
        let top = self.file_lease("").len();
        let ends = lease.match_indices('/').map(|(at, _)| at + 1);
        let above = ends.filter(|end| (top..lease.len()).contains(end));
        above.map(|end| &lease[..end]).chain([lease]).collect()
    }
}

/// Where `path` leads from `from`, through `..` and symbolic links. It need not exist.
pub fn resolve(from: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in from.join(path).components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

/// Whether a grant of `outer` is also a hold on `inner`.
pub fn covers(outer: &str, inner: &str) -> bool {
    outer == inner || (outer.ends_with('/') && inner.starts_with(outer))
}
