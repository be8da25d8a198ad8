//! One attempt at one task: what its command is given, and what its ending means.

use std::io::{self, IsTerminal, PipeReader, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use fencepost::{HandlerError, Retry, Task};
use serde_json::value::RawValue;

use super::{Work, relay};
use crate::exit::Failure;
use crate::run::{Job, ended_by_job};
use crate::signals::Inbox;
use crate::value::{self, Reading};
use crate::{ledger, output, tasks};

/// No write can hold more, so no more output is kept.
const MAX_RESULT_BYTES: usize = fencepost::BODY_BYTES;

/// How much of the end of standard error goes into a failure's text, of which 4 KiB are kept.
const ERROR_BYTES: usize = 3500;

/// What a command has printed, as far as it is kept.
#[derive(Default)]
struct Printed {
    captured: Vec<u8>,
    last_errors: Vec<u8>,
    /// Some of its output could not be passed on.
    is_lost: bool,
}

type Handled = Result<Option<Box<RawValue>>, HandlerError>;

impl Work<'_> {
    pub fn attempt(&self, task: &Task) -> Handled {
        self.progress.attempt_begins();
        let text = task.grant().task.as_ref().and_then(tasks::payload_text);
        if self.takes_payload && text.is_none() {
            let reason = "The payload holds a NUL or a lone surrogate, which no argument can.";
            return self.fail_for_good(task, reason);
        }
        let mut printed = Printed::default();
        let ran = self.run(task, &text.unwrap_or_default(), &mut printed);
        let was_ended = ended_by_job(task);
        ledger::remove(&task.grant().credentials());
        // A command that is asked to end may exit 0 with its work half done.
        let was_cut_short = printed.is_lost || self.signal.load(Ordering::SeqCst) != 0;
        let reason = match ran {
            _ if was_ended => {
                task.detach();
                return Ok(None);
            }
            None => return put_back(task),
            Some(Err(failure @ (Failure::CannotStart(..) | Failure::Io(..)))) => {
                self.halt(failure);
                return put_back(task);
            }
            Some(Ok(()) | Err(Failure::Status(_))) if was_cut_short => return put_back(task),
            Some(Ok(())) => return self.result(task, printed.captured),
            Some(Err(Failure::Status(status))) => {
                format!("The command exited with status {status}.")
            }
            Some(Err(failure)) => failure.describe().unwrap_or_default().0,
        };
        let errors = String::from_utf8_lossy(&printed.last_errors);
        Err(format!("{reason}\n{errors}").trim_end().into())
    }

    /// For a failure that every later attempt would meet.
    fn fail_for_good(&self, task: &Task, reason: &str) -> Handled {
        task.fail(reason, Retry::Never).map_err(|_| reason)?;
        self.note(&format!("{} failed for good: {reason}", task.name()));
        Ok(None)
    }

    /// The output less one final newline. Where its type is in doubt, it is kept as it was printed.
    fn result(&self, task: &Task, captured: Vec<u8>) -> Handled {
        if captured.len() > MAX_RESULT_BYTES {
            return self.fail_for_good(
                task,
                "The command's output is over 900 KiB, which a result cannot hold.",
            );
        }
        let Ok(text) = String::from_utf8(captured) else {
            return self.fail_for_good(task, "The command's output is not UTF-8.");
        };
        if text.is_empty() {
            return Ok(None);
        }
        let (text, value_type) = (
            text.strip_suffix('\n').unwrap_or(&text),
            &self.args.value_type,
        );
        let reading = value_type.read(text);
        let doubt = match reading.map_err(|why| format!("The command's output {why}.\n{text}"))? {
            Reading::Sure(json) if value_type.string || value_type.as_json => {
                return Ok(Some(json));
            }
            Reading::Sure(_) if text.trim_start().starts_with('"') => "is in quotes".to_owned(),
            Reading::Sure(json) => return Ok(Some(json)),
            Reading::Doubtful(why) => why,
        };
        self.doubt_noted.call_once(|| {
            let name = task.name();
            self.note(&format!(
                "The output of {name} {doubt}, so it and any like it are stored as text. \
                 --string or --as-json gives all results one type."
            ));
        });
        Ok(Some(value::string(text)))
    }

    /// How the command ended, or `None` if the worker stopped before it could start.
    fn run(&self, task: &Task, text: &str, printed: &mut Printed) -> Option<Result<(), Failure>> {
        // A signal has either raised the flag by now, or will reach the job through its inbox.
        let inbox = Inbox::open();
        (!self.is_stopping()).then(|| self.supervise(task, text, inbox?, printed))
    }

    fn supervise(
        &self,
        task: &Task,
        text: &str,
        inbox: Inbox,
        printed: &mut Printed,
    ) -> Result<(), Failure> {
        let mut command = self.args.job.command(self.client, task, |argument| {
            match argument == self.args.placeholder.as_str() {
                true => text.as_ref(),
                false => argument,
            }
        });
        // A program that has its input as an argument may read standard input as keys or answers.
        let input = match self.takes_payload {
            true => String::new(),
            false => format!("{}\n", task.raw_payload()),
        };
        let (stdout, stderr) = connect(&mut command, input).map_err(Failure::io("make a pipe"))?;
        let is_over = &AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| {
                let relayed = self.relay_output(stdout, is_over, &mut printed.captured);
                printed.is_lost = relayed.is_err_and(|_| self.is_stopping());
            });
            threads.spawn(|| self.relay_errors(stderr, is_over, &mut printed.last_errors));
            let start = |command| Job::start_among_others(command, inbox);
            let leases = std::slice::from_ref(&**task);
            let ended = self.args.job.supervise(leases, self.grace, command, start);
            is_over.store(true, Ordering::SeqCst);
            ended.and_then(|(_, outcome)| outcome)
        })
    }

    fn relay_output(
        &self,
        pipe: PipeReader,
        is_over: &AtomicBool,
        captured: &mut Vec<u8>,
    ) -> io::Result<()> {
        let halt = |error: io::Error| {
            let kind = error.kind();
            self.halt(output::unwritable(error));
            io::Error::from(kind)
        };
        relay::lines(pipe, is_over, |line| {
            if !self.args.capture {
                return self.print(io::stdout(), line).map_err(halt);
            }
            if captured.len() <= MAX_RESULT_BYTES {
                captured.extend(line);
            }
            Ok(())
        })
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

/// Gives `command` its input, and returns the pipes of its output and its errors.
fn connect(command: &mut Command, text: String) -> io::Result<(PipeReader, PipeReader)> {
    let ((input, mut feed), output, errors) = (io::pipe()?, io::pipe()?, io::pipe()?);
    command.stdin(input).stdout(output.1).stderr(errors.1);
    // A command need not read it.
    thread::spawn(move || feed.write_all(text.as_bytes()));
    Ok((output.0, errors.0))
}

/// Returns a task that has not had a fair attempt, without using one.
fn put_back(task: &Task) -> Handled {
    if task.release().is_err() {
        task.detach();
    }
    Ok(None)
}
