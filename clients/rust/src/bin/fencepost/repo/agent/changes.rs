//! Finding out afterwards which files a shell command or an MCP tool changed.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::exit::Failure;
use crate::repo::git::Git;
use crate::repo::identity::Identity;
use crate::repo::record::{Record, seconds};
use crate::repo::repository::Repository;
use crate::repo::work::uncommitted;

/// The files of `worktree` that have been changed since `start`, unless by another agent's edit.
/// What git only checked out is not a change.
pub fn since(
    repo: &Repository,
    worktree: &Path,
    who: &Identity,
    start: SystemTime,
) -> Result<BTreeSet<PathBuf>, Failure> {
    let git = Git::at(worktree);
    let (recent, trunk) = (format!("--max-age={}", seconds(start)), repo.trunk().tip);
    let mut commits = vec![&recent, "HEAD", "--not"];
    commits.extend(trunk.as_deref());
    let paths = [uncommitted(&git)?, git.files_in(&commits)?].concat();
    let mut paths = BTreeSet::from_iter(paths.iter().map(|path| worktree.join(path)));

    // A command such as `git stash` takes away the changes of others in this worktree.
    let mut others = Record::all(repo);
    others.retain(|it| it.holder != who.name);
    let present = others.iter().filter(|it| it.is_present());
    let holds = present.flat_map(|it| &it.holds).filter(|it| it.is_kept());
    let theirs = holds.flat_map(|hold| &hold.begun);
    paths.extend(
        theirs
            .filter(|it| repo.worktree_of(it) == Some(worktree))
            .cloned(),
    );

    let mut changed = BTreeSet::new();
    for path in paths {
        if path.join(".git").exists() && !path.is_symlink() {
            if repo.submodule_of(&path).is_some() {
                let inner = Repository::at(&path)?;
                changed.extend(since(&inner, &inner.root, who, start)?);
            }
        } else if touched_at(&path) >= Some(start) && !others.iter().any(|it| it.wrote(&path)) {
            changed.insert(path);
        }
    }
    Ok(changed)
}

/// When the file was last written or moved. For one that is gone, its directory tells.
fn touched_at(path: &Path) -> Option<SystemTime> {
    let found = path.ancestors().find_map(|it| it.symlink_metadata().ok())?;
    let (whole, nanos) = (found.ctime().try_into(), found.ctime_nsec().try_into());
    Some(UNIX_EPOCH + Duration::new(whole.ok()?, nanos.ok()?))
}
