//! A second process that stops the job if this one cannot, having been killed or frozen.
//!
//! It reads lines of `GROUP MILLISECONDS`, and kills the group when the time of the last line is
//! up. The end of its input means that the supervisor has died, so it stops the group at once.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use fencepost::clock;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::exit::Failure;

const FLAG: &str = "--internal-watchdog";

/// Stands for no deadline.
const NEVER: Duration = Duration::from_secs(u32::MAX as u64);

pub struct Watchdog {
    process: Child,
    told: Option<Option<Instant>>,
}

impl Watchdog {
    pub fn start(grace: Duration) -> Result<Self, Failure> {
        let start = |program| {
            let mut command = Command::new(program);
            command.args([FLAG, &grace.as_millis().to_string()]);
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            // In a group of its own, it is spared what is sent to ours.
            command.process_group(0).spawn()
        };
        // The second is this program on Linux, even if an upgrade has replaced it during the wait.
        let process = std::env::current_exe().and_then(start);
        let process = process.or_else(|_| start("/proc/self/exe".into()));
        Ok(Self {
            process: process.map_err(Failure::io("start the watchdog"))?,
            told: None,
        })
    }

    pub fn guard(&mut self, group: Pid, deadline: Option<Instant>) {
        if self.told.replace(deadline) != Some(deadline)
            && let Some(input) = &mut self.process.stdin
        {
            let left = deadline.map_or(NEVER, |it| it.saturating_duration_since(Instant::now()));
            let _ = input.write_all(format!("{group} {}\n", left.as_millis()).as_bytes());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // `try_wait` fails if the process was reaped with the job's, and its id may be another's.
        if !thread::panicking() && matches!(self.process.try_wait(), Ok(None)) {
            let _ = self.process.kill().and_then(|()| self.process.wait());
        }
    }
}

pub fn is_this_process() -> bool {
    std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == FLAG)
}

pub fn serve() {
    let grace = std::env::args().nth(2).and_then(|ms| ms.parse().ok());
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = io::stdin().lines().map_while(|line| order(&line.ok()?));
        lines.try_for_each(|order| sender.send(order))
    });
    let Ok((group, mut deadline)) = orders.recv() else {
        return;
    };
    loop {
        let left = deadline.saturating_duration_since(clock::now());
        match orders.recv_timeout(left.min(clock::LOOK_EVERY)) {
            Ok((_, later)) => deadline = later,
            Err(RecvTimeoutError::Timeout) if left.is_zero() => break,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let grace = Duration::from_millis(grace.unwrap_or(0));
                deadline = deadline.min(clock::now() + grace);
                let _ = killpg(group, Signal::SIGTERM);
                while clock::now() < deadline {
                    if killpg(group, None).is_err() {
                        return;
                    }
                    thread::sleep(Duration::from_millis(10));
                }
                break;
            }
        }
    }
    let _ = killpg(group, Signal::SIGKILL);
}

fn order(line: &str) -> Option<(Pid, Instant)> {
    let (group, ms) = line.split_once(' ')?;
    let group = group.parse().ok().filter(|&group| group > 1)?;
    let deadline = clock::now().checked_add(Duration::from_millis(ms.parse().ok()?))?;
    Some((Pid::from_raw(group), deadline))
}
