//! What needs an admin key or the root key.

pub(crate) mod admin;
pub(crate) mod backup;
