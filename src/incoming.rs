//! A request as the runtime hands it over, for HTTP and MCP to read.

use crate::protocol::refusal::Refusal;
use crate::service::Task;

/// A request's method and the parts of its URL, still percent-encoded.
pub struct Head {
    pub method: String,
    /// The scheme, host and port.
    pub origin: String,
    pub path: String,
    /// Without its `?`.
    pub query: String,
}

pub trait Incoming {
    fn head(&self) -> &Head;

    /// The case of `name` does not matter.
    fn header(&self, name: &'static str) -> Option<String>;

    /// The body. No more than the limit is ever held, whatever the caller sends.
    fn bytes(&self) -> Task<'_, Result<Vec<u8>, Refusal>>;

    /// Whether the runtime has noticed the caller hang up.
    fn is_gone(&self) -> bool;
}
