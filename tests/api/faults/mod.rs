//! The database fails, stalls or is at its limits, and the server is killed.

mod budgets;
mod cases;
mod deployed;
mod errors;
mod group_commit;
mod restart;
mod retries;
mod sizes;
mod stalls;
mod writers;

use fencepost_support::*;

/// A server whose attempts are given five minutes, so that only an injected fault fails one.
fn probed() -> (Server, Probe) {
    probed_with(&[("D1_DEADLINE_MS", "600000")])
}

fn probed_with(vars: &[(&str, &str)]) -> (Server, Probe) {
    let builder = Server::builder().probe();
    let builder = vars
        .iter()
        .fold(builder, |builder, (name, value)| builder.var(name, value));
    let server = builder.start();
    let probe = server.probe();
    (server, probe)
}

fn lost_connection() -> Fault {
    Fault::d1().error(errors::PASSING[0])
}
