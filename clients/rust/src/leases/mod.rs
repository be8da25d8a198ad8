//! Getting leases, keeping them and ending them.

pub(crate) mod acquire;
pub(crate) mod grant;
pub(crate) mod holders;
pub(crate) mod lease;
pub(crate) mod lease_set;
pub(crate) mod renewer;
pub(crate) mod tenure;
pub(crate) mod waiting;
