//! `acquire`, `claim`, `renew`, `release` and `fail`: a grant that outlives the command.

use std::time::Duration;

use clap::Args;
use fencepost::{Client, Grant, Lease, Retry, Task};
use serde::Serialize;
use serde_json::json;

use crate::args::{LeaseName, Proof, Successor, duration, ttl};
use crate::exit::Failure;
use crate::ledger::end;
use crate::output::Output;
use crate::signals::Inbox;
use crate::waiting::Wanted;
use crate::{tasks, text};

#[derive(Args)]
pub struct AcquireArgs {
    #[command(flatten)]
    wanted: Wanted,
    /// Print shell commands that set FENCEPOST_LEASE, FENCEPOST_TOKEN and FENCEPOST_SECRET
    #[arg(long, conflicts_with = "json")]
    export: bool,
}

#[derive(Args)]
#[command(mut_arg("leases", |it| it.required(false).required_unless_present("queue")))]
pub struct ClaimArgs {
    #[command(flatten)]
    acquire: AcquireArgs,
    /// Claim the next task of this queue, in place of a LEASE
    #[arg(long, conflicts_with = "leases")]
    queue: Option<String>,
    /// Claim up to this many tasks, under one token
    #[arg(long, value_name = "N", conflicts_with_all = ["leases", "export"])]
    limit: Option<usize>,
    /// Exit 73 once no task is ready, delayed or running
    #[arg(long, conflicts_with = "leases")]
    until_drained: bool,
}

#[derive(Args)]
pub struct FailArgs {
    #[command(flatten)]
    lease: LeaseName,
    #[command(flatten)]
    proof: Proof,
    /// What went wrong
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error: String,
    /// The delay before the next attempt [default: the task's own]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    retry: Option<Duration>,
    /// Do not try the task again
    #[arg(long = "final", conflicts_with = "retry")]
    is_final: bool,
}

#[derive(Args)]
pub struct RenewArgs {
    #[command(flatten)]
    lease: LeaseName,
    #[command(flatten)]
    proof: Proof,
    /// How long from now [default: the grant's own]
    #[arg(long, value_name = "DURATION", value_parser = ttl)]
    ttl: Option<Duration>,
}

#[derive(Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    lease: LeaseName,
    #[command(flatten)]
    proof: Proof,
    /// Mark the lease finished, so that nobody acquires it again
    #[arg(long, conflicts_with = "reserve_for")]
    complete: bool,
    #[command(flatten)]
    successor: Successor,
}

/// The variables through which a grant reaches other commands.
pub fn variables(lease: &Lease) -> Vec<(&'static str, String)> {
    let mut variables = vec![
        ("FENCEPOST_LEASE", lease.name().to_owned()),
        ("FENCEPOST_TOKEN", lease.token().to_string()),
        ("FENCEPOST_SECRET", lease.secret().to_owned()),
    ];
    if let Some(task) = &lease.grant().task {
        let queue = lease.name().strip_suffix(&task.id).unwrap_or_default();
        let as_json = || task.payload.iter().map(|it| it.get()).collect();
        variables.extend([
            ("FENCEPOST_QUEUE", queue.to_owned()),
            ("FENCEPOST_TASK", task.id.clone()),
            ("FENCEPOST_ATTEMPT", task.attempt.to_string()),
            (
                "FENCEPOST_PAYLOAD",
                tasks::payload_text(task).unwrap_or_else(as_json),
            ),
        ]);
    }
    variables
}

pub fn acquire(client: &Client, out: Output, args: &AcquireArgs, any: bool) -> Result<(), Failure> {
    let leases = args.wanted.obtain(client, any, out, &Inbox::open()?)?;
    hand_out(out, &leases, args.export, leases.len() > 1)
}

pub fn claim(client: &Client, out: Output, args: &ClaimArgs) -> Result<(), Failure> {
    let Some(queue) = &args.queue else {
        return acquire(client, out, &args.acquire, true);
    };
    let request = client.claim_tasks(queue, args.limit.unwrap_or(1));
    let request = request.until_drained(args.until_drained);
    let (wanted, inbox) = (&args.acquire.wanted, &Inbox::open()?);
    let tasks: Vec<Task> = wanted.wait(queue.clone(), request, |it| it.acquire(), out, inbox)?;
    let leases = Vec::from_iter(tasks.into_iter().map(Lease::from));
    hand_out(out, &leases, args.acquire.export, args.limit.is_some())
}

/// Prints the grants, and leaves them to whoever reads that.
fn hand_out(out: Output, leases: &[Lease], export: bool, as_list: bool) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Several<'a> {
        token: u64,
        secret: &'a str,
        grants: Vec<&'a Grant>,
    }
    let grants: Vec<&Grant> = leases.iter().map(Lease::grant).collect();
    if export {
        let quoted = |(name, value): (_, String)| {
            format!("export {name}='{}'", value.replace('\'', r"'\''"))
        };
        let lines = Vec::from_iter(variables(&leases[0]).into_iter().map(quoted));
        out.value(&lines.join("\n"))?;
    } else if !out.json {
        let heading = ["LEASE", "HOLDER", "TOKEN", "LEFT", "SECRET"];
        out.table(&grants, heading, |grant| {
            [
                grant.lease.clone(),
                grant.holder.clone(),
                grant.token.to_string(),
                text::span(grant.remaining_ms),
                grant.secret.expose().to_owned(),
            ]
        })?;
    } else if as_list {
        let (token, secret) = (leases[0].token(), leases[0].secret());
        out.json(&Several {
            token,
            secret,
            grants,
        })?;
    } else {
        out.json(grants[0])?;
    }
    // Only now: a grant that could not be printed is of use to nobody, and is released.
    leases.iter().for_each(Lease::detach);
    Ok(())
}

pub fn renew(client: &Client, out: Output, args: &RenewArgs) -> Result<(), Failure> {
    let grant = client.renew(&args.proof.of(&args.lease.name), args.ttl)?;
    let left = text::span(grant.remaining_ms);
    out.done(&grant, &format!("Renewed {}: {left} left.", grant.lease))
}

pub fn release(client: &Client, out: Output, args: &ReleaseArgs) -> Result<(), Failure> {
    let grant = args.proof.of(&args.lease.name);
    let send = || {
        if args.complete {
            return client.complete(&grant);
        }
        client.release(&grant, args.successor.reservation().as_ref())
    };
    let released = end(&grant, send)?;
    let mut answer = json!(released);
    answer["released"] = json!(true);
    let verb = if args.complete {
        "Completed"
    } else {
        "Released"
    };
    out.done(&answer, &format!("{verb} {}.", grant.lease))
}

pub fn fail(client: &Client, out: Output, args: &FailArgs) -> Result<(), Failure> {
    let grant = args.proof.of(&args.lease.name);
    let retry = match args.retry {
        Some(delay) => Retry::After(delay),
        None if args.is_final => Retry::Never,
        None => Retry::AsUsual,
    };
    let failed = end(&grant, || client.fail(&grant, &args.error, retry))?;
    let (lease, attempt, status) = (&grant.lease, failed.attempt, &failed.status);
    out.done(
        &failed,
        &format!("Attempt {attempt} of {lease} failed. The task is {status}."),
    )
}
