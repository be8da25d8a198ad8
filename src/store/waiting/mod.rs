//! Places among the waiters.

pub mod leave;
pub mod place;
