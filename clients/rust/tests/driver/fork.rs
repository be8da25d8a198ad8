//! Calls made in forked children.

use std::sync::Arc;
use std::time::Duration;

use fencepost::{Client, Error, Write};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};
use serde_json::{Value, json};

use crate::call::{Call, Handles, Object};

const OUTCOMES: [&str; 3] = ["wrote", "failed", "held"];

pub fn workers(client: &Client, call: &Call) -> Value {
    let work = |name: &str| {
        let request = client.lease(name).ttl(call.duration("ttl_ms").unwrap());
        let lease = request.wait(Duration::ZERO).acquire()?;
        assert_eq!(lease.name(), name);
        std::thread::sleep(call.duration("work_ms").unwrap());
        lease.write(Write::new().set("by", name))?;
        lease.detach();
        Ok(())
    };
    let start = |name| {
        in_child(|| match work(name) {
            Ok(()) => 0,
            Err(Error::Held(_)) => 2,
            Err(_) => 1,
        })
    };
    let children: Vec<_> = call.texts("names").into_iter().map(start).collect();
    json!(children.into_iter().map(outcome).collect::<Vec<_>>())
}

pub fn exit(handles: &Handles, on: &str) -> Value {
    json!(outcome(in_child(|| {
        match handles.take(on) {
            Some(Object::Lease(lease)) => drop(Arc::into_inner(lease).unwrap()),
            other => drop(other),
        }
        0
    })))
}

fn in_child(work: impl FnOnce() -> i32) -> Pid {
    // The driver's other threads get a moment to go idle, so that none holds a lock at the fork.
    std::thread::sleep(Duration::from_millis(100));
    // SAFETY: these scenarios have a driver to themselves, and make one call at a time.
    match unsafe { fork() }.unwrap() {
        ForkResult::Parent { child } => child,
        ForkResult::Child => unsafe { nix::libc::_exit(work()) },
    }
}

fn outcome(child: Pid) -> &'static str {
    match waitpid(child, None).unwrap() {
        WaitStatus::Exited(_, code) => OUTCOMES[code as usize],
        _ => "failed",
    }
}
