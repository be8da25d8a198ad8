//! The one place where paths and branches become lease names.
//!
//! | Lease | Stands for |
//! |---|---|
//! | `repos/NAME/files/PATH` | A file, or with a final `/` a directory, in every worktree |
//! | `repos/NAME/edits/PATH` | A file that one agent edits under a hold that several may use |
//! | `repos/NAME/branches/BRANCH` | The right to push to a branch |
//! | `repos/NAME/name` | The right to store which repository is called `NAME` |

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::git::Git;
use super::repository::Repository;
use crate::exit::Failure;

/// The service's limit on a name.
const LONGEST: usize = 512;

/// Comes before a branch's name in the ref of its fence.
pub const FENCES: &str = "refs/fences/";

/// A file in a worktree.
#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub worktree: PathBuf,
    pub lease: String,
}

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

    /// The file at a path from [`resolve`], if that is in a worktree.
    pub fn file_at(&self, path: &Path) -> Option<File> {
        let worktree = self.worktree_of(path)?;
        let mut inside = path.strip_prefix(worktree).ok()?.to_owned();
        if self.config.flag("core.ignorecase") == Some(true) {
            inside = respelled(&inside, self.files_of(worktree));
        }
        Some(File {
            path: worktree.join(&inside),
            worktree: worktree.to_owned(),
            lease: self.file_lease(&inside.to_string_lossy()),
        })
    }

    /// Every file that git tracks in a worktree, or could.
    pub fn files_of(&self, worktree: &Path) -> &[String] {
        let list = ["ls-files", "-z", "-co", "--exclude-standard"];
        let list = || Git::at(worktree).list(&list).unwrap_or_default();
        let listed = self.listed.get(worktree);
        listed.map_or(&[], |it| it.get_or_init(list))
    }

    /// Where what a user typed leads, and whether it was a pattern. A pattern leads to the
    /// directory that holds all that it could ever match.
    fn path_typed(&self, typed: &str) -> Result<(PathBuf, bool), Failure> {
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
        Ok((path, pattern))
    }

    /// The lease of what a user typed, and whether that was a pattern.
    pub fn lease_typed(&self, typed: &str) -> Result<(String, bool), Failure> {
        let (path, pattern) = self.path_typed(typed)?;
        let file = self.file_at(&path).filter(|_| !typed.is_empty());
        let Some(File {
            path,
            worktree,
            lease,
        }) = file
        else {
            let detail = format!("{typed:?} is not a path in this repository.");
            return Err(Failure::Usage(detail));
        };
        let directory = path.is_dir()
            || (!path.exists()
                && (pattern || typed.ends_with('/') || self.is_dir_elsewhere(&path)));
        Ok(match path.strip_prefix(worktree) {
            Ok(inside) if directory && !lease.ends_with('/') => {
                (self.file_lease(&format!("{}/", inside.display())), pattern)
            }
            _ => (lease, pattern),
        })
    }

    /// The repository that has the leases of these paths: this one, or a submodule.
    pub fn owning(self, typed: &[String]) -> Result<Self, Failure> {
        let mut owners = BTreeSet::new();
        for typed in typed {
            let (path, _) = self.path_typed(typed)?;
            owners.insert(self.submodule_of(&path).map(Path::to_owned));
        }
        match (owners.pop_last().flatten(), owners.is_empty()) {
            (None, _) => Ok(self),
            (Some(top), true) => Self::at(&top),
            (Some(top), false) => Err(Failure::Usage(format!(
                "{} is a repository of its own. Name its paths in a separate command.",
                top.display()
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
}

/// Where `path` leads from `from`, through `..` and symbolic links. It need not exist.
pub fn resolve(from: &Path, path: impl AsRef<Path>) -> PathBuf {
    follow(&from.join(path), &mut 40)
}

fn follow(path: &Path, links_left: &mut u8) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        resolved = match (resolved.canonicalize(), resolved.read_link()) {
            (Ok(real), _) => real,
            // A write through a link to nothing makes its target.
            (_, Ok(target)) if *links_left > 0 => {
                *links_left -= 1;
                follow(&resolved.with_file_name(target), links_left)
            }
            _ => resolved,
        };
    }
    resolved
}

/// `path`, with as much of it as is among `files` in the case that it has there.
fn respelled(path: &Path, files: &[String]) -> PathBuf {
    let fold = |part: &OsStr| String::from_iter(part.to_string_lossy().to_lowercase().nfc());
    let parts = Vec::from_iter(path.iter().map(fold));
    let shared = |file: &&Path| {
        let pairs = file.iter().zip(&parts);
        let same = pairs.take_while(|(theirs, ours)| fold(theirs) == **ours);
        (same.count(), *file == path)
    };
    let nearest = files.iter().map(Path::new).max_by_key(shared);
    let (nearest, count) = nearest.map_or((path, 0), |it| (it, shared(&it).0));
    let known = nearest.iter().take(count);
    known.chain(path.iter().skip(count)).collect()
}

/// Whether a grant of `outer` is also a hold on `inner`.
pub fn covers(outer: &str, inner: &str) -> bool {
    outer == inner || (outer.ends_with('/') && inner.starts_with(outer))
}

pub fn overlap(one: &str, other: &str) -> bool {
    covers(one, other) || covers(other, one)
}
