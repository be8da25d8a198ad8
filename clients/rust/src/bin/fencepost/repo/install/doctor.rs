//! What the repository is called, which hooks are in place, and when they last ran.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use fencepost::{ClientBuilder, HolderFilter};
use serde::Serialize;

use super::files::contains;
use super::husky;
use super::scripts::{self, GIT_HOOKS};
use super::settings::{Settings, codex_root};
use crate::exit::Failure;
use crate::output::Output;
use crate::repo::git::Git;
use crate::repo::hosts::Host;
use crate::repo::notes::Note;
use crate::repo::repository::Repository;
use crate::text;

const INSTALL: &str = "Run `fencepost repo install`.";

#[derive(Serialize)]
pub struct Report {
    prefix: String,
    branch: String,
    hooks: Vec<Row>,
    /// What is wrong, and how to mend it.
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    worktree: String,
    host: &'static str,
    state: &'static str,
    last_ran_at: Option<u64>,
}

/// A state other than "in place", and what to do about it.
type Flaw = (&'static str, String);

impl Report {
    pub fn new(repo: &Repository, client: ClientBuilder, hosts: &[&Host]) -> Self {
        let mut report = Self {
            prefix: repo.prefix.clone(),
            branch: repo.trunk().branch,
            hooks: Vec::new(),
            problems: Vec::new(),
        };
        for worktree in &repo.worktrees {
            for host in hosts {
                let flaw = agents(repo, worktree, host).err();
                report.add(repo, worktree, host.name, flaw);
            }
            report.add(repo, worktree, "git", gits(repo, worktree).err());
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        if !std::env::split_paths(&path).any(|it| it.join("fencepost").is_file()) {
            let problem = "The hooks cannot run, because fencepost is not on PATH.";
            report.problems.push(problem.to_owned());
        }
        let ask = || {
            repo.ttl().and(repo.keep())?;
            let client = repo.connect(client)?;
            Ok::<_, Failure>(client.holders(HolderFilter::under(&repo.prefix))?)
        };
        if let Some((why, _)) = ask().err().and_then(|failure| failure.describe()) {
            report.problems.push(format!("No hold can be taken: {why}"));
        }
        report
    }

    fn add(&mut self, repo: &Repository, worktree: &Path, host: &'static str, flaw: Option<Flaw>) {
        let ran = Note::hook_ran(repo, host, worktree).written_at();
        let ran = ran.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        self.hooks.push(Row {
            worktree: worktree.display().to_string(),
            host,
            state: flaw.as_ref().map_or("in place", |(state, _)| state),
            last_ran_at: ran.map(|it| it.as_millis() as u64),
        });
        let advice = flaw.map(|(_, advice)| advice);
        let new = advice.filter(|it| !self.problems.contains(it));
        self.problems.extend(new);
    }

    pub fn print(&self, out: Output) -> Result<(), Failure> {
        if out.json {
            return out.json(self);
        }
        let Self { prefix, branch, .. } = self;
        let name = prefix.strip_prefix("repos/").unwrap_or(prefix);
        let name = name.trim_end_matches('/');
        let summary = format!(
            "This repository is called {name}, and work lands on {branch}. Agents need \
             FENCEPOST_URL, and in FENCEPOST_KEY a key for {prefix}."
        );
        out.done(&(), &summary)?;
        let heading = ["WORKTREE", "HOST", "HOOKS", "LAST RAN"];
        out.table(&self.hooks, heading, |row| {
            let ran = row.last_ran_at.map_or("never".to_owned(), text::instant);
            [row.worktree.clone(), row.host.into(), row.state.into(), ran]
        })?;
        self.problems.iter().try_for_each(|it| out.done(&(), it))
    }
}

fn agents(repo: &Repository, worktree: &Path, host: &Host) -> Result<(), Flaw> {
    let unreadable = |it: Failure| ("unreadable", it.describe().unwrap_or_default().0);
    let of_user = Settings::of_user(repo, host).map_err(unreadable)?;
    let root = codex_root(repo).filter(|_| host.name == "codex");
    let settings = Settings::read(root.unwrap_or(worktree), host).map_err(unreadable)?;
    let everywhere = of_user.is_some_and(|it| it.has_hooks());
    if !settings.has_hooks() && (settings.has_any_hook() || !everywhere) {
        let path = settings.path.display();
        let advice = match settings.is_tracked() {
            true => format!("Git tracks {path}. Commit it with the hooks, and merge that there."),
            false => INSTALL.to_owned(),
        };
        let state = if settings.has_any_hook() {
            "outdated"
        } else {
            "missing"
        };
        return Err((state, advice));
    }
    match host.name {
        // It looks for no hooks in a worktree without this directory.
        "codex" if !worktree.join(".codex").is_dir() => Err(("missing", INSTALL.to_owned())),
        "codex" if !codex_trusts(&settings.path, host) => {
            let advice = "Codex skips hooks until you trust them. Start it, and enter /hooks.";
            Err(("not trusted", advice.to_owned()))
        }
        "gemini" if !everywhere => {
            let advice = "Gemini CLI has no hooks when started in a subdirectory. Once it has \
                          made ~/.gemini, run `fencepost repo install` again.";
            Err(("at the top only", advice.to_owned()))
        }
        _ => Ok(()),
    }
}

/// Codex lists what it trusts as `FILE:event_name:…`.
fn codex_trusts(hooks: &Path, host: &Host) -> bool {
    let home = std::env::var_os("CODEX_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".codex")));
    let config = home.unwrap_or_default().join("config.toml");
    host.events.iter().all(|(event, ..)| {
        let snake = |c: char| {
            c.is_uppercase()
                .then_some('_')
                .into_iter()
                .chain(c.to_lowercase())
        };
        let event = String::from_iter(event.chars().flat_map(snake).skip(1));
        contains(&config, &format!("{}:{event}:", hooks.display()))
    })
}

fn gits(repo: &Repository, worktree: &Path) -> Result<(), Flaw> {
    let place = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
    let hooks = PathBuf::from(Git::at(worktree).read(&place).unwrap_or_default());
    let elsewhere = repo.config.get("core.hookspath");
    let husky = husky::scripts(repo, worktree).filter(|_| elsewhere.is_some());
    let runs = |name: &&str| match &husky {
        Some(scripts) => repo.config.get(husky::INSTALLED).is_some() && husky::runs(scripts, name),
        None => scripts::runs(&hooks, name),
    };
    let advice = match elsewhere.filter(|_| husky.is_none()) {
        // Without post-checkout, only new worktrees lack anything.
        _ if GIT_HOOKS[..2].iter().all(runs) => return Ok(()),
        Some(directory) => format!(
            "Git's hooks were NOT set up, because core.hooksPath is {directory}. Call `fencepost \
             repo hook pre-commit` and `fencepost repo hook pre-push` from the hooks there."
        ),
        None => INSTALL.to_owned(),
    };
    Err(("missing", advice))
}
