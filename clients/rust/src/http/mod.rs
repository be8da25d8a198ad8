//! How a request reaches the service, and how its answer is judged.

pub(crate) mod agent;
pub(crate) mod batch;
pub(crate) mod call;
pub(crate) mod gateway;
pub(crate) mod matching;
pub(crate) mod proxy;
pub(crate) mod transport;
