//! What the service tells of itself: events, figures and logs.

mod crowd;
mod events;
mod logs;
mod stats;
mod watch;
