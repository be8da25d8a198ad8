//! `run`, when the lease does not hold.

use fencepost_support::{Rule, eventually, json, workerd::shared};
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP};
use nix::unistd::Pid;

use crate::stage::{IDLE, Running, Stage, state};

/// A job of two processes that notes TERM and carries on.
fn stubborn(s: &Stage, flags: &str) -> (Running, [Pid; 2]) {
    let job = "set +e; trap '' TERM; sleep 600 & echo $! > helper; trap 'echo > termed' TERM";
    let run = s.job(flags, &format!("{job}; {IDLE}"));
    (run, [s.await_pid("pid"), s.await_pid("helper")])
}

#[test]
fn a_revoked_job_gets_term_and_then_its_whole_group_is_killed() {
    let s = Stage::new();
    let (run, pids) = stubborn(&s, "--ttl 9s --grace 3s");
    s.revoke();
    run.finish().exits(76).says("lease_revoked");
    assert!(s.path("termed").exists());
    assert_eq!(pids.map(state), [None, None]);
}

#[test]
fn the_group_is_dead_before_a_successor_is_granted_though_the_server_is_unreachable() {
    let (s, proxy) = Stage::proxied();
    let (run, pids) = stubborn(&s, "--ttl 9s --grace 3s --timeout 1h");
    // The last renewal is slow to arrive, which gives a busy machine some slack.
    proxy.rule(Rule::new("delay_request").ms(1500));
    proxy.rule(Rule::new("hang").always());
    s.successor();
    assert_eq!(pids.map(state), [None, None]);
    assert!(s.path("termed").exists());
    run.finish().exits(76).says("deadline_passed");
}

#[test]
fn a_release_from_outside_the_job_is_a_loss() {
    let s = Stage::new();
    let run = s.job(
        "--ttl 8s",
        &format!("echo $FENCEPOST_SECRET > secret; {IDLE}"),
    );
    let (secret, token) = (s.await_line("secret"), s.info()["token"].clone());
    s.sh(&format!(
        "fencepost release $L --token {token} --secret {secret}"
    ))
    .ok();
    run.finish().exits(76).says("lease_released");
}

#[test]
fn losing_one_of_several_leases_stops_the_job_and_frees_the_rest() {
    let s = Stage::new();
    let run = s.job("$L-b --ttl 8s", IDLE);
    s.await_line("pid");
    let second = json!({"lease": format!("{}-b", s.lease), "token": s.info()["token"]});
    shared().post("/v1/revoke", second).ok();
    run.finish().exits(76);
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn a_job_that_succeeds_after_an_unnoticed_loss_does_not_count() {
    for flags in ["--ttl 1h", "--ttl 1h --complete"] {
        let s = Stage::new();
        let run = s.job(flags, IDLE);
        s.await_line("pid");
        s.revoke();
        s.write("go", "");
        run.finish().exits(76).says("lease_revoked");
    }
}

#[test]
fn the_job_does_not_outlive_a_run_that_is_killed() {
    let s = Stage::new();
    let (run, pids) = stubborn(&s, "--ttl 1h --grace 200ms");
    run.signal(SIGKILL);
    eventually("the group is dead", || pids.map(state) == [None, None]);
}

#[test]
fn the_job_does_not_outlive_the_lease_of_a_run_that_is_frozen() {
    let s = Stage::new();
    let (run, pids) = stubborn(&s, "--ttl 6s");
    run.signal(SIGSTOP);
    eventually("the group is dead", || pids.map(state) == [None, None]);
    run.signal(SIGCONT);
    run.finish().exits(76);
}
