//! Places among the waiters.

pub mod glance;
pub mod leave;
pub mod place;
