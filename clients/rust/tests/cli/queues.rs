//! Suspending, limits, results and reasons. The queue is `$L/`.

use fencepost_support::{eventually, json};
use nix::sys::signal::Signal;

use crate::stage::Stage;
use crate::work::{standing, working};

#[test]
fn a_command_waits_out_a_delay_and_its_children_on_one_attempt() {
    let job = r#"case $1 in
        a/child) echo 20 ;;
        *) fencepost get rested >&2 || { fencepost put rested 1; exec fencepost suspend --delay 1ms; }
           fencepost get split >&2 || { fencepost put split 1; fencepost suspend --child a/child; exit 7; }
           echo $(($(fencepost tasks wait $L/ a/child --wait 0) + 1)) ;;
        esac"#;
    let (s, worker) = working("parent --attempts 1", "--capture", job);
    worker.finish().says("2 completed").ok();
    assert_eq!(standing(&s, "parent"), json!(["completed", 1]));
    assert_eq!(s.sh("fencepost tasks wait $L/ parent").ok(), "21\n");
}

#[test]
fn a_task_says_that_it_waits_for_an_approval_and_goes_on_after_it() {
    let job = "fencepost get $L.ok answer || fencepost suspend --until $L.ok";
    let (s, worker) = working("a", "--follow --capture", job);
    let reason = format!("{}.ok to be completed", s.lease);
    worker.await_stderr(&format!("is waiting for {reason}"));
    for command in ["tasks ls", "tasks ls --prefix"] {
        let shown = s.sh(&format!("fencepost {command} $L/")).ok();
        assert!(shown.contains(&reason), "{shown}");
    }
    assert!(s.sh("fencepost tasks show $L/ a").ok().contains(&reason));
    s.sh("fencepost tasks wait $L/ a --wait 10ms")
        .exits(75)
        .says("is still blocked");

    let waiter = s.start("exec fencepost tasks wait $L/ a");
    s.sh("fencepost run $L.ok --complete -- fencepost put answer yes")
        .ok();
    assert_eq!(waiter.finish().ok(), "yes\n");
}

#[test]
fn waiting_for_a_task_that_gives_no_result_ends_with_the_reason() {
    let (s, worker) = working("bad --attempts 1", "", "echo 'no disk' >&2; exit 3");
    s.sh("fencepost tasks wait $L/ bad")
        .exits(1)
        .says("no disk");
    worker.finish();
    s.sh("fencepost tasks add $L/ c; fencepost tasks cancel $L/; fencepost tasks wait $L/ c")
        .exits(1)
        .says("task_cancelled");
    for command in [
        "tasks wait $L/ typo",
        "tasks show $L/ typo",
        "show $L/typo",
        "show $L/",
    ] {
        s.sh(&format!("fencepost {command}")).exits(66);
    }
}

#[test]
fn settings_hold_tasks_back_and_say_so() {
    let s = Stage::new();
    let said = |command: &str| {
        s.sh(&format!("fencepost {command}"))
            .ok()
            .replace(&s.lease, "Q")
    };
    let limits = "Q/: 1 at once, 60 per 1m, kept for 1h.\n";
    assert_eq!(
        said("tasks settings $L/ --concurrency 1 --rate 60/1m --keep 1h"),
        limits
    );
    s.sh("fencepost work $L/ -- true").says("has no tasks").ok();
    said("tasks add $L/ a b");
    assert!(said("tasks pause $L/").contains("paused"));
    s.sh("fencepost claim --queue $L/ --wait 0").exits(75);
    assert!(said("show $L/a").contains("the queue to be resumed"));
    assert_eq!(said("tasks resume $L/"), limits);

    said("claim --queue $L/ --ttl 1h --wait 0");
    s.sh("fencepost claim --queue $L/ --wait 0").exits(75);
    assert!(said("tasks ls $L/").contains("the queue's concurrency limit"));
    assert_eq!(said("tasks settings $L/"), limits);
    let lifted = said("tasks settings $L/ --concurrency 0 --rate 0 --keep 0");
    assert_eq!(lifted, "Q/: no limits.\n");
    s.sh("fencepost tasks settings $L/ --rate 60").exits(2);
}

