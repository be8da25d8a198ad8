//! `run`, when the lease holds.

use fencepost_support::{Rule, eventually, workerd::shared};
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};

use crate::stage::{IDLE, Stage, state};

#[test]
fn the_job_gets_the_grant_and_the_lease_is_released_after_it() {
    let s = Stage::new();
    let job = "echo $FENCEPOST_LEASE $FENCEPOST_TOKEN ${#FENCEPOST_SECRET}";
    let shown = s.job("", job).finish().ok();
    assert_eq!(shown, format!("{} {} 64\n", s.lease, s.info()["token"]));
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn the_exit_status_is_the_jobs() {
    let s = Stage::new();
    let said = s.job("", "exit 42").finish().exits(42).stderr;
    let slow = format!(
        "fencepost: waiting for {}: no answer from the service yet\n",
        s.lease
    );
    assert_eq!(said.strip_prefix(&slow).unwrap_or(&said), "");
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn a_job_killed_by_a_signal_gives_128_plus_its_number() {
    Stage::new().job("", "kill -KILL $$").finish().exits(137);
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_killed_by_a_real_time_signal_is_seen_to_end() {
    Stage::new().job("", "kill -40 $$").finish().exits(168);
}

#[test]
fn a_command_that_cannot_start_gives_127_or_126_and_frees_the_lease() {
    let s = Stage::new();
    s.sh("fencepost run $L -- ./missing")
        .exits(127)
        .says("./missing");
    s.sh("touch plain; fencepost run $L --wait 0 -- ./plain")
        .exits(126);
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn pipes_and_arguments_reach_the_job_untouched() {
    let script =
        r#"printf 'in\n' | fencepost run $L -- sh -c 'cat; echo "$@"' - --json '$L *' | cat"#;
    assert_eq!(Stage::new().sh(script).ok(), "in\n--json $L *\n");
}

#[test]
fn complete_finishes_the_lease_only_on_success() {
    let s = Stage::new();
    s.job("--complete", "false").finish().exits(1);
    assert_eq!(s.info()["status"], "released");
    s.job("--complete", "true").finish().ok();
    assert_eq!(s.job("", "echo again").finish().exits(73).stdout, "");
}

#[test]
fn the_lease_is_renewed_while_the_job_runs() {
    let s = Stage::new();
    let run = s.job("--ttl 8s", &format!("{IDLE}; fencepost put late 1"));
    s.await_line("pid");
    eventually("the first TTL is over", || {
        let info = s.info();
        let at = |field: &str| info[field].as_u64().unwrap();
        at("expires_at") - at("remaining_ms") > at("acquired_at") + 8000
    });
    s.write("go", "");
    run.finish().ok();
    assert_eq!(s.stored("late"), 1);
}

#[test]
fn signals_are_passed_on() {
    for signal in [SIGHUP, SIGINT, SIGTERM, SIGUSR1] {
        let s = Stage::new();
        let trap = format!("trap 'fencepost put last 1; exit 7' {}", signal as i32);
        let run = s.job("", &format!("set +e; {trap}; {IDLE}"));
        s.await_line("pid");
        run.signal(signal);
        run.finish().exits(7);
        assert_eq!(s.stored("last"), 1);
        assert_eq!(s.info()["status"], "released");
    }
}

#[test]
fn a_signal_ignored_as_by_nohup_stays_ignored() {
    let script = "trap '' HUP; fencepost run $L -- sh -c 'kill -HUP $PPID $$; echo alive'";
    assert_eq!(Stage::new().sh(script).ok(), "alive\n");
}

#[test]
fn what_the_job_leaves_running_is_stopped_before_the_release() {
    let s = Stage::new();
    s.job("--grace 200ms", "trap '' TERM; sleep 600 & echo $! > left")
        .finish()
        .ok();
    assert_eq!(state(s.await_pid("left")), None);
}

#[test]
fn max_hold_stops_a_hung_job_and_releases() {
    let s = Stage::new();
    let run = s.job("--max-hold 1s --grace 200ms", "trap '' TERM; sleep 600");
    run.finish().exits(124).says("--max-hold");
    assert_eq!(s.info()["status"], "released");
}

#[test]
fn a_job_that_ends_its_own_grant_may_run_on() {
    for ending in [
        "put k 1 --then complete",
        "put k 1 --then release",
        "release",
    ] {
        let (s, proxy) = Stage::proxied();
        let run = s.job(
            "--ttl 8s",
            &format!("fencepost {ending}; {IDLE}; sleep 0.5"),
        );
        eventually("a renewal is refused", || {
            proxy.log().iter().any(|entry| entry["status"] == 409)
        });
        s.write("go", "");
        run.finish().ok();
    }
}

#[test]
fn claim_runs_the_job_under_one_free_lease() {
    let s = Stage::new();
    s.rival();
    let shown = s
        .job("$L-free --claim", "echo $FENCEPOST_LEASE")
        .finish()
        .ok();
    assert_eq!(shown, format!("{}-free\n", s.lease));
}

#[test]
fn several_leases_are_held_together_and_all_released() {
    let s = Stage::new();
    s.job("$L-b", "fencepost put --lease $L-b k 1")
        .finish()
        .ok();
    let listed = shared().get(
        "/v1/leases",
        &[("prefix", &s.lease), ("status", "released")],
    );
    assert_eq!(listed.ok()["leases"].as_array().unwrap().len(), 2);
}

#[test]
fn the_url_flag_reaches_the_jobs_commands() {
    let s = Stage::new();
    let script =
        "U=$FENCEPOST_URL; unset FENCEPOST_URL; fencepost --url $U run $L -- fencepost put k 1";
    s.sh(script).ok();
    assert_eq!(s.stored("k"), 1);
}

#[test]
fn a_release_that_cannot_be_sent_does_not_fail_the_job() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_request").path("/v1/release").always());
    s.job("--retry-for 0", "true")
        .finish()
        .exits(0)
        .says("left to expire");
}

#[test]
fn a_completion_that_cannot_be_sent_fails_the_job() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_request").matching("complete").always());
    s.job("--retry-for 0 --complete", "true").finish().exits(69);
}

#[test]
fn a_signal_ends_a_release_that_gets_no_answer() {
    let (s, proxy) = Stage::proxied();
    proxy.rule(Rule::new("drop_request").path("/v1/release").always());
    let run = s.job("--retry-for 1h", "true");
    eventually("the release is tried", || {
        proxy.log().iter().any(|it| it["path"] == "/v1/release")
    });
    run.signal(SIGTERM);
    run.finish().exits(143);
}

#[test]
fn a_grace_that_leaves_no_time_to_renew_is_refused() {
    let run = Stage::new().job("--ttl 9s --grace 4s", "true").finish();
    run.exits(2).says("here 3s");
}

#[test]
fn no_file_is_left_behind() {
    let s = Stage::new();
    assert_eq!(
        s.job("", "fencepost put k 1; ls tmp | wc -l")
            .finish()
            .ok()
            .trim(),
        "1"
    );
    assert_eq!(s.sh("ls tmp").ok(), "");
}

#[test]
fn a_job_that_exits_0_when_asked_to_end_does_not_complete_its_lease() {
    let s = Stage::new();
    let run = s.job("--complete", &format!("trap 'exit 0' TERM; {IDLE}"));
    s.await_pid("pid");
    run.signal(SIGTERM);
    run.finish().exits(143);
    assert_eq!(s.info()["status"], "released");
}
