//! Queues: adding tasks, working through them and reading them.

pub(crate) mod attempt;
pub(crate) mod carrier;
pub(crate) mod enqueue;
pub(crate) mod queues;
pub(crate) mod result;
pub(crate) mod settings;
pub(crate) mod suspend;
pub(crate) mod task;
pub(crate) mod worker;
