//! `run`: a command under a lease.

mod job;
mod supervisor;
mod terminal;
pub mod watchdog;

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};

use clap::Args;
use fencepost::{Client, Error, Lease, LeaseSet};
use nix::sys::signal::Signal;

use self::job::Job;
use self::supervisor::{Supervisor, ended_by_job};
use self::watchdog::Watchdog;
use crate::args::duration;
use crate::exit::Failure;
use crate::ledger;
use crate::output::Output;
use crate::signals::{self, Inbox};
use crate::waiting::Wanted;
use crate::{grants, text};

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    wanted: Wanted,
    /// Hold any one of the leases, not all
    #[arg(long, conflicts_with = "shared")]
    claim: bool,
    /// If the command succeeds, mark the lease finished, so that nobody acquires it again
    #[arg(long, conflicts_with = "shared")]
    complete: bool,
    #[command(flatten)]
    job: JobArgs,
}

#[derive(Args)]
pub struct JobArgs {
    /// Stop the command once it has run this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_hold: Option<Duration>,
    /// The time from TERM to KILL, up to a third of --ttl [default: a quarter, up to 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    grace: Option<Duration>,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(client: &Client, out: Output, args: &RunArgs) -> Result<(), Failure> {
    let obtain = |inbox: &Inbox| args.wanted.obtain(client, args.claim, out, inbox);
    let plan = Plan {
        job: &args.job,
        ttl: args.wanted.terms.ttl,
        complete: args.complete,
        variables: Vec::new(),
    };
    under(client, out, plan, obtain)
}

/// A job, and what goes with it besides its leases.
pub struct Plan<'a> {
    pub job: &'a JobArgs,
    pub ttl: Duration,
    pub complete: bool,
    pub variables: Vec<(&'static str, String)>,
}

/// Runs a job under the leases that `obtain` gives.
pub fn under(
    client: &Client,
    out: Output,
    plan: Plan<'_>,
    obtain: impl FnOnce(&Inbox) -> Result<LeaseSet, Failure>,
) -> Result<(), Failure> {
    let args = plan.job;
    let grace = grace(args, plan.ttl)?;
    let inbox = Inbox::open()?;
    let leases = obtain(&inbox)?;
    leases
        .iter()
        .try_for_each(Lease::ensure_live)
        .map_err(Error::from)?;

    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    command.envs(grants::variables(&leases[0]));
    command.envs(plan.variables);
    command.env("FENCEPOST_URL", client.url());
    command.env(ledger::INSIDE_RUN, leases.token().to_string());
    let watchdog = Watchdog::start(grace)?;
    let mut job = Job::start(command, inbox)?;
    let hold_until = args.max_hold.map(|hold| Instant::now() + hold);
    let verdict = Supervisor::new(&leases, grace, hold_until, watchdog).see_out(&mut job);

    // The job's processes are gone, so another holder may start.
    signals::exit_on_signal();
    let outcome = verdict
        .and_then(|()| job.outcome())
        .and_then(|()| finish(out, &leases, plan.complete));
    for lease in leases.iter() {
        ledger::remove(&lease.grant().credentials());
    }
    drop(leases);
    job.pass_on(Signal::SIGINT);
    outcome
}

fn grace(args: &JobArgs, ttl: Duration) -> Result<Duration, Failure> {
    match args.grace {
        // Renewal starts with two thirds left, and needs time before TERM does.
        Some(grace) if grace > ttl / 3 => {
            let most = text::span((ttl / 3).as_millis() as u64);
            let detail = format!("--grace can be a third of --ttl at most, here {most}.");
            Err(Failure::Usage(detail))
        }
        Some(grace) => Ok(grace),
        None => Ok((ttl / 4).min(Duration::from_secs(5))),
    }
}

/// Ends the grants of a job that succeeded. A refusal shows that the job outlived its lease.
fn finish(out: Output, leases: &LeaseSet, complete: bool) -> Result<(), Failure> {
    if complete {
        let complete = |lease: &Lease| match lease.complete() {
            Err(error) if error.code() == "lease_completed" => Ok(()),
            outcome => outcome,
        };
        return Ok(leases.iter().try_for_each(complete)?);
    }
    if let Err(error) = leases.release()
        && !matches!(error, Error::Fenced(_))
    {
        out.note(&format!("{error} The lease is left to expire."));
        leases.iter().for_each(Lease::detach);
        return Ok(());
    }
    let mut kept = leases.iter().filter(|lease| !ended_by_job(lease));
    let lost = kept.find_map(Lease::lost);
    lost.map_or(Ok(()), |why| Err(Error::from(why).into()))
}
