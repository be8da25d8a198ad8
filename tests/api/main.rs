//! The service as its callers see it. One test program, so that it is linked once.

mod backup;
mod clock;
mod compatibility;
mod costs;
mod faults;
mod history;
mod holding;
mod input;
mod keys;
mod leases;
mod manual;
mod state;
mod tasks;
mod upkeep;
mod waiting;
