//! `git land`, `git run` and `git push`: a branch that only its lease's latest holder can push to.

mod fence;
mod held;
mod land;

use std::path::Path;

use clap::{Args, Subcommand};
use fencepost::ClientBuilder;

use self::held::{Held, Target};
use crate::exit::Failure;
use crate::output::Output;
use crate::repo::repository::Repository;
use crate::repo::service::refuse_in_sandbox;
use crate::run::JobArgs;

#[derive(Subcommand)]
pub enum GitCommand {
    /// Take a branch, rebase on it, run a check, push, and release the holds on what landed
    Land(land::LandArgs),
    /// Hold a branch's lease, fence out earlier holders, fetch the branch, and run a command
    Run(GitRunArgs),
    /// Inside `git run`: push to the branch, unless a later holder has fenced it
    Push(PushArgs),
    /// Print a hook for the remote that refuses every other push to a fenced branch
    PreReceive,
    /// What `git land` runs once it holds the branch
    #[command(hide = true)]
    LandHeld(land::Check),
}

#[derive(Args)]
pub struct GitRunArgs {
    /// The branch on the remote
    branch: String,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    job: JobArgs,
}

#[derive(Args)]
pub struct PushArgs {
    /// What to push
    #[arg(default_value = "HEAD")]
    commit: String,
    /// Let the branch lose commits, but none that it got after `git run` fetched it
    #[arg(long, short)]
    force: bool,
    /// Skip git's pre-push hook. The fence and the holds on files still apply
    #[arg(long)]
    no_verify: bool,
}

pub fn dispatch(client: ClientBuilder, out: Output, command: &GitCommand) -> Result<(), Failure> {
    let repo = || refuse_in_sandbox().and_then(|()| Repository::at(Path::new(".")));
    match command {
        GitCommand::Land(args) => land::land(&repo()?, client, out, args),
        GitCommand::Run(args) => args
            .target
            .hold(&repo()?, client, out, &args.branch, &args.job),
        GitCommand::Push(args) => push(&Held::here(repo()?, client)?, out, args),
        GitCommand::PreReceive => out.line(include_str!("pre-receive.sh").trim_end()),
        GitCommand::LandHeld(check) => land::finish(&Held::here(repo()?, client)?, out, check),
    }
}

fn push(held: &Held, out: Output, args: &PushArgs) -> Result<(), Failure> {
    let git = &held.repo.git;
    let commit = git.commit(&args.commit);
    let commit =
        commit.ok_or_else(|| Failure::Usage(format!("{:?} is no commit.", args.commit)))?;
    if git.commit("HEAD").as_ref() == Some(&commit) {
        held.repo.refuse_unfinished()?;
    }
    let replayed = held.push(&commit, args.force, !args.no_verify)?;
    let released = held.release_landed(out, &commit, None);
    held.report(out, &commit, replayed, &released)
}
