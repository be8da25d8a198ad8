//! A repository, its worktrees and its settings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::args;
use crate::exit::{BAD_SETTING, Failure};
use crate::git::process::{self, Git};

const DEFAULT_TTL: Duration = Duration::from_secs(600);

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
    /// What `git config` has, by lower-case key.
    config: HashMap<String, String>,
}

impl Repository {
    pub fn at(directory: &Path) -> Result<Self, Failure> {
        Self::find(directory)?.ok_or_else(|| {
            let detail = "This directory is not in a git repository.".to_owned();
            Failure::Coded(BAD_SETTING, "bad_config", detail)
        })
    }

    pub fn find(directory: &Path) -> Result<Option<Self>, Failure> {
        let places = [
            "--path-format=absolute",
            "--show-toplevel",
            "--git-common-dir",
        ];
        let mut ask = Git::at(directory).command(&["rev-parse"]);
        let places = match process::read(ask.args(places).env("LC_ALL", "C")) {
            Err(Failure::Coded(.., said)) if said.contains("not a git repository") => {
                return Ok(None);
            }
            other => other?,
        };
        let (root, common_dir) = places.split_once('\n').unwrap_or_default();
        let git = Git::at(Path::new(root));
        let entries = git.list(&["config", "--list", "-z"])?;
        let pairs = entries
            .iter()
            .map(|it| it.split_once('\n').unwrap_or((it, "true")));
        let config: HashMap<_, _> = pairs.map(|(k, v)| (k.to_owned(), v.to_owned())).collect();
        let name = match config.get("fencepost.name") {
            Some(name) => name.trim_matches('/').to_owned(),
            None => last_part(
                config
                    .get("remote.origin.url")
                    .map_or(common_dir, |url| url),
            ),
        };
        Ok(Some(Self {
            worktrees: worktrees(&git, Path::new(root))?,
            git,
            root: root.into(),
            common_dir: common_dir.into(),
            prefix: format!("repos/{name}/"),
            config,
        }))
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    /// How long a hold on a path outlives its last renewal.
    pub fn ttl(&self) -> Result<Duration, Failure> {
        let ttl = self.setting("fencepost.ttl").map(args::ttl);
        ttl.unwrap_or(Ok(DEFAULT_TTL)).map_err(|why| {
            let detail = format!("git config fencepost.ttl: {why}.");
            Failure::Coded(BAD_SETTING, "bad_config", detail)
        })
    }

    /// Whether the hooks let work go on while the service cannot be asked.
    pub fn fails_open(&self) -> bool {
        let variable = std::env::var("FENCEPOST_FAIL_OPEN").ok();
        let told = variable.as_deref().or(self.setting("fencepost.failopen"));
        matches!(told, Some("1" | "true" | "yes" | "on"))
    }

    /// The innermost worktree that `path` is in.
    pub fn worktree_of(&self, path: &Path) -> Option<&Path> {
        let around = self.worktrees.iter().filter(|top| path.starts_with(top));
        around
            .max_by_key(|top| top.as_os_str().len())
            .map(PathBuf::as_path)
    }
}

fn worktrees(git: &Git, root: &Path) -> Result<Vec<PathBuf>, Failure> {
    let listed = git.list(&["worktree", "list", "--porcelain", "-z"])?;
    let tops = listed.iter().filter_map(|it| it.strip_prefix("worktree "));
    let tops = tops.filter_map(|top| Path::new(top).canonicalize().ok());
    // A bare repository is listed too, and has no `.git`.
    let others = tops.filter(|top| top != root && top.join(".git").exists());
    Ok([root.to_owned()].into_iter().chain(others).collect())
}

/// The name in a repository's address, which is the same over SSH, HTTPS and a local path.
fn last_part(address: &str) -> String {
    let address = address.trim_end_matches('/').trim_end_matches(".git");
    let name = address.trim_end_matches('/').rsplit(['/', ':']).next();
    name.unwrap_or_default().to_lowercase()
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
            assert_eq!(super::last_part(address), "app", "{address}");
        }
    }
}
