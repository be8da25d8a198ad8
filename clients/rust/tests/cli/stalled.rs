//! `run` and `work`, when a preloaded library makes them late in telling their watchdog.

use fencepost_support::eventually;
use nix::sys::signal::Signal::SIGKILL;
use nix::unistd::Pid;

use crate::stage::{IDLE, Running, Stage, state};

fn job(s: &Stage, command: &str) -> (Running, Pid) {
    let preload = s.preload(&["clients/rust/tests/cli/stalled.c"]);
    s.write("job.sh", IDLE);
    let run = s.start(&format!(
        "{preload} STALLED=$PWD/stalled; exec fencepost {command} -- sh -e job.sh"
    ));
    (run, s.await_pid("pid"))
}

#[test]
fn a_job_does_not_outlive_a_supervisor_that_is_killed_as_it_starts() {
    for command in ["run $L", "work $L/"] {
        let s = Stage::new();
        s.sh("fencepost tasks add $L/ a").ok();
        let (run, pid) = job(&s, command);
        run.signal(SIGKILL);
        eventually("the job is dead", || state(pid).is_none());
    }
}

#[test]
fn a_job_that_the_watchdog_killed_is_a_loss_even_if_its_lease_was_renewed() {
    let s = Stage::new();
    let (run, pid) = job(&s, "run $L --ttl 9s");
    s.sh("sleep 2; touch stalled").ok();
    eventually("the job is dead", || state(pid).is_none());
    s.sh("rm stalled").ok();
    run.finish().exits(76).says("deadline_passed");
}
