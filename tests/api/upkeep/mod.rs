//! Clean-up and recovery.

mod backlog;
mod cleanup;
mod restore;
