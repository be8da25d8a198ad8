//! `run` and `work` under an interactive shell, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex};

use fencepost_support::{eventually, workerd::shared};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::stage::{IDLE, Stage, state};

struct Shell {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    process: Child,
}

impl Shell {
    fn open(s: &Stage) -> Self {
        let size = Winsize {
            ws_row: 24,
            ws_col: 200,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        let pty = openpty(&size, None).unwrap();
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        let side = || pty.slave.try_clone().unwrap();
        let mut bash = s.command("bash");
        bash.args(["--norc", "--noediting", "-i"]);
        bash.env("TERM", "xterm").env("HISTFILE", "");
        bash.stdin(side()).stdout(side()).stderr(side());
        // SAFETY: ioctl is safe between fork and exec.
        unsafe {
            bash.pre_exec(|| {
                nix::libc::ioctl(0, nix::libc::TIOCSCTTY as _, 0);
                Ok(())
            })
        };
        let keyboard = File::from(pty.master);
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut source, sink) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = source.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..count]);
            }
        });
        Self {
            keyboard,
            screen,
            process: bash.spawn().unwrap(),
        }
    }

    fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    fn await_text(&self, text: &str) {
        eventually(text, || self.screen().contains(text));
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The screen: {:?}", self.screen());
        }
        // A shell that is hung up on passes that on to its jobs.
        let _ = kill(
            Pid::from_raw(self.process.id().cast_signed()),
            Signal::SIGHUP,
        );
        let _ = self.process.wait();
    }
}

/// A shell in which `line` was typed, with `job` in job.sh.
fn typed(job: &str, line: &str) -> (Stage, Shell) {
    let s = Stage::new();
    s.write("job.sh", job);
    let shell = Shell::open(&s);
    shell.press(&format!("{line}\n"));
    (s, shell)
}

const ASKS: &str = "echo $$ > pid; read answer; echo \"<$answer>\"";

#[test]
fn the_job_reads_the_keyboard_and_a_script_gets_it_back() {
    let line = r#"sh -c 'fencepost run $L -- sh job.sh; read next; echo "[$next]"'"#;
    let (s, shell) = typed(ASKS, line);
    s.await_line("pid");
    shell.press("one\ntwo\n");
    shell.await_text("<one>\r\n[two]");
}

#[test]
fn a_job_in_a_pipeline_gets_the_terminal_when_it_asks_and_a_pager_gets_it_back() {
    let job = format!("{ASKS}; {IDLE}");
    let pager = r#"sh -c 'read line; echo "$line"; read key < /dev/tty; echo "[$key]"'"#;
    let (s, shell) = typed(&job, &format!("fencepost run $L -- sh job.sh | {pager}"));
    s.await_line("pid");
    shell.press("one\n");
    shell.await_text("<one>");
    shell.press("two\n");
    shell.await_text("[two]");
}

#[test]
fn ctrl_c_ends_the_job_frees_the_lease_and_breaks_a_loop() {
    let job = "echo $$ > pid; exec sleep 600";
    for redirection in ["", "< /dev/null"] {
        let run = format!("fencepost run $L -- sh job.sh {redirection}");
        let (s, shell) = typed(job, &format!("bash -c 'for n in 1 2; do {run}; done'"));
        s.await_line("pid");
        shell.press("\x03");
        eventually("the lease is released", || s.info()["status"] == "released");
        shell.press("echo status=$?\n");
        shell.await_text("status=130");
        assert_eq!(s.count_events("acquired"), 1);
    }
}

/// A shell whose job has had the keyboard for a line, and was then suspended.
fn suspended(line: &str) -> (Stage, Shell) {
    let (s, shell) = typed(&format!("read first; {ASKS}"), &format!("{line}\nfirst"));
    s.await_line("pid");
    shell.press("\x1a");
    shell.await_text("Stopped");
    (s, shell)
}

#[test]
fn ctrl_z_suspends_the_job_and_fg_resumes_it() {
    for pipe in ["", "| cat"] {
        let (s, shell) = suspended(&format!("fencepost run $L -- sh job.sh {pipe}"));
        assert_eq!(state(s.await_pid("pid")), Some('T'));
        shell.press("fg\nback\n");
        shell.await_text("<back>");
    }
}

#[test]
fn ctrl_z_also_suspends_a_job_that_never_had_the_terminal() {
    let job = "echo $$ > pid; exec sleep 600";
    let (s, shell) = typed(job, "fencepost run $L -- sh job.sh < /dev/null");
    let pid = s.await_pid("pid");
    shell.press("\x1a");
    shell.await_text("Stopped");
    assert_eq!(state(pid), Some('T'));
    shell.press("bg\n");
    eventually("the job runs again", || state(pid) == Some('S'));
}

#[test]
fn a_job_suspended_past_its_deadline_never_runs_again() {
    let (s, shell) = suspended("fencepost run $L --ttl 6s -- sh job.sh");
    s.successor();
    shell.press("fg\necho status=$?\n");
    shell.await_text("status=76");
}

#[test]
fn a_background_job_that_reads_the_terminal_stops_until_fg() {
    let (_s, shell) = typed(ASKS, "set -b; fencepost run $L -- sh job.sh &");
    shell.await_text("Stopped");
    shell.press("fg\nnow\n");
    shell.await_text("<now>");
}

#[test]
fn echo_is_turned_back_on_after_a_job_is_killed() {
    let job = format!("stty -echo; {IDLE}");
    let script = "fencepost run $L --ttl 8s -- sh job.sh; stty -a > modes; echo > done";
    let (s, _shell) = typed(&job, &format!("sh -c '{script}'"));
    s.await_line("pid");
    s.revoke();
    s.await_line("done");
    assert!(
        std::fs::read_to_string(s.path("modes"))
            .unwrap()
            .contains(" echo ")
    );
}

#[test]
fn the_status_line_is_redrawn_and_then_cleared() {
    let s = Stage::new();
    let rival = s.rival();
    let shell = Shell::open(&s);
    shell.press("fencepost run $L -- echo started\n");
    eventually("it is redrawn", || {
        shell.screen().matches("held by rival").count() > 1
    });
    shared().post("/v1/release", rival).ok();
    shell.await_text("\r\x1b[Kstarted");
}

#[test]
fn get_spells_out_escapes_on_a_terminal() {
    let job = r"printf 'a\033[2Jb' | fencepost put k -; fencepost get k";
    let (_s, shell) = typed(job, "fencepost run $L -- sh job.sh");
    shell.await_text(r"a\u001b[2Jb");
}

#[test]
fn work_shows_the_queues_progress_until_ctrl_c() {
    let job = r#"[ "$1" != slow ] || exec sleep 600"#;
    let line = "fencepost tasks add $L/ a b slow; fencepost work $L/ -- sh job.sh {}";
    let (s, shell) = typed(job, line);
    shell.await_text("2/3");
    shell.await_text("2 completed, 1 running");
    shell.press("\x03echo \"<$?>\"\n");
    shell.await_text("<130>");
    assert_eq!(s.tasks()["slow"]["status"], "ready");
}

#[test]
fn move_asks_first() {
    let line = "fencepost tasks add $L/ a; fencepost move out --prefix $L/; echo \"<$?>\"";
    let (s, shell) = typed("", line);
    shell.await_text("for good. Go on? [y/N]");
    shell.press("\n");
    shell.await_text("<65>");
    s.sh("fencepost tasks add $L/ b").ok();
    shell.press("fencepost move out --prefix $L/; echo \"<$?>\"\nyes\n");
    shell.await_text("<0>");
    s.sh("fencepost tasks add $L/ c").exits(65).says("moved");
}
