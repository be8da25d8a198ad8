//! The history, and the figures that come from it.

pub mod events;
pub mod stats;
