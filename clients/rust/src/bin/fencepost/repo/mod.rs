//! `repo`: leases on the paths of a git repository, and the hooks that take and check them.

mod agent_hook;
mod editing;
mod git_hooks;
mod holder;
mod hosts;
mod identity;
mod install;
mod names;
mod obstacle;
mod record;
mod repository;
mod reserve;
mod status;

use std::path::Path;
use std::time::Duration;

use clap::Subcommand;
use clap::builder::PossibleValuesParser;
use fencepost::{ClientBuilder, Error};

use self::hosts::HOSTS;
pub use self::repository::Repository;
use crate::exit::Failure;
use crate::output::Output;

#[derive(Subcommand)]
pub enum RepoCommand {
    /// Hold paths in every worktree and clone, all of them or none
    Reserve(reserve::ReserveArgs),
    /// Give up holds on paths
    Release(reserve::UnreserveArgs),
    /// Show who holds what, and why
    Status(status::StatusArgs),
    /// Set up the hooks of coding agents and of git
    Install(install::InstallArgs),
    /// Undo install
    Uninstall,
    /// Do the work of one hook. Agents and git call this
    Hook {
        /// Who is calling
        #[arg(value_parser = PossibleValuesParser::new(HOSTS.map(|it| it.name).into_iter().chain(install::GIT_HOOKS)))]
        caller: String,
        /// What git passes to the hook
        args: Vec<String>,
    },
}

pub fn dispatch(client: ClientBuilder, out: Output, command: &RepoCommand) -> Result<(), Failure> {
    let repo = || Repository::at(Path::new("."));
    match command {
        RepoCommand::Reserve(args) => reserve::reserve(&repo()?, &client.build()?, out, args),
        RepoCommand::Release(args) => reserve::release(&repo()?, &client.build()?, out, args),
        RepoCommand::Status(args) => status::status(&repo()?, &client.build()?, out, args),
        RepoCommand::Install(args) => install::install(&repo()?, out, args),
        RepoCommand::Uninstall => install::uninstall(&repo()?, out),
        RepoCommand::Hook { caller, .. } => {
            if let Some(host) = HOSTS.iter().find(|host| host.name == caller) {
                return agent_hook::run(client, out, host);
            }
            let (repo, client) = (&repo()?, client.retry_for(Duration::from_secs(3)));
            let verdict = match caller.as_str() {
                "pre-commit" => git_hooks::pre_commit(repo, client),
                "pre-push" => git_hooks::pre_push(repo, client),
                _ => install::into_new_worktree(repo),
            };
            unless_failing_open(repo, out, verdict)
        }
    }
}

/// A hook that cannot ask the service refuses, unless the user has said otherwise.
fn unless_failing_open(
    repo: &Repository,
    out: Output,
    verdict: Result<(), Failure>,
) -> Result<(), Failure> {
    let Err(failure @ Failure::Client(error)) = &verdict else {
        return verdict;
    };
    let cause = &error.problem().detail;
    let unasked = matches!(error, Error::Unavailable(_) | Error::Config(_))
        || matches!(error.code(), "not_configured" | "quota_exceeded");
    if unasked && repo.fails_open() {
        out.note(&format!("Going on unchecked. {cause}"));
        return Ok(());
    }
    let detail = format!(
        "Fencepost could not check who holds these files. {cause} Try again in a moment. If this \
         lasts, tell the user, who can mend it or set `git config fencepost.failOpen true`."
    );
    match unasked {
        true => Err(Failure::Coded(failure.exit_code(), "unchecked", detail)),
        false => verdict,
    }
}
