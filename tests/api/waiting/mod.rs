//! Callers that wait for a lease.

mod bell;
mod gone;
mod known_faults;
mod queue;
