//! `git run` and `git push`: a branch that only its lease's latest holder can push to.

pub mod fence;
pub mod process;

use std::path::Path;

use clap::{Args, Subcommand};
use fencepost::{Client, ClientBuilder, Credentials};
use serde_json::json;

use self::fence::{Branch, Update};
use crate::exit::{BAD_SETTING, Failure};
use crate::output::Output;
use crate::repo::Repository;
use crate::run::{self, JobArgs, Plan};
use crate::waiting::{Terms, Wanted};

/// Set by `git run`, for `git push`.
const REMOTE: &str = "FENCEPOST_REMOTE";

#[derive(Subcommand)]
pub enum GitCommand {
    /// Hold a branch's lease, fence out earlier holders, fetch the branch, and run a command
    Run(GitRunArgs),
    /// Inside `git run`: push to the branch, unless a later holder has fenced it
    Push(PushArgs),
    /// Print a hook for the remote that refuses every other push to a fenced branch
    PreReceive,
}

#[derive(Args)]
pub struct GitRunArgs {
    /// The branch on the remote
    branch: String,
    /// The remote's name
    #[arg(long, default_value = "origin")]
    remote: String,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    job: JobArgs,
}

#[derive(Args)]
pub struct PushArgs {
    /// What to push
    #[arg(default_value = "HEAD")]
    commit: String,
    /// Let the branch lose commits. The fence still applies
    #[arg(long, short)]
    force: bool,
    /// Skip git's pre-push hook. The fence still applies
    #[arg(long)]
    no_verify: bool,
}

pub fn dispatch(client: ClientBuilder, out: Output, command: &GitCommand) -> Result<(), Failure> {
    match command {
        GitCommand::Run(args) => hold(&client.build()?, out, args),
        GitCommand::Push(args) => push(&client.build()?, out, args),
        GitCommand::PreReceive => out.line(include_str!("pre-receive.sh").trim_end()),
    }
}

fn hold(client: &Client, out: Output, args: &GitRunArgs) -> Result<(), Failure> {
    let repo = Repository::at(Path::new("."))?;
    let (git, remote, name) = (&repo.git, args.remote.as_str(), args.branch.as_str());
    // Any other spelling would be another lease and another fence.
    let spelled_out = ["refs/", &format!("{remote}/")].map(|it| name.starts_with(it));
    let checked = git.read(&["check-ref-format", "--branch", name]);
    if spelled_out.contains(&true) || !checked.is_ok_and(|checked| checked == name) {
        let detail = format!("{name:?} is not a branch's plain name, such as main.");
        return Err(Failure::Usage(detail));
    }
    git.read(&["remote", "get-url", "--", remote])?;
    let wanted = Wanted::new(vec![repo.branch_lease(name)], args.terms.clone());
    let plan = Plan {
        job: &args.job,
        ttl: args.terms.ttl,
        complete: false,
        variables: vec![(REMOTE, remote.to_owned())],
    };
    run::under(client, out, plan, |inbox| {
        let leases = wanted.obtain(client, false, out, inbox)?;
        let branch = Branch { git, remote, name };
        branch.stamp(leases.token())?;
        branch.fetch()?;
        Ok(leases)
    })
}

fn push(client: &Client, out: Output, args: &PushArgs) -> Result<(), Failure> {
    let repo = Repository::at(Path::new("."))?;
    let outside = || {
        let detail = "No branch of this repository is held here. \
                      Push from inside `fencepost git run BRANCH -- COMMAND`.";
        Failure::Coded(BAD_SETTING, "bad_config", detail.to_owned())
    };
    let grant = Credentials::from_env().map_err(|_| outside())?;
    let name = grant.lease.strip_prefix(&repo.branch_lease(""));
    let name = name.ok_or_else(outside)?;
    let (git, remote) = (&repo.git, &std::env::var(REMOTE).map_err(|_| outside())?);
    let revision = format!("{}^{{commit}}", args.commit);
    let commit = git.read(&["rev-parse", "--verify", "--end-of-options", &revision]);
    let update = Update {
        commit: commit.map_err(|_| Failure::Usage(format!("{:?} is no commit.", args.commit)))?,
        force: args.force,
        verify: !args.no_verify,
    };
    let branch = Branch { git, remote, name };
    // Anyone can read a token, so the secret has to show that this one is the caller's.
    let proved = client.verify(&grant).map_err(Failure::from);
    let replayed = match proved.and_then(|_| branch.push(grant.token, &update)) {
        Ok(()) => false,
        // This push, or an earlier one, may have landed without its answer getting back.
        Err(_) if matches!(branch.has(&update), Ok(true)) => true,
        Err(failure) => return Err(failure),
    };
    let commit = &update.commit;
    let sentence = if replayed {
        format!("{name} on {remote} already has {commit:.12}.")
    } else {
        format!("Pushed {commit:.12} to {name} on {remote}.")
    };
    let answer =
        json!({"branch": name, "commit": commit, "token": grant.token, "replayed": replayed});
    out.done(&answer, &sentence)
}
