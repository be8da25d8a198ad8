//! One attempt at one task: what its command is given, and what its ending means.

use std::io::{self, IsTerminal, PipeReader, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use fencepost::{HandlerError, Task};
use serde_json::value::{RawValue, to_raw_value};

use super::{Work, relay};
use crate::exit::Failure;
use crate::run::{Job, ended_by_job};
use crate::signals::Inbox;
use crate::{ledger, output, tasks};

/// No write can hold more, so no more output is kept.
const MAX_RESULT_BYTES: usize = 900 * 1024;

/// How much of the end of standard error goes into a failure's text, of which 4 KiB are kept.
const ERROR_BYTES: usize = 3500;

/// What a command has printed, as far as it is kept.
#[derive(Default)]
struct Printed {
    captured: Vec<u8>,
    last_errors: Vec<u8>,
}

impl Work<'_> {
    pub fn attempt(&self, task: &Task) -> Result<Option<Box<RawValue>>, HandlerError> {
        let mut printed = Printed::default();
        let ran = self.run(task, &mut printed);
        let was_ended = ended_by_job(task);
        ledger::remove(&task.grant().credentials());
        let reason = match ran {
            _ if was_ended => {
                task.detach();
                return Ok(None);
            }
            Ok(()) => return result(printed.captured),
            Err(failure @ (Failure::CannotStart(..) | Failure::Io(..))) => {
                self.halt(failure);
                return put_back(task);
            }
            Err(Failure::Status(_)) if self.is_stopping() => return put_back(task),
            Err(Failure::Status(status)) => format!("The command exited with status {status}."),
            Err(failure) => failure.describe().unwrap_or_default().0,
        };
        let errors = String::from_utf8_lossy(&printed.last_errors);
        Err(format!("{reason}\n{errors}").trim_end().into())
    }

    fn run(&self, task: &Task, printed: &mut Printed) -> Result<(), Failure> {
        // A signal has either raised the flag by now, or will reach the job through its inbox.
        let inbox = Inbox::open()?;
        if self.is_stopping() {
            return Err(Failure::Status(1));
        }
        let text = task.grant().task.as_ref().map(tasks::payload_text);
        let mut command = self.args.job.command(self.client, task, text.as_deref());
        let (stdout, stderr) =
            connect(&mut command, task.raw_payload()).map_err(Failure::io("make a pipe"))?;
        let is_over = &AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| self.relay_output(stdout, is_over, &mut printed.captured));
            threads.spawn(|| self.relay_errors(stderr, is_over, &mut printed.last_errors));
            let start = || Job::start_among_others(command, inbox);
            let leases = std::slice::from_ref(&**task);
            let ended = self.args.job.supervise(leases, self.grace, start);
            is_over.store(true, Ordering::SeqCst);
            ended.and_then(|(_, outcome)| outcome)
        })
    }

    fn relay_output(&self, pipe: PipeReader, is_over: &AtomicBool, captured: &mut Vec<u8>) {
        // The worker must be stopping before the command finds its pipe closed and fails.
        let halt = |error: io::Error| {
            let kind = error.kind();
            self.halt(output::unwritable(error));
            io::Error::from(kind)
        };
        let _ = relay::lines(pipe, is_over, |line| {
            if !self.args.capture {
                return self.print(io::stdout(), line).map_err(halt);
            }
            if captured.len() <= MAX_RESULT_BYTES {
                captured.extend(line);
            }
            Ok(())
        });
    }

    fn relay_errors(&self, pipe: PipeReader, is_over: &AtomicBool, last: &mut Vec<u8>) {
        let _ = relay::lines(pipe, is_over, |line| {
            last.extend(line);
            last.drain(..last.len().saturating_sub(ERROR_BYTES));
            // There is nowhere left to report a failure to report.
            let _ = self.print(io::stderr(), line);
            Ok(())
        });
    }

    fn print(&self, mut stream: impl Write + IsTerminal, line: &[u8]) -> io::Result<()> {
        self.progress.above(|| {
            stream.write_all(line)?;
            // The bar would draw over a line that is not ended.
            if !line.ends_with(b"\n") && stream.is_terminal() {
                stream.write_all(b"\n")?;
            }
            stream.flush()
        })
    }
}

/// Gives `command` the payload as its input, and returns the pipes of its output and its errors.
fn connect(command: &mut Command, payload: &str) -> io::Result<(PipeReader, PipeReader)> {
    let ((input, mut feed), output, errors) = (io::pipe()?, io::pipe()?, io::pipe()?);
    command.stdin(input).stdout(output.1).stderr(errors.1);
    let line = format!("{payload}\n");
    // A command need not read it.
    thread::spawn(move || feed.write_all(line.as_bytes()));
    Ok((output.0, errors.0))
}

/// Returns a task that has not had a fair attempt, without using one.
fn put_back(task: &Task) -> Result<Option<Box<RawValue>>, HandlerError> {
    if task.release().is_err() {
        task.detach();
    }
    Ok(None)
}

/// JSON if it reads as JSON, and otherwise a string, less one final newline.
fn result(captured: Vec<u8>) -> Result<Option<Box<RawValue>>, HandlerError> {
    if captured.len() > MAX_RESULT_BYTES {
        return Err("The command's output is over 900 KiB, which a result cannot hold.".into());
    }
    let text = String::from_utf8(captured).map_err(|_| "The command's output is not UTF-8.")?;
    if text.is_empty() {
        return Ok(None);
    }
    let text = text.strip_suffix('\n').unwrap_or(&text);
    let json = serde_json::from_str(text).or_else(|_| to_raw_value(text));
    Ok(Some(json?))
}
