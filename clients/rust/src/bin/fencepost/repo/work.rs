//! What git says about work: where it lands, what has yet to, and what is half done.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::git::Git;
use super::names::covers;
use super::repository::Repository;
use crate::exit::{Failure, REFUSED};

/// How long a hook waits for the remote.
const PATIENCE: Duration = Duration::from_secs(5);

/// The branch that work is landed on.
pub struct Trunk {
    pub branch: String,
    /// Its latest commit that this clone has heard of.
    pub tip: Option<String>,
}

impl Repository {
    pub fn trunk(&self) -> Trunk {
        let remote = self.config.remote().map(|it| format!("refs/remotes/{it}/"));
        let target = |git: &Git, place: &str, head: &str| {
            let target = git.read(&["symbolic-ref", head]).ok()?;
            Some(target.strip_prefix(place)?.to_owned())
        };
        let names = match self.config.get("fencepost.branch") {
            Some(branch) => vec![branch.to_owned()],
            None => {
                let default = |place: &String| target(&self.git, place, &format!("{place}HEAD"));
                let first = target(&Git::apart(&self.common_dir), "refs/heads/", "HEAD");
                let usual = ["main", "master"].map(String::from);
                let default = remote.as_ref().and_then(default);
                default.into_iter().chain(usual).chain(first).collect()
            }
        };
        for place in remote.as_deref().into_iter().chain(["refs/heads/"]) {
            for branch in &names {
                if let tip @ Some(_) = self.git.commit(&format!("{place}{branch}")) {
                    let branch = branch.clone();
                    return Trunk { branch, tip };
                }
            }
        }
        let branch = names.into_iter().next().unwrap_or_default();
        Trunk { branch, tip: None }
    }

    /// The trunk as the remote has it now, if that answers soon. No ref is changed.
    pub fn fresh_trunk(&self) -> Trunk {
        let Trunk { branch, tip } = self.trunk();
        let (deadline, head) = (Instant::now() + PATIENCE, format!("refs/heads/{branch}"));
        let asks = self.config.flag("fencepost.fetch") != Some(false);
        let fetched = self.config.remote().filter(|_| asks).and_then(|remote| {
            let ask = |args: &[&str]| self.git.read_unattended(args, deadline);
            let listed = ask(&["ls-remote", "--", remote, &head])?;
            let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
            let (tip, _) = refs.find(|(_, name)| *name == head)?;
            self.git.commit(tip).or_else(|| {
                let quietly = ["--no-write-fetch-head", "--no-recurse-submodules"];
                ask(&["fetch", quietly[0], quietly[1], "--", remote, tip])?;
                self.git.commit(tip)
            })
        });
        let tip = fetched.or(tip);
        Trunk { branch, tip }
    }

    /// Refuses while `HEAD` has only a part of what the user is putting together.
    pub fn refuse_unfinished(&self) -> Result<(), Failure> {
        let git_dir = PathBuf::from(self.git.read(&["rev-parse", "--absolute-git-dir"])?);
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("REVERT_HEAD", "revert"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("sequencer", "cherry-pick"),
        ];
        let Some((_, command)) = signs.iter().find(|(sign, _)| git_dir.join(sign).exists()) else {
            return Ok(());
        };
        let detail = format!(
            "`git {command}` has stopped partway, so nothing was pushed. Resolve any conflicts, \
             run `git {command} --continue`, and try again."
        );
        Err(Failure::Coded(REFUSED, "unfinished", detail))
    }
}

/// Tells which holds have work that one commit, the base, lacks.
pub struct Unlanded<'a> {
    repo: &'a Repository,
    base: Option<String>,
    /// The leases of such files, by worktree and by when the work began.
    found: HashMap<(PathBuf, u64), BTreeSet<String>>,
}

impl<'a> Unlanded<'a> {
    pub fn on(repo: &'a Repository, base: Option<String>) -> Self {
        let found = HashMap::new();
        Self { repo, base, found }
    }

    /// Whether the work in `worktree`, begun at `since`, changes a file that `lease` covers.
    pub fn under(&mut self, lease: &str, worktree: &Path, since: u64) -> Result<bool, Failure> {
        let key = (worktree.to_owned(), since);
        if !self.found.contains_key(&key) {
            let files = self.files(worktree, since)?;
            let leases = files.iter().map(|path| self.repo.file_lease(path));
            self.found.insert(key.clone(), leases.collect());
        }
        Ok(self.found[&key].iter().any(|file| covers(lease, file)))
    }

    /// Work may also have been left on a branch or in the stash, even if its worktree is gone.
    fn files(&self, worktree: &Path, since: u64) -> Result<Vec<String>, Failure> {
        let (git, mut files, mut tips) = (&self.repo.git, Vec::new(), BTreeSet::new());
        if worktree.join(".git").exists() {
            let there = Git::apart(worktree);
            files = uncommitted(&there)?;
            tips.extend(there.commit("HEAD"));
        }
        let format = "--format=%(objectname) %(committerdate:unix) %(worktreepath)";
        let refs = git.read(&["for-each-ref", format, "refs/heads", "refs/stash"])?;
        for line in refs.lines() {
            if let [tip, time, place] = Vec::from_iter(line.splitn(3, ' '))[..]
                && time.parse().is_ok_and(|time: u64| time >= since)
                && (Path::new(place) == worktree || !Path::new(place).exists())
            {
                tips.insert(tip.to_owned());
            }
        }
        for tip in &tips {
            files.extend(match &self.base {
                Some(base) => lacking(git, base, tip)?,
                None => git.files_in(&[tip])?,
            });
        }
        Ok(files)
    }
}

/// The files that `tip` has changed and `base` has not got, by a merge, a rebase or a squash.
pub fn lacking(git: &Git, base: &str, tip: &str) -> Result<Vec<String>, Failure> {
    let range = format!("{base}...{tip}");
    let mut files = git.files_in(&["--right-only", "--cherry-pick", &range])?;
    if !files.is_empty() {
        let differing = BTreeSet::from_iter(git.differing(&[base, tip])?);
        files.retain(|file| differing.contains(file));
    }
    Ok(files)
}

/// The files that differ from `HEAD`, new ones too, but for those that a merge is bringing in.
pub fn uncommitted(git: &Git) -> Result<Vec<String>, Failure> {
    let entries = git.list(&["status", "--porcelain", "-z", "-uall", "--no-renames"])?;
    let merging = !entries.is_empty() && git.commit("MERGE_HEAD").is_some();
    let own = entries
        .iter()
        .filter(|it| !merging || it.get(1..2) != Some(" "));
    Ok(own.filter_map(|it| Some(it.get(3..)?.to_owned())).collect())
}
