//! `run`, when the machine sleeps. A preloaded library makes the clocks jump as they do then.

use fencepost_support::eventually;
use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};
use nix::unistd::Pid;

use crate::stage::{IDLE, Running, Stage, state};

/// A job whose lease runs out in the hour of sleep that begins with the file `slept`.
fn job(s: &Stage) -> (Running, Pid) {
    let preload = s.preload(&[
        "clients/scenarios/asleep.c",
        "clients/rust/tests/cli/late.c",
    ]);
    s.write("job.sh", IDLE);
    let run = s.start(&format!(
        "{preload} SLEPT=$PWD/slept LATE=$PWD/late
        exec fencepost run $L --ttl 30m -- sh -e job.sh"
    ));
    (run, s.await_pid("pid"))
}

#[test]
fn a_job_whose_lease_ran_out_in_sleep_is_stopped_on_waking() {
    let s = Stage::new();
    let (run, pid) = job(&s);
    s.write("slept", "");
    run.finish().exits(76).says("deadline_passed");
    assert_eq!(state(pid), None);
}

#[test]
fn the_watchdog_knows_of_the_sleep_too_even_if_it_starts_only_after_it() {
    for before in ["rm late; sleep 1", ""] {
        let s = Stage::new();
        s.write("late", "");
        let (run, pid) = job(&s);
        run.signal(SIGSTOP);
        s.sh(&format!("{before}\ntouch slept; rm -f late")).ok();
        eventually("the job is dead", || state(pid).is_none());
        run.signal(SIGCONT);
        run.finish().exits(76);
    }
}
