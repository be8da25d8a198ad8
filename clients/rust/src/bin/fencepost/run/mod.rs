//! `run`: a command under a lease.

mod children;
mod job;
mod supervisor;
mod terminal;
pub mod watchdog;

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clap::Args;
use fencepost::{Client, Error, Lease, LeaseSet};
use nix::sys::signal::Signal;

pub use self::job::Job;
pub use self::supervisor::ended_by_job;
use self::supervisor::{Supervisor, first_deadline};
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
    pub command: Vec<OsString>,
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
    let grace = args.grace(plan.ttl)?;
    let inbox = Inbox::open()?;
    let signal = signals::raise_on_ending(&Arc::default())?;
    let leases = obtain(&inbox)?;
    let mut command = args.command(client, &leases[0], |argument| argument);
    command.envs(plan.variables);
    let (job, outcome) = args.supervise(&leases, grace, command, |it| Job::start(it, inbox))?;

    // The job's processes are gone, so another holder may start.
    signals::exit_on_signal();
    let outcome = outcome.and_then(|()| match signal.load(Ordering::SeqCst) {
        // A job that is asked to end may exit 0 with its work half done.
        number @ 1.. if plan.complete && !leases.iter().all(ended_by_job) => {
            Err(Failure::signal(number as i32))
        }
        _ => finish(out, &leases, plan.complete),
    });
    for lease in leases.iter() {
        ledger::remove(&lease.grant().credentials());
    }
    drop(leases);
    job.pass_on(Signal::SIGINT);
    outcome
}

impl JobArgs {
    pub fn grace(&self, ttl: Duration) -> Result<Duration, Failure> {
        match self.grace {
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

    /// The command, with `lease` in its environment and `fill` applied to each argument.
    pub fn command<'a>(
        &'a self,
        client: &Client,
        lease: &Lease,
        fill: impl Fn(&'a OsStr) -> &'a OsStr,
    ) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(self.command[1..].iter().map(|argument| fill(argument)));
        command.envs(grants::variables(lease));
        command.env("FENCEPOST_URL", client.url());
        command.env(ledger::INSIDE_RUN, lease.token().to_string());
        command
    }

    /// Starts a job under `leases`, and gives it with its outcome once all its processes are gone.
    pub fn supervise(
        &self,
        leases: &[Lease],
        grace: Duration,
        mut command: Command,
        start: impl FnOnce(Command) -> Result<Job, Failure>,
    ) -> Result<(Job, Result<(), Failure>), Failure> {
        leases
            .iter()
            .try_for_each(Lease::ensure_live)
            .map_err(Error::from)?;
        let watchdog = Watchdog::start(&mut command, grace, first_deadline(leases))
            .map_err(Failure::io("start the watchdog"))?;
        let mut job = start(command)?;
        let hold_until = self.max_hold.map(|hold| Instant::now() + hold);
        let verdict = Supervisor::new(leases, grace, hold_until, watchdog).see_out(&mut job);
        let outcome = verdict.and_then(|()| job.outcome());
        Ok((job, outcome))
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
