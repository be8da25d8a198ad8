//! The built Worker on workerd and D1, for tests that need real parts.

use crate::{Builder, Server};

pub fn shared() -> &'static Server {
    crate::shared()
}

pub fn builder() -> Builder {
    Server::builder()
}

pub fn start() -> Server {
    builder().start()
}
