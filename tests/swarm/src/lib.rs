//! The steps that agents take, as one-line calls for tests.

mod calls;
mod cost;
mod waiter;

pub use calls::*;
pub use cost::*;
pub use waiter::*;
