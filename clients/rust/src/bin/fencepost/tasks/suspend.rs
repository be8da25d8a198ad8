//! `suspend`.

use std::time::Duration;

use clap::{ArgGroup, Args};
use fencepost::{Client, IfExists, Suspend};

use super::{from_arguments, ids};
use crate::args::{LeaseName, Proof, duration};
use crate::exit::Failure;
use crate::ledger;
use crate::output::Output;

#[derive(Args)]
#[command(group(ArgGroup::new("wake").args(["delay", "until", "child"]).required(true).multiple(true)))]
pub struct SuspendArgs {
    #[command(flatten)]
    lease: LeaseName,
    #[command(flatten)]
    proof: Proof,
    /// It is ready again after this long at the latest
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    delay: Option<Duration>,
    /// Wait until this lease is completed, or this task has finished in any way (repeatable)
    #[arg(long, value_name = "LEASE")]
    until: Vec<String>,
    /// Add this task, as `tasks add` takes it, and wait until it has finished (repeatable)
    #[arg(long, value_name = "ITEM")]
    child: Vec<String>,
    /// The queue of the children [default: the task's own]
    #[arg(long, requires = "child")]
    queue: Option<String>,
    /// What to do if a child's id exists with another payload
    #[arg(long, value_enum, default_value = "refuse", requires = "child")]
    if_exists: IfExists,
}

pub fn suspend(client: &Client, out: Output, args: &SuspendArgs) -> Result<(), Failure> {
    let grant = args.proof.of(&args.lease.name);
    let mut how = Suspend::new().until(&args.until).if_exists(args.if_exists);
    if let Some(delay) = args.delay {
        how = how.delay(delay);
    }
    if !args.child.is_empty() {
        let queue = args.queue.as_deref().unwrap_or(ids::split(&grant.lease).0);
        how = how.children(queue, from_arguments(queue, &args.child)?);
    }
    let suspended = ledger::end(&grant, || client.suspend(&grant, &how))?;
    let (lease, status) = (&grant.lease, &suspended.status);
    out.done(
        &suspended,
        &format!("Suspended {lease}. The task is {status}."),
    )
}
