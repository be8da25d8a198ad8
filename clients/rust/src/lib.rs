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

mod acquire;
mod admin;
mod agent;
mod answers;
mod backup;
mod batch;
mod call;
mod client;
#[doc(hidden)]
pub mod clock;
mod commit;
mod enqueue;
mod error;
mod events;
mod follow;
mod gateway;
mod grant;
mod holders;
mod lease;
mod lease_set;
mod matching;
mod proxy;
mod queues;
mod reads;
mod renewer;
mod task;
mod tenure;
mod transport;
mod waiting;
#[doc(hidden)]
pub mod wording;
mod worker;
mod write;

pub use acquire::Acquire;
pub use answers::{
    BackupPage, Blocker, Check, ClaimedTask, Closed, Committed, Counts, Enqueued, Entry, Event,
    EventPage, Failed, Health, Holder, Holders, Identity, Key, LeaseInfo, NewKey, Previous,
    QueueInfo, Recovered, Released, RestoreProgress, ServiceStats, Stats, TaskInfo, Waiter,
    Waiting, Written,
};
pub use backup::Restore;
pub use batch::BatchResult;
pub use client::{Client, ClientBuilder};
pub use commit::Commit;
pub use enqueue::NewTask;
pub use error::{Conflict, Error, Fenced, Problem, Result};
pub use events::{Events, Watch};
pub use follow::Follow;
pub use grant::{Credentials, Grant, Reservation, Secret};
pub use holders::HolderFilter;
pub use lease::Lease;
pub use lease_set::LeaseSet;
pub use queues::{Selection, TaskFilter};
pub use reads::{LeaseFilter, Pages};
pub use task::{RESULT_KEY, Retry, Task};
pub use worker::{HandlerError, Outcome, Worked, Worker};
pub use write::{Then, Write};

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("manual.md")]
struct Manual;
