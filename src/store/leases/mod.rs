//! Grants: making, renewing, ending and reading them.

pub mod acquire;
pub mod asking;
pub mod check;
pub mod end;
pub mod grant;
pub mod holders;
pub mod obstacles;
pub mod presented;
pub mod read;
pub mod renew;
pub mod reopen;
pub mod unreserve;
