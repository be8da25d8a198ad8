//! Guarded state.

pub mod erase;
pub mod read;
pub mod write;
