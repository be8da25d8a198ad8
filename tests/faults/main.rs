//! The built Worker on workerd, with its D1 binding wrapped by the probe in `tests/server`.

mod budgets;
mod cases;
mod crowd;
mod deployed;
mod errors;
mod group_commit;
mod retries;
mod sizes;
mod stalls;

use fencepost_harness::{Fault, Probe, Server};

const LONG_TTL_MS: u64 = 3_600_000;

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
