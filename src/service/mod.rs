//! Carrying out requests: the part that HTTP, batch and MCP have in common.

mod admission;
mod audience;
pub mod bell;
mod caller;
mod clean_up;
mod dispatch;
pub mod failure;
mod group;
mod invocation;
mod isolate;
mod packing;
mod platform;
mod retry;
mod runtime;
mod wait;
mod watch;

pub use self::caller::Service;
pub use self::clean_up::clean_up;
pub use self::invocation::Invocation;
pub use self::isolate::Isolate;
pub use self::platform::RING_MS;
pub use self::runtime::{Runtime, Task};
