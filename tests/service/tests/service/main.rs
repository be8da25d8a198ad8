//! Running the service for a team, over HTTP against workerd and D1.

mod backlog;
mod cleanup;
mod docs;
mod history;
mod keys;
mod minting;
mod restore;
mod roles;
mod row_costs;
mod scale;
mod scope;
mod stats;
mod tables;
mod transcript;
mod watch;
mod workload;

mod prelude {
    pub use fencepost_harness::{
        Answer, Client, Fault, Server, Value, at_once, eventually, json, root, shared, unique, with,
    };
    pub use fencepost_swarm_tests::*;
}
