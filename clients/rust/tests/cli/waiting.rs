//! Waiting for a lease.

use fencepost_harness::shared;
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
