//! Fenced writes, and reading what was written.

mod batch;
mod fencing;
mod live_leases;
mod reads;
mod unreadable;
mod values;
mod write;
