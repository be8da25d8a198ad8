//! The list of commands. Each command's own arguments are beside its code.

use std::time::Duration;

use clap::{Parser, Subcommand};

use crate::args::{LeaseName, duration};
use crate::{
    admin, backup, commit, exit, git, grants, history, holders, put, reads, repo, run, tasks, work,
};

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

// In the order of `--help`, which help.rs divides under headings.
#[derive(Subcommand)]
pub enum Command {
    /// Hold a lease while a command runs, and stop the command if the lease is lost
    Run(run::RunArgs),
    /// Run a command for each task of a queue, as run does
    #[command(after_help = work::HELP)]
    Work(work::WorkArgs),
    /// Add tasks to a queue, follow them and their results, and manage the queue
    #[command(subcommand)]
    Tasks(tasks::TasksCommand),
    /// Store values under a live grant, all or none
    Put(put::PutArgs),
    /// Print a stored value
    Get(reads::GetArgs),
    /// List a lease's stored values
    Entries(reads::EntriesArgs),
    /// List a key's value and the earlier ones that put --keep has kept
    History(reads::HistoryArgs),
    /// Store values under several leases, all or none
    Commit(commit::CommitArgs),
    /// List leases
    Ls(reads::LsArgs),
    /// Show one lease and its queue
    Show {
        #[command(flatten)]
        lease: LeaseName,
    },
    /// List who holds leases, shared ones too, and who waits
    Holders(holders::HoldersArgs),
    /// Print what has happened
    Events(history::EventsArgs),
    /// Print events as they happen
    Watch(history::WatchArgs),
    /// Share a git repository: hold paths, and set up hooks for coding agents
    #[command(subcommand)]
    Repo(repo::RepoCommand),
    /// Push to a git branch under a fence
    #[command(subcommand)]
    Git(git::GitCommand),
    /// Wait for a lease, or for all of several, and print the grant
    Acquire(grants::AcquireArgs),
    /// Wait for any one of several leases, or for a task, and print the grant
    Claim(grants::ClaimArgs),
    /// Extend a grant
    Renew(grants::RenewArgs),
    /// End a grant
    Release(grants::ReleaseArgs),
    /// End the grant of a task as a failed attempt
    Fail(grants::FailArgs),
    /// Put a task aside until a delay has passed or other work has finished, using no attempt
    Suspend(tasks::SuspendArgs),
    /// Succeed only if a token is live
    Check(holders::CheckArgs),
    /// Create, list and delete scoped keys (admin)
    #[command(subcommand)]
    Keys(admin::KeysCommand),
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
    /// Call off the hand-over of a lease (admin)
    Unreserve {
        /// The lease's name
        lease: String,
        /// The holder that it is reserved for
        #[arg(long)]
        holder: String,
    },
    /// Delete the values of the names under a prefix that are not in use (admin)
    Erase(admin::EraseArgs),
    /// Show what the key may do
    Whoami,
    /// Show leases held, waiters, writes fenced and more
    Stats,
    /// Print the same figures for Prometheus
    Metrics,
    /// Succeed if the service answers
    Health,
    /// Check the guarantees, the bell and clean-up, safely beside live work (admin)
    Selftest,
    /// Copy the service's data, or one directory's, to a file
    Backup(backup::BackupArgs),
    /// Load a backup, or a directory that has moved out of another deployment
    Restore(backup::restore::RestoreArgs),
    /// Close a directory here for good, and write its data to a file for another deployment
    Move(backup::MoveArgs),
    /// Delete the data of a directory that has moved out
    Discard(backup::DiscardArgs),
    /// Revoke every grant, after going back with Time Travel
    Recover {
        /// Make all later tokens exceed this
        #[arg(long, value_name = "TOKEN")]
        token_floor: Option<u64>,
        /// Confirm that every holder is to be fenced
        #[arg(long, required = true)]
        yes: bool,
    },
    /// Send the JSON array of operations on standard input in one round trip
    Batch,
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
        let lists = lists
            || matches!(
                self,
                Self::Holders(_)
                    | Self::Tasks(tasks::TasksCommand::Ls(_) | tasks::TasksCommand::Show(_))
                    | Self::Repo(repo::RepoCommand::Status(_))
            );
        lists || matches!(self, Show { .. } | Whoami | Stats | Metrics | Health)
    }
}
