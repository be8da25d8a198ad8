//! A repository, its worktrees and its settings.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::git::Git;
use crate::args;
use crate::exit::{BAD_SETTING, Failure};

const DEFAULT_TTL: Duration = Duration::from_secs(600);
const DEFAULT_KEEP: Duration = Duration::from_secs(24 * 3600);
/// The service's limit on a grant.
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone)]
pub struct Repository {
    /// Runs at the top of the current worktree.
    pub git: Git,
    /// The top of the current worktree.
    pub root: PathBuf,
    /// The top of every worktree, the current one first.
    pub worktrees: Vec<PathBuf>,
    /// The `.git` directory that all worktrees share.
    pub common_dir: PathBuf,
    /// The start of all its leases' names: `repos/NAME/`.
    pub prefix: String,
    pub config: Config,
    /// The paths of each worktree's files, once they have been needed.
    pub listed: HashMap<PathBuf, OnceCell<Vec<String>>>,
}

/// What `git config` has, by key as git prints it.
#[derive(Clone)]
pub struct Config(HashMap<String, String>);

impl Repository {
    pub fn at(directory: &Path) -> Result<Self, Failure> {
        Self::find(directory)?
            .ok_or_else(|| bad_config("This directory is not in a git repository.".to_owned()))
    }

    pub fn find(directory: &Path) -> Result<Option<Self>, Failure> {
        let places = [
            "--path-format=absolute",
            "--show-toplevel",
            "--git-common-dir",
        ];
        let mut ask = Git::at(directory).command(&["rev-parse"]);
        let places = match Git::output(ask.args(places).env("LC_ALL", "C")) {
            Err(Failure::Coded(.., said)) if said.contains("not a git repository") => {
                return Ok(None);
            }
            other => other?,
        };
        let (root, common_dir) = places.split_once('\n').unwrap_or_default();
        let git = Git::at(Path::new(root));
        let config = Config::read(&git)?;
        let worktrees = worktrees(&git, Path::new(root))?;
        Ok(Some(Self {
            listed: HashMap::from_iter(worktrees.iter().map(|top| (top.clone(), OnceCell::new()))),
            worktrees,
            git,
            root: root.into(),
            common_dir: common_dir.into(),
            prefix: format!("repos/{}/", config.name(common_dir, 4)),
            config,
        }))
    }

    /// How long a hold on a path outlives its last renewal.
    pub fn ttl(&self) -> Result<Duration, Failure> {
        self.duration("fencepost.ttl", DEFAULT_TTL)
    }

    /// The same, for a hold whose changes have not landed.
    pub fn keep(&self) -> Result<Duration, Failure> {
        self.duration("fencepost.keep", DEFAULT_KEEP)
    }

    fn duration(&self, key: &str, default: Duration) -> Result<Duration, Failure> {
        let why = match self.config.get(key).map_or(Ok(default), args::ttl) {
            Ok(duration) if duration <= LONGEST => return Ok(duration),
            Ok(_) => "the longest is 7d".to_owned(),
            Err(why) => why,
        };
        Err(bad_config(format!("git config {key}: {why}.")))
    }

    /// Whether the hooks let work go on while the service cannot be asked.
    pub fn fails_open(&self) -> bool {
        let variable = std::env::var("FENCEPOST_FAIL_OPEN").ok();
        let told = variable.map(|it| is_true(&it));
        told.or(self.config.flag("fencepost.failopen")) == Some(true)
    }

    /// The innermost worktree that `path` is in.
    pub fn worktree_of(&self, path: &Path) -> Option<&Path> {
        let around = self.worktrees.iter().filter(|top| path.starts_with(top));
        around
            .max_by_key(|top| top.as_os_str().len())
            .map(PathBuf::as_path)
    }