#[test]
fn a_purge_passes_over_what_is_young_or_still_needed() {
    let s = Stage::new();
    let script = "fencepost tasks add $L/ input spare; fencepost work $L/ -- true
        fencepost tasks add $L/ merge --after input";
    s.sh(script).ok();
    let purge = |flags| {
        s.sh(&format!("fencepost tasks purge $L/ --json {flags}"))
            .json()
    };
    assert_eq!(purge("--older-than 1h"), json!({"changed": 0, "kept": 0}));
    assert_eq!(purge(""), json!({"changed": 1, "kept": 1}));
    assert_eq!(s.payloads(), json!({"input": "input", "merge": "merge"}));
}

#[test]
fn an_id_that_exists_as_another_task_is_refused_unless_the_old_one_is_to_be_kept() {
    let s = Stage::new();
    let nothing = s.sh("fencepost tasks add $L/ --json").json();
    assert_eq!(nothing, json!({"added": 0, "existing": 0}));
    s.sh("fencepost tasks add $L/ report --payload 1").ok();
    let add = "fencepost tasks add $L/ new report --payload 2 --json";
    assert_eq!(s.sh(add).exits(65).problem()["ids"], json!(["report"]));
    assert_eq!(s.payloads(), json!({"report": 1}));
    let tally = s.sh(&format!("{add} --if-exists keep")).json();
    assert_eq!(tally, json!({"added": 1, "existing": 1}));

    let put = "fencepost put --enqueue $L/ --task report --task late";
    s.holding(&format!("{put} || {put} --if-exists keep"))
        .says("The flag for `if_exists` is --if-exists.")
        .ok();
    assert_eq!(s.payloads(), json!({"report": 1, "new": 2, "late": "late"}));
}

fn idle_workers_that_are_gone_cost_no_attempt(signal: Signal) {
    let s = Stage::new();
    let start = |_| s.start("exec fencepost work $L/ --follow --ttl 1h -- false");
    let gone = [(); 5].map(start);
    gone.iter()
        .for_each(|it| it.await_stderr("waiting for new tasks"));
    gone.iter().for_each(|it| it.signal(signal));
    s.sh("fencepost tasks add $L/ a --attempts 1").ok();
    if signal == Signal::SIGSTOP {
        // Unless all five were between two calls, one of them is granted the task.
        fencepost_support::sleep_ms(2000);
    }
    let _alive = s.start("exec fencepost work $L/ --follow -- true");
    eventually("the task is done", || {
        s.tasks()["a"]["finished_at"].is_u64()
    });
    assert_eq!(standing(&s, "a"), json!(["completed", 1]));
}

#[test]
fn five_killed_idle_workers_cost_a_task_no_attempt() {
    idle_workers_that_are_gone_cost_no_attempt(Signal::SIGKILL);
}

#[test]
fn five_frozen_idle_workers_cost_a_task_no_attempt() {
    idle_workers_that_are_gone_cost_no_attempt(Signal::SIGSTOP);
}

#[test]
fn a_grant_that_was_waited_for_has_its_whole_ttl_when_it_is_printed() {
    let s = Stage::new();
    let waiter = s.start("exec fencepost claim --queue $L/ --ttl 1h --json");
    fencepost_support::sleep_ms(2000);
    s.sh("fencepost tasks add $L/ a --with $L.x").ok();
    let grant = waiter.finish().json();
    for grant in [&grant, &grant["also"][0]] {
        assert!(grant["remaining_ms"].as_u64() > Some(3_000_000), "{grant}");
        assert_eq!(grant.get("provisional"), None);
    }
}
