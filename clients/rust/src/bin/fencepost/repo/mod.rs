//! `repo`: leases on the paths of a git repository, and the hooks that take and check them.

mod agent;
pub mod git;
pub mod guard;
pub mod handover;
mod holder;
mod hosts;
pub mod identity;
mod install;
pub mod names;
pub mod notes;
mod obstacle;
mod record;
mod release;
pub mod repository;
mod reserve;
pub mod service;
mod status;
mod work;

use std::path::Path;
use std::time::Duration;

use clap::Subcommand;
use clap::builder::PossibleValuesParser;
use fencepost::ClientBuilder;

use self::hosts::HOSTS;
use self::notes::Note;
use self::repository::Repository;
use crate::exit::Failure;
use crate::output::Output;

#[derive(Subcommand)]
pub enum RepoCommand {
    /// Hold paths in every worktree and clone, all of them or none
    Reserve(reserve::ReserveArgs),
    /// Give up holds on paths
    Release(release::ReleaseArgs),
    /// Show who holds what, and why
    Status(status::StatusArgs),
    /// Set up the hooks of coding agents and of git
    Install(install::InstallArgs),
    /// Undo install
    Uninstall,
    /// Show the repository's name, which hooks are in place, and when they last ran
    Doctor,
    /// Do the work of one hook. Agents and git call this
    Hook {
        /// Who is calling
        #[arg(value_parser = PossibleValuesParser::new(HOSTS.map(|it| it.name).into_iter().chain(install::GIT_HOOKS)))]
        caller: String,
        /// What git passes to the hook, or the one .git directory that an agent's hook is for
        args: Vec<String>,
    },
}

pub fn dispatch(client: ClientBuilder, out: Output, command: &RepoCommand) -> Result<(), Failure> {
    let repo = || Repository::at(Path::new("."));
    let owning = |paths: &[String]| {
        service::refuse_in_sandbox()?;
        repo()?.owning(paths)
    };
    let briefly = client.clone().retry_for(Duration::from_secs(3));
    match command {
        RepoCommand::Reserve(args) => {
            let repo = &owning(&args.paths)?;
            reserve::reserve(repo, &repo.connect(client)?, out, args)
        }
        RepoCommand::Release(args) => {
            release::release(&owning(&args.paths)?, &client.build()?, out, args)
        }
        RepoCommand::Status(args) => {
            let repo = &owning(args.path.as_slice())?;
            status::status(repo, &repo.connect(client)?, out, args)
        }
        RepoCommand::Install(args) => install::install(&repo()?, briefly, out, args),
        RepoCommand::Uninstall => install::uninstall(&repo()?, out),
        RepoCommand::Doctor => install::doctor(&repo()?, briefly, out),
        RepoCommand::Hook { caller, args } => {
            if let Some(host) = HOSTS.iter().find(|host| host.name == caller) {
                return agent::run(client, out, host, args.first().map(Path::new));
            }
            let repo = &repo()?;
            Note::hook_ran(repo, "git", &repo.root).write("")?;
            let verdict = match caller.as_str() {
                "pre-commit" => guard::pre_commit(repo, briefly),
                "pre-push" => guard::pre_push(repo, briefly),
                _ => install::into_new_worktree(repo),
            };
            repo.unless_failing_open(out, verdict)
        }
    }
}
