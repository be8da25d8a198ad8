//! Client for Fencepost: leases with fencing tokens.
//!
//! ```no_run
//! use fencepost::{Client, Write};
//!
//! let client = Client::from_env()?; // FENCEPOST_URL and FENCEPOST_KEY
//! let lease = client.lease("board").acquire()?; // waits its turn, then renews itself
//! lease.write(Write::new().set("plan", ["draft", "review"]))?;
//! # Ok::<(), fencepost::Error>(())
//! ```
//!
//! Dropping a [`Lease`] releases it. [`Error::Fenced`] is final: stop, and discard what was read
//! under the lease.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod answers;
mod client;
#[doc(hidden)]
pub mod clock;
mod error;
mod http;
mod leases;
mod operator;
mod state;
mod tasks;
mod wire;

pub use answers::{
    BackupPage, Blocker, Changed, Check, ClaimedTask, Closed, Committed, Counts, Enqueued, Entry,
    EntrySize, Erased, Event, EventPage, Failed, Grant, Health, Holder, Holders, Identity, Key,
    LeaseInfo, NewKey, Previous, QueueInfo, Rate, Recovered, Released, RestoreProgress,
    ServiceStats, Stats, Suspended, TaskInfo, Waiter, Waiting, WaitingFor, Written,
};
pub use client::{Client, ClientBuilder};
pub use error::{Conflict, Error, Fenced, Problem, Result};
pub use http::batch::BatchResult;
pub use leases::acquire::Acquire;
pub use leases::grant::{Credentials, Reservation, Secret};
pub use leases::holders::HolderFilter;
pub use leases::lease::Lease;
pub use leases::lease_set::LeaseSet;
pub use operator::backup::Restore;
pub use state::commit::Commit;
pub use state::events::{Events, Watch};
pub use state::follow::Follow;
pub use state::reads::{LeaseFilter, Pages};
pub use state::write::{Then, Write};
pub use tasks::attempt::{HandlerError, Outcome};
pub use tasks::enqueue::{IfExists, NewTask};
pub use tasks::queues::{Selection, TaskFilter};
pub use tasks::settings::QueueSettings;
pub use tasks::suspend::Suspend;
pub use tasks::task::{RESULT_KEY, Retry, Task};
pub use tasks::worker::{Worked, Worker};
#[doc(hidden)]
pub use wire::{BODY_BYTES, DEFAULT_TTL_MS, OPS_PER_BATCH};

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("manual.md")]
struct Manual;
