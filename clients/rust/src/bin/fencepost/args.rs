//! The commands, and the arguments that several of them share.

use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use fencepost::{Credentials, Reservation};

use crate::{admin, exit, grants, history, put, reads, run};

/// Leases with fencing tokens. Set FENCEPOST_URL and FENCEPOST_KEY first.
#[derive(Parser)]
#[command(name = "fencepost", version, after_long_help = exit::HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON for programs, and errors as JSON on standard error
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// The service's address [default: $FENCEPOST_URL]
    #[arg(long, global = true, help_heading = "Global options")]
    pub url: Option<String>,
    /// How long one attempt may take
    #[arg(long, global = true, help_heading = "Global options")]
    #[arg(value_name = "DURATION", value_parser = duration, default_value = "15s")]
    pub timeout: Duration,
    /// How long to resend after a failure [default: 30s, and 3s to list or show]
    #[arg(long, global = true, help_heading = "Global options")]
    #[arg(value_name = "DURATION", value_parser = duration)]
    pub retry_for: Option<Duration>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Hold a lease while a command runs, and stop the command if the lease is lost
    Run(run::RunArgs),
    /// Wait for a lease, or for all of several, and print the grant
    Acquire(grants::AcquireArgs),
    /// Wait for any one of several leases, and print the grant
    Claim(grants::AcquireArgs),
    /// Extend a grant
    Renew(grants::RenewArgs),
    /// End a grant
    Release(grants::ReleaseArgs),
    /// Store values under a live grant, all or none
    Put(put::PutArgs),
    /// Print a stored value
    Get(reads::GetArgs),
    /// List a lease's stored values
    Entries(reads::EntriesArgs),
    /// List leases
    Ls(reads::LsArgs),
    /// Show one lease and its queue
    Show {
        #[command(flatten)]
        lease: LeaseName,
    },
    /// Succeed only if a token is live
    Check {
        #[command(flatten)]
        lease: LeaseName,
        /// The grant's token
        #[arg(long, env = "FENCEPOST_TOKEN")]
        token: u64,
    },
    /// Print what has happened
    Events(history::EventsArgs),
    /// Print events as they happen
    Watch(history::WatchArgs),
    /// End someone else's grant (admin)
    Revoke(admin::RevokeArgs),
    /// Let a completed lease be acquired again (admin)
    Reopen {
        /// The lease's name
        lease: String,
        /// The token of the grant that completed it
        #[arg(long)]
        token: u64,
    },
    /// Revoke every grant, after a restore (root key)
    Recover {
        /// Make all later tokens exceed this
        #[arg(long, value_name = "TOKEN")]
        token_floor: Option<u64>,
        /// Confirm that every holder is to be fenced
        #[arg(long, required = true)]
        yes: bool,
    },
    /// Create, list and delete scoped keys (admin)
    #[command(subcommand)]
    Keys(admin::KeysCommand),
    /// Send the JSON array of operations on standard input in one round trip
    Batch,
    /// Show what the key may do
    Whoami,
    /// Show leases held, waiters, writes fenced and more
    Stats,
    /// Print the same figures for Prometheus
    Metrics,
    /// Succeed if the service answers
    Health,
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn only_looks(&self) -> bool {
        use Command::{Events, Health, Keys, Ls, Metrics, Show, Stats, Whoami};
        let lists = matches!(self, Ls(_) | Events(_) | Keys(admin::KeysCommand::Ls));
        lists || matches!(self, Show { .. } | Whoami | Stats | Metrics | Health)
    }
}

#[derive(Args)]
pub struct LeaseName {
    /// The lease's name
    #[arg(value_name = "LEASE", env = "FENCEPOST_LEASE")]
    pub name: String,
}

#[derive(Args)]
pub struct Proof {
    /// The grant's token
    #[arg(long, env = "FENCEPOST_TOKEN")]
    token: u64,
    /// The grant's secret. Prefer the variable: other users can see a command line
    #[arg(
        long,
        env = "FENCEPOST_SECRET",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    secret: String,
}

impl Proof {
    pub fn of(&self, lease: &str) -> Credentials {
        Credentials::new(lease, self.token, &self.secret)
    }
}

#[derive(Args)]
pub struct Successor {
    /// Keep the lease for this holder, ahead of the queue
    #[arg(long, value_name = "HOLDER")]
    reserve_for: Option<String>,
    /// How long to keep it [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "reserve_for")]
    reserve: Option<Duration>,
}

impl Successor {
    pub fn reservation(&self) -> Option<Reservation> {
        let reservation = Reservation::new(self.reserve_for.as_ref()?);
        Some(match self.reserve {
            Some(duration) => reservation.lasting(duration),
            None => reservation,
        })
    }
}

pub fn ttl(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        // The service would refuse it too, but in terms of its own fields.
        ttl if ttl < Duration::from_secs(1) => Err("the shortest is 1s".to_owned()),
        ttl => Ok(ttl),
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text)
        .map_err(|_| "give a number and a unit, such as 500ms, 30s, 5m, 2h or 1d")?;
    if duration.as_secs() > u32::MAX.into() {
        return Err("that is over a century".to_owned());
    }
    Ok(duration)
}
