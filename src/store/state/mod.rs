//! Guarded state.

pub mod read;
pub mod write;
