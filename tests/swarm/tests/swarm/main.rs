//! Swarm coordination, over HTTP against workerd and D1.

mod bell;
mod claim;
mod costs;
mod directories;
mod finish;
mod gone;
mod hand_over;
mod jobs;
mod known_faults;
mod resume;
mod revoke;
mod several;
mod take_over;
mod waiting;

mod prelude {
    pub use fencepost_harness::{
        Answer, Client, Fault, Server, Value, at_once, eventually, json, shared, unique, with,
    };
    pub use fencepost_swarm_tests::*;
}
