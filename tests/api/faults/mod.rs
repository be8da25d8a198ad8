//! The database fails, stalls or is at its limits, and the server is killed.

mod budgets;
mod cases;
mod deployed;
mod errors;
mod group_commit;
mod overload;
mod restart;
mod retries;
mod shared_statements;
mod sizes;
mod stalls;
mod termination;
mod writers;

use fencepost_support::*;

/// A server whose attempts are given five minutes, so that only an injected fault fails one.
fn probed() -> (Server, Probe) {
    probed_on(Server::builder())
}

fn probed_on(builder: Builder) -> (Server, Probe) {
    start(builder.var("D1_DEADLINE_MS", "600000"))
}

fn probed_with(name: &str, value: &str) -> (Server, Probe) {
    start(Server::builder().var(name, value))
}

fn start(builder: Builder) -> (Server, Probe) {
    let server = builder.probe().start();
    let probe = server.probe();
    (server, probe)
}

fn lost_connection() -> Fault {
    Fault::d1().error(errors::PASSING[0])
}
