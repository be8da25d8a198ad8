//! Fenced writes, and reading what was written.

mod batch;
mod fencing;
mod live_leases;
mod reads;
mod values;
mod write;
