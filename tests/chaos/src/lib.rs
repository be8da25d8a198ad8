//! Clients add to counters and sets under short leases, and workers drain a queue, over a network
//! that drops, delays and repeats, while the server is killed. [`run`] records what they saw, and
//! [`check`] judges it.

pub mod check;
pub mod history;
mod report;
mod run;
pub mod tasks;
mod wire;
mod worker;

pub use report::report;
pub use run::{Plan, run};
