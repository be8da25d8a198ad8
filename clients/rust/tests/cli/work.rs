//! `work`. The queue is `$L/`.

use fencepost_support::{Value, eventually, json};
use nix::sys::signal::Signal;

use crate::stage::{IDLE, Running, Stage, state};

/// Adds `tasks`, and starts `work` with the shell script `job`, which has the payload as `$1`.
pub fn working(tasks: &str, flags: &str, job: &str) -> (Stage, Running) {
    let s = Stage::new();
    s.write("job.sh", job);
    s.sh(&format!("fencepost tasks add $L/ {tasks}")).ok();
    let worker = s.start(&format!(
        "exec fencepost work $L/ {flags} -- sh -e job.sh {{}}"
    ));
    (s, worker)
}

pub fn standing(s: &Stage, id: &str) -> Value {
    let task = &s.tasks()[id];
    json!([task["status"], task["attempt"]])
}

#[test]
fn it_runs_n_at_once_and_no_more_and_each_exit_goes_to_its_own_task() {
    let job = r#"echo $$ > "pid$1"; until [ -e go ] || [ ! -e job.sh ]; do sleep 0.1; done; echo "out $1"; exit $(($1 % 2))"#;
    let (s, worker) = working("1 2 3 4 5 6 --attempts 1", "-j 3", job);
    for name in ["pid1", "pid2", "pid3"] {
        s.await_line(name);
    }
    assert_eq!(standing(&s, "4"), json!(["ready", 0]));
    s.write("go", "");
    let ran = worker.finish().exits(1).says("3 completed, 3 failed");
    let mut lines = Vec::from_iter(ran.stdout.lines());
    lines.sort_unstable();
    assert_eq!(lines, Vec::from_iter((1..=6).map(|n| format!("out {n}"))));
    for (id, status) in [
        ("1", "failed"),
        ("2", "completed"),
        ("5", "failed"),
        ("6", "completed"),
    ] {
        assert_eq!(standing(&s, id), json!([status, 1]));
    }
}

