//! `git land`: from commits in a worktree to commits on the branch, in one step.
//!
//! The work runs as a job of `git run`, so that it is stopped if the branch's lease is lost.

use std::ffi::OsString;
use std::io;
use std::process::Command;

use clap::{Args, FromArgMatches};
use fencepost::ClientBuilder;

use super::held::{Held, Target};
use crate::exit::{Failure, REFUSED};
use crate::output::Output;
use crate::repo::identity::Identity;
use crate::repo::repository::Repository;
use crate::run::JobArgs;

#[derive(Args)]
pub struct LandArgs {
    /// The branch on the remote [default: git config fencepost.branch, or the remote's default]
    branch: Option<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    check: Check,
}

#[derive(Args)]
pub struct Check {
    /// A command that must succeed after the rebase [default: git config fencepost.check]
    #[arg(last = true)]
    check: Vec<OsString>,
}

pub fn land(
    repo: &Repository,
    client: ClientBuilder,
    out: Output,
    args: &LandArgs,
) -> Result<(), Failure> {
    committed(repo)?;
    let program = std::env::current_exe().map_err(Failure::io("find this program"))?;
    let mut words = vec!["land".into(), "--".into(), program.into_os_string()];
    words.extend(out.json.then(|| "--json".into()));
    words.extend(["git", "land-held", "--"].map(OsString::from));
    words.extend(args.check.check.iter().cloned());
    let job = JobArgs::augment_args(clap::Command::new("land")).try_get_matches_from(words);
    let job = job.and_then(|matches| JobArgs::from_arg_matches(&matches));
    let job = job.map_err(|error| Failure::Usage(error.to_string()))?;
    let branch = args.branch.clone().unwrap_or_else(|| repo.trunk().branch);
    args.target.hold(repo, client, out, &branch, &job)
}

pub fn finish(held: &Held, out: Output, check: &Check) -> Result<(), Failure> {
    let (repo, git) = (&held.repo, &held.repo.git);
    if let Some(tip) = held.known_tip().filter(|tip| !git.is_ancestor(tip, "HEAD")) {
        let mut rebase = git.command(&["rebase", "--quiet", "--no-autostash", &tip]);
        if !succeeds(&mut rebase)? {
            repo.refuse_unfinished()?;
            return Err(refusal("git", "git did not rebase, and says why above."));
        }
    }
    let commit = committed(repo)?;
    let configured = repo.config.get("fencepost.check");
    let configured = configured.map(|script| ["sh", "-c", script].map(OsString::from));
    let words = match &configured {
        Some(words) if check.check.is_empty() => &words[..],
        _ => &check.check,
    };
    if let [program, arguments @ ..] = words {
        let mut command = Command::new(program);
        if check.check.is_empty() {
            command.current_dir(&repo.root);
        }
        if !succeeds(command.args(arguments))? {
            return Err(refusal("check_failed", "The check failed."));
        }
    }
    let replayed = held.push(&commit, false, true)?;
    let released = held.release_landed(out, &commit, Some(&Identity::of_command(repo)));
    held.report(out, &commit, replayed, &released)
}

/// `HEAD`, if that is all there is. Otherwise the check would pass something else than is pushed.
fn committed(repo: &Repository) -> Result<String, Failure> {
    repo.refuse_unfinished()?;
    let changed = [
        "status",
        "--porcelain",
        "-uno",
        "--ignore-submodules",
        "--no-renames",
        "-z",
    ];
    if let Some(entry) = repo.git.list(&changed)?.first() {
        let path = entry.get(3..).unwrap_or_default();
        let why = format!("Commit your changes first, such as those to {path}.");
        return Err(refusal("uncommitted", &why));
    }
    let head = repo.git.commit("HEAD");
    head.ok_or_else(|| refusal("uncommitted", "There is no commit yet."))
}

/// Standard output is kept for the answer.
fn succeeds(command: &mut Command) -> Result<bool, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.stdout(io::stderr()).status();
    let status = status.map_err(|error| Failure::CannotStart(program, error))?;
    Ok(status.success())
}

fn refusal(code: &'static str, why: &str) -> Failure {
    Failure::Coded(REFUSED, code, format!("{why} Nothing was pushed."))
}
