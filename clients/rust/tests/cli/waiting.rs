//! Waiting for a lease.

use std::time::Duration;

use fencepost_support::workerd::shared;
use nix::sys::signal::Signal;

use crate::stage::Stage;

#[test]
fn run_says_who_it_waits_for_and_starts_when_the_lease_is_free() {
    let s = Stage::new();
    let rival = s.rival();
    let run = s.job("", "echo started");
    run.await_stderr("held by rival, number 1 in the queue");
    shared().post("/v1/release", rival).ok();
    let ran = run.finish().exits(0);
    assert_eq!(ran.stdout, "started\n");
    assert!(!ran.stderr.contains(['\x1b', '\r']), "{ran:?}");
}

#[test]
fn quiet_waits_in_silence() {
    let s = Stage::new();
    let rival = s.rival();
    let run = s.job("--quiet", "true");
    s.await_waiters(1);
    shared().post("/v1/release", rival).ok();
    assert_eq!(run.finish().exits(0).stderr, "");
}

#[test]
fn a_wait_that_runs_out_is_held_and_starts_nothing() {
    let s = Stage::new();
    s.rival();
    for wait in ["0", "1s"] {
        let ran = s
            .job(&format!("--wait {wait} --json"), "echo started")
            .finish();
        assert_eq!(ran.problem()["conflicts"][0]["holder"], "rival");
        assert_eq!(ran.exits(75).stdout, "");
    }
}

#[test]
fn an_interrupted_waiter_leaves_the_queue() {
    let (s, proxy) = Stage::proxied();
    s.rival();
    let run = s.job("", "echo started");
    run.await_stderr("held by rival");
    run.signal(Signal::SIGINT);
    assert_eq!(run.finish().exits(130).stdout, "");
    assert!(proxy.log().iter().any(|entry| entry["path"] == "/v1/leave"));
    s.await_waiters(0);
}

#[test]
fn an_interrupted_waiter_is_not_granted_the_lease_afterwards() {
    let s = Stage::new();
    let rival = s.rival();
    let gone = s.job("--holder gone --ttl 1h", "true");
    gone.await_stderr("held by rival");
    // Long enough for its request to be parked, and then for the service to refresh its place.
    std::thread::sleep(Duration::from_secs(1));
    gone.signal(Signal::SIGINT);
    gone.finish().exits(130);
    std::thread::sleep(Duration::from_secs(6));
    let next = s.job("", "echo started");
    next.await_stderr("held by rival");
    shared().post("/v1/release", rival).ok();
    assert_eq!(next.finish().ok(), "started\n");
}
