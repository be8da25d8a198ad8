//! A second process that stops the job if this one cannot, having been killed or frozen.
//!
//! It reads numbers: the deadline, the job's group, and then each later deadline. It kills the group
//! at the last one. The end of its input means that the supervisor has died, so it stops the group
//! at once.

use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use fencepost::clock;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

const FLAG: &str = "--internal-watchdog";

/// Stands for no deadline.
const NEVER: Duration = Duration::from_secs(u32::MAX as u64);

pub struct Watchdog {
    process: Child,
    input: PipeWriter,
    told: Option<Instant>,
}

impl Watchdog {
    /// Starts the watchdog of a `job` that has yet to start, and will lead a group of its own.
    pub fn start(job: &mut Command, grace: Duration, told: Option<Instant>) -> io::Result<Self> {
        let (orders, input) = io::pipe()?;
        let jobs_input = input.try_clone()?;
        // The job names itself before its program runs, so it is never unwatched.
        // SAFETY: getpid and write are safe between fork and exec.
        unsafe { job.pre_exec(move || tell(&jobs_input, process::id().into())) };
        let start = |program| {
            let mut command = Command::new(program);
            command.args([FLAG, &grace.as_millis().to_string()]);
            command
                .stdin(orders.try_clone()?)
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            // In a group of its own, it is spared what is sent to ours.
            command.process_group(0).spawn()
        };
        // The second is this program on Linux, even if an upgrade has replaced it during the wait.
        let process = std::env::current_exe().and_then(start);
        let process = process.or_else(|_| start("/proc/self/exe".into()))?;
        tell(&input, encode(told))?;
        Ok(Self {
            process,
            input,
            told,
        })
    }

    /// Moves the deadline. False if that came too late, so that the watchdog kills the job.
    pub fn move_to(&mut self, deadline: Option<Instant>) -> bool {
        let earlier = std::mem::replace(&mut self.told, deadline);
        if earlier != deadline {
            let _ = tell(&self.input, encode(deadline));
        }
        earlier.is_none_or(|it| Instant::now() < it)
    }
}

/// In microseconds on the system's clock, so that a deadline stands however late it is read.
fn encode(deadline: Option<Instant>) -> u64 {
    let left = deadline.map_or(NEVER, |it| it.saturating_duration_since(Instant::now()));
    (clock::counting_sleep().unwrap_or_default() + left).as_micros() as u64
}

fn decode(micros: u64) -> Instant {
    let now = clock::counting_sleep().unwrap_or_default();
    clock::now() + Duration::from_micros(micros).saturating_sub(now)
}

fn tell(mut input: &PipeWriter, number: u64) -> io::Result<()> {
    input.write_all(&number.to_be_bytes())
}

fn hear() -> Option<u64> {
    let mut bytes = [0; 8];
    io::stdin().read_exact(&mut bytes).ok()?;
    Some(u64::from_be_bytes(bytes))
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
    let hear_deadline = || hear().map(decode);
    let hear_group = || hear()?.try_into().ok().filter(|&id| id > 1);
    let (Some(mut deadline), Some(group)) = (hear_deadline(), hear_group().map(Pid::from_raw))
    else {
        return;
    };
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || std::iter::from_fn(hear_deadline).try_for_each(|it| sender.send(it)));
    loop {
        let left = deadline.saturating_duration_since(clock::now());
        match orders.recv_timeout(left.min(clock::LOOK_EVERY)) {
            Ok(later) => deadline = later,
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
