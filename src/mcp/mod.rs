//! The MCP door to the operations.

use crate::edge::incoming::Incoming;
use crate::http::response::Response;
use crate::protocol::refusal::{Code, Refusal};
use crate::service::Service;

pub async fn serve(_service: &Service<'_>, _incoming: &Incoming) -> Result<Response, Refusal> {
    Err(Refusal::new(Code::NotFound, "There is no such route."))
}