    /// The top of the submodule that `path` is in. Its files have the submodule's own leases.
    pub fn submodule_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let top = self.worktree_of(path)?;
        let mut inside = path.ancestors().take_while(|it| *it != top);
        inside.find(|it| it.join(".git").exists() && !self.ignores(it))
    }

    /// Whether git would never commit `path`, of which each worktree then has a copy of its own.
    pub fn ignores(&self, path: &Path) -> bool {
        let git = Git::at(self.worktree_of(path).unwrap_or(&self.root));
        path.starts_with(&self.common_dir)
            || git.succeeds(&["check-ignore", "-q", &path.to_string_lossy()])
    }
}

impl Config {
    fn read(git: &Git) -> Result<Self, Failure> {
        let entries = git.list(&["config", "--list", "-z"])?;
        let pairs = entries
            .iter()
            .map(|it| it.split_once('\n').unwrap_or((it, "true")));
        Ok(Self(
            pairs.map(|(k, v)| (k.to_owned(), v.to_owned())).collect(),
        ))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).map(is_true)
    }

    /// Each remote's name and address, with `origin` and then `upstream` first.
    pub fn remotes(&self) -> Vec<(&str, &str)> {
        let mut remotes = Vec::from_iter(self.0.iter().filter_map(|(key, url)| {
            let name = key.strip_prefix("remote.")?.strip_suffix(".url")?;
            Some((name, url.as_str()))
        }));
        remotes.sort_by_key(|&(name, _)| (name != "origin", name != "upstream", name));
        remotes
    }

    /// The remote that work is landed on.
    pub fn remote(&self) -> Option<&str> {
        self.remotes().first().map(|(name, _)| *name)
    }

    fn name(&self, place: &str, hops: u8) -> String {
        match (self.get("fencepost.name"), self.remotes().first()) {
            (Some(name), _) => name.trim_matches('/').to_owned(),
            (None, Some((_, url))) => name_at(url, hops),
            (None, None) => last_parts(place, 1),
        }
    }
}

/// What the repository at `address` is called. A clone of a clone on disk goes by the first one.
pub fn name_at(address: &str, hops: u8) -> String {
    let path = Path::new(address.trim_start_matches("file://"));
    let on_disk = hops > 0 && path.is_absolute() && path.is_dir();
    match on_disk.then(|| Config::read(&Git::apart(path))) {
        Some(Ok(config)) if config.flag("core.bare") == Some(false) => {
            config.name(address, hops - 1)
        }
        _ => last_parts(address, 1),
    }
}

/// The end of a repository's address, which is the same over SSH, HTTPS and a local path.
pub fn last_parts(address: &str, count: usize) -> String {
    let address = address.trim_end_matches('/').trim_end_matches(".git");
    let parts = Vec::from_iter(address.trim_end_matches('/').split(['/', ':']));
    let last = &parts[parts.len().saturating_sub(count)..];
    last.join("/").to_lowercase()
}

pub fn bad_config(detail: String) -> Failure {
    Failure::Coded(BAD_SETTING, "bad_config", detail)
}

fn is_true(value: &str) -> bool {
    matches!(&*value.to_lowercase(), "1" | "true" | "yes" | "on")
}

fn worktrees(git: &Git, root: &Path) -> Result<Vec<PathBuf>, Failure> {
    let listed = git.list(&["worktree", "list", "--porcelain", "-z"])?;
    // A bare repository is listed too, with the word `bare` on the next line.
    let entries = listed.windows(2).filter(|pair| pair[1] != "bare");
    let tops = entries.filter_map(|pair| pair[0].strip_prefix("worktree "));
    let tops = tops.filter_map(|top| Path::new(top).canonicalize().ok());
    let others = tops.filter(|top| top != root && top.join(".git").exists());
    Ok([root.to_owned()].into_iter().chain(others).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_address_of_a_repository_gives_one_name() {
        for address in [
            "git@example.com:team/App.git",
            "example.com:app",
            "https://user:password@example.com/team/app/",
            "/srv/app.git/",
            "/home/me/app/.git",
        ] {
            assert_eq!(super::last_parts(address, 1), "app", "{address}");
        }
    }
}
