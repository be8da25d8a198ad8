//! Backup and restore, and closing a prefix.

pub mod close;
mod parts;
pub mod read;
pub mod restore;
