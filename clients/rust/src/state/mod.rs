//! Writing values, and reading them and their history.

pub(crate) mod commit;
pub(crate) mod events;
pub(crate) mod follow;
pub(crate) mod json;
pub(crate) mod reads;
pub(crate) mod write;
