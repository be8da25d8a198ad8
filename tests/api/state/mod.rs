//! Fenced writes, and reading what was written.

mod batch;
mod erase;
mod fencing;
mod keep;
mod lists;
mod live_leases;
mod reads;
mod unreadable;
mod values;
mod write;
