//! Callers that wait for a lease.

mod bell;
mod crowd;
mod gone;
mod known_faults;
mod queue;
