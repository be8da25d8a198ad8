//! What the service tells of itself: events, figures and logs.

mod events;
mod logs;
mod stats;
mod watch;
