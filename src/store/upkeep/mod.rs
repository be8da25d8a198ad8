//! Clean-up and recovery.

pub mod clean_up;
pub mod recover;
