//! Queues and their tasks.

pub mod change_tasks;
pub mod claim;
pub mod enqueue;
pub mod list;
pub mod queues;