#[test]
fn the_payload_stays_text_and_the_result_reads_back_byte_for_byte() {
    let exact = r#"{"n": 1.0e2,  "big": 123456789012345678901234567890}"#;
    let tasks = format!(
        r#"'{{"id": "json", "payload": {exact}}}' '{{"id": "text", "payload": "$(touch x); *"}}' '{{"id": "none"}}'"#
    );
    let job = r#"[ "$1" = "$FENCEPOST_PAYLOAD" ]; [ "$FENCEPOST_LEASE" = "$FENCEPOST_QUEUE$FENCEPOST_TASK" ]
        if [ "$FENCEPOST_TASK" = json ]; then printf %s "$1"; else echo "$1"; fi"#;
    let (s, worker) = working(&tasks, "--capture", job);
    assert_eq!(worker.finish().says("is drained: 3 completed").ok(), "");
    let results = s.sh("fencepost tasks results $L/ | sort").ok();
    assert_eq!(
        results,
        format!("json\t{exact}\nnone\tnone\ntext\t$(touch x); *\n")
    );
    let lines = s.sh("fencepost tasks results $L/ --json").ok();
    assert!(lines.contains(&format!(r#""value":{exact}"#)), "{lines}");
}

#[test]
fn a_failure_keeps_its_errors_and_the_next_attempt_finds_its_checkpoint() {
    let job = r#"fencepost get seen && exit
        fencepost put seen "$FENCEPOST_ATTEMPT"; echo 'no disk' >&2; exit 3"#;
    let (s, worker) = working("a --retry 1ms", "--capture", job);
    let ran = worker.finish().says("no disk\n");
    ran.says("/a failed attempt 1 of 5: The command exited with status 3.")
        .ok();
    let task = &s.tasks()["a"];
    assert_eq!((&task["attempt"], &task["value"]), (&json!(2), &json!(1)));
    let error = task["last_error"].as_str().unwrap();
    assert!(error.ends_with("\nno disk"), "{error}");
}

#[test]
fn a_command_may_write_and_end_its_task_itself() {
    let job = r#"case $1 in
        parent) fencepost put result 1 --then complete --enqueue $L/ --task child; exit 9 ;;
        child) fencepost put result old; echo new ;;
        a/quiet) fencepost put result kept ;;
        bad) fencepost fail --error hopeless --final ;;
        esac"#;
    let (s, worker) = working("parent a/quiet bad", "--capture", job);
    let ran = worker.finish().exits(1);
    let notes = ran.stderr.lines().filter(|it| !it.contains("is waiting"));
    assert_eq!(notes.count(), 1, "{ran:?}");
    let results = s.sh("fencepost tasks results $L/ | sort").ok();
    assert_eq!(results, "a/quiet\tkept\nchild\tnew\nparent\t1\n");
    assert_eq!(s.tasks()["bad"]["last_error"], "hopeless");
    assert_eq!(s.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn output_that_cannot_be_a_result_fails_the_task_at_once() {
    let job = r#"case $1 in large) yes | head -c 3000000 ;; binary) printf '\377' ;; esac"#;
    let (s, worker) = working("large binary", "--capture", job);
    let ran = worker.finish().exits(1).says("2 failed");
    ran.says("over 900 KiB").says("not UTF-8");
    for id in ["large", "binary"] {
        assert_eq!(standing(&s, id), json!(["failed", 1]));
    }
}

#[test]
fn a_cancelled_tasks_command_is_stopped_and_the_one_beside_it_goes_on() {
    let job = r#"echo $$ > "$1"; until [ -e go ] || [ ! -e job.sh ]; do sleep 0.1; done"#;
    let (s, worker) = working("doomed spared", "-j 2 --ttl 9s", job);
    let (doomed, spared) = (s.await_pid("doomed"), s.await_pid("spared"));
    s.sh("fencepost tasks cancel $L/ doomed").ok();
    worker.await_stderr("/doomed was lost: lease_revoked");
    assert!(state(doomed).is_none() && state(spared).is_some());
    s.write("go", "");
    worker.finish().says("1 completed, 1 cancelled").ok();
}

#[test]
fn a_command_that_hangs_uses_its_attempts() {
    let (s, worker) = working("a --attempts 2 --retry 1ms", "--max-hold 50ms", "sleep 600");
    worker.finish().exits(1).says("stopped at --max-hold");
    assert_eq!(standing(&s, "a"), json!(["failed", 2]));
}

#[test]
fn a_signal_reaches_the_commands_and_their_tasks_go_back_however_they_exit() {
    let job = r#"[ "$1" != tidy ] || trap 'exit 0' TERM; echo $$ > "$1"; sleep 600 & wait"#;
    let (s, worker) = working("tidy abrupt waiting", "-j 2", job);
    for name in ["tidy", "abrupt"] {
        s.await_line(name);
    }
    worker.signal(Signal::SIGTERM);
    worker.finish().exits(143);
    assert_eq!(standing(&s, "tidy"), json!(["ready", 0]));
    assert_eq!(standing(&s, "abrupt"), json!(["ready", 0]));
    assert!(!s.path("waiting").exists());
}

#[test]
fn a_killed_workers_command_dies_and_another_worker_takes_the_task() {
    let (s, worker) = working("a --retry 1ms", "--ttl 5s", IDLE);
    let pid = s.await_pid("pid");
    worker.signal(Signal::SIGKILL);
    eventually("the command is dead", || state(pid).is_none());
    s.sh("fencepost work $L/ -- true").ok();
    assert_eq!(standing(&s, "a"), json!(["completed", 2]));
}

#[test]
fn trouble_that_is_no_tasks_fault_stops_the_worker_and_uses_no_attempt() {
    let s = Stage::new();
    s.sh("fencepost tasks add $L/ a b; fencepost work $L/ -j 2 -- no-such-program")
        .exits(127)
        .says("no-such-program");
    let script = "{ fencepost work $L/ -- yes || echo $? >&2; } | head -n 1";
    assert_eq!(s.sh(script).says("141").ok(), "y\n");
    if cfg!(target_os = "linux") {
        s.sh("fencepost work $L/ -- echo lost > /dev/full")
            .exits(74);
    }
    for id in ["a", "b"] {
        assert_eq!(standing(&s, id), json!(["ready", 0]));
    }
}

#[test]
fn following_takes_late_tasks_and_ends_on_a_signal() {
    let (s, worker) = working("early", "--follow", "echo $1");
    eventually("the queue is drained", || {
        standing(&s, "early")[0] == "completed"
    });
    s.sh("fencepost tasks add $L/ late").ok();
    worker.await_stdout("late");
    worker.signal(Signal::SIGINT);
    worker.finish().exits(130);
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_that_keeps_the_commands_output_open_does_not_hold_up_the_worker() {
    let job = format!("setsid sh -c '{IDLE}' & until [ -e pid ]; do sleep 0.1; done; printf end");
    let (s, worker) = working("a", "", &job);
    assert_eq!(worker.finish().ok(), "end");
    assert!(state(s.await_pid("pid")).is_some());
}

#[test]
fn a_placeholder_that_would_not_be_replaced_is_refused_before_any_claim() {
    let s = Stage::new();
    s.sh("touch a b; fencepost tasks add $L/ a b").ok();
    for command in ["mv {} {}.bak", "sh -c 'rm {}'", "mv {} {.}.bak", "{}"] {
        s.sh(&format!("fencepost work $L/ -- {command}"))
            .exits(2)
            .says("--placeholder");
    }
    assert_eq!(standing(&s, "a"), json!(["ready", 0]));
    let script = r#"fencepost work $L/ -I @ -- sh -c 'mv "$1" "$1$2.bak"' sh @ {}; ls *.bak"#;
    assert_eq!(s.sh(script).ok(), "a{}.bak\nb{}.bak\n");
}

#[test]
fn the_payload_is_an_argument_or_standard_input_and_never_both() {
    let s = Stage::new();
    let run = |rest: &str| s.sh(&format!("fencepost tasks add $L/ {rest}"));
    assert_eq!(run("q >&2; fencepost work $L/ -- sh -c cat sh {}").ok(), "");
    assert_eq!(
        run("r --payload '[1.0,  2]' >&2; fencepost work $L/ -- cat").ok(),
        "[1.0,  2]\n"
    );
    run(r#"s --payload '"a\u0000"'; fencepost work $L/ -- echo {}"#)
        .exits(1)
        .says("holds a NUL");
    assert_eq!(standing(&s, "s"), json!(["failed", 1]));
}

#[test]
fn captured_output_is_json_only_where_that_changes_nothing() {
    let captured = |flags: &str| {
        let outputs =
            r#"--format text --attempts 1 -- 12e4567 1.10 007 '"quoted"' '[1e999]' 42 1.5 '[1]'"#;
        let (s, worker) = working(outputs, &format!("--capture -j 4 {flags}"), r#"echo "$1""#);
        worker.finish();
        let tasks = s.tasks();
        let ids = [
            "12e4567",
            "1.10",
            "007",
            "\"quoted\"",
            "[1e999]",
            "42",
            "1.5",
            "[1]",
        ];
        json!(ids.map(|id| &tasks[id]["value"]))
    };
    assert_eq!(
        captured(""),
        json!([
            "12e4567",
            "1.10",
            "007",
            "\"quoted\"",
            "[1e999]",
            42,
            1.5,
            [1]
        ])
    );
    assert_eq!(
        captured("--string"),
        json!([
            "12e4567",
            "1.10",
            "007",
            "\"quoted\"",
            "[1e999]",
            "42",
            "1.5",
            "[1]"
        ])
    );
    assert_eq!(
        captured("--as-json"),
        json!([null, 1.1, null, "quoted", null, 42, 1.5, [1]])
    );
}
