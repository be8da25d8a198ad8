//! `work`: a command for each task of a queue.

mod attempt;
mod placeholder;
mod progress;
mod relay;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::Duration;

use clap::Args;
use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use fencepost::{Client, Counts, Outcome, Task};

use self::progress::Progress;
use crate::args::{DEFAULT_TTL, ttl};
use crate::exit::Failure;
use crate::output::Output;
use crate::run::JobArgs;
use crate::signals;
use crate::value::ValueType;

pub const HELP: &str = "\
The command gets the payload in FENCEPOST_PAYLOAD and in place of each argument that is {}. If it
has no such argument, it gets the payload as JSON on standard input. Exiting 0 completes the task,
and any other ending fails the attempt. After `fencepost suspend`, neither counts.";

#[derive(Args)]
#[command(mut_arg("string", |it| it.requires("capture")))]
#[command(mut_arg("as_json", |it| it.requires("capture")))]
pub struct WorkArgs {
    /// The queue's name, which ends in /
    queue: String,
    /// How many commands to run at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1000))]
    jobs: usize,
    /// Store the command's standard output as the task's result
    #[arg(long)]
    capture: bool,
    #[command(flatten)]
    value_type: ValueType,
    /// The argument that stands for the payload
    #[arg(long, short = 'I', value_name = "TEXT", default_value = placeholder::DEFAULT)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    placeholder: String,
    /// Wait for more tasks when the queue is drained
    #[arg(long, short)]
    follow: bool,
    /// The label that others see [default: host name, process id and a random suffix]
    #[arg(long)]
    holder: Option<String>,
    /// How long a task outlives its last renewal
    #[arg(long, value_name = "DURATION", value_parser = ttl, default_value = &**DEFAULT_TTL)]
    ttl: Duration,
    /// Show no progress, no reasons for waiting and no summary
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    job: JobArgs,
}

/// What the attempts of one `work` share.
struct Work<'a> {
    client: &'a Client,
    out: Output,
    args: &'a WorkArgs,
    takes_payload: bool,
    grace: Duration,
    progress: Progress,
    stopping: Arc<AtomicBool>,
    /// The signal that has asked this process and its commands to end, or 0.
    signal: Arc<AtomicUsize>,
    doubt_noted: Once,
    /// A failure that is no task's fault, and that every later attempt would meet.
    halted_by: Mutex<Option<Failure>>,
}

pub fn work(client: &Client, out: Output, args: &WorkArgs) -> Result<(), Failure> {
    let stopping = Arc::default();
    let work = Work {
        client,
        out,
        args,
        takes_payload: placeholder::is_taken_by(&args.job.command, &args.placeholder)?,
        grace: args.job.grace(args.ttl)?,
        progress: Progress::start(client, out, &args.queue, !args.quiet && !out.json),
        signal: signals::raise_on_ending(&stopping)?,
        stopping,
        doubt_noted: Once::new(),
        halted_by: Mutex::default(),
    };
    let worked = client
        .work(&args.queue)
        .concurrency(args.jobs)
        .until_drained(!args.follow)
        .holder(args.holder.as_deref().unwrap_or(client.holder()))
        .ttl(args.ttl)
        .stop_on(&work.stopping)
        .on_outcome(|task, outcome| work.report(task, outcome))
        .run(|task| work.attempt(task));
    work.progress.clear();
    worked?;
    if let number @ 1.. = work.signal.load(Ordering::SeqCst) {
        return Err(Failure::signal(number as i32));
    }
    let halted_by = work.halted_by.into_inner();
    match halted_by.unwrap_or_else(PoisonError::into_inner) {
        Some(failure) => Err(failure),
        None => conclude(out, args, client.counts(&args.queue)?),
    }
}

impl Work<'_> {
    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    fn halt(&self, failure: Failure) {
        if let Ok(mut first) = self.halted_by.lock() {
            first.get_or_insert(failure);
        }
        self.stopping.store(true, Ordering::SeqCst);
    }

    fn report(&self, task: &Task, outcome: &Outcome) {
        self.progress.attempt_ends();
        let (name, attempt, most) = (task.name(), task.attempt(), task.max_attempts());
        let sentence = match outcome {
            // The rest of the text is the command's standard error, which has been shown.
            Outcome::Failed(Some(error)) => {
                let reason = error.lines().next().unwrap_or_default();
                format!("{name} failed attempt {attempt} of {most}: {reason}")
            }
            Outcome::Lost(error) => format!("{name} was lost: {error}"),
            _ => return,
        };
        self.note(&sentence);
    }

    fn note(&self, sentence: &str) {
        self.progress.above(|| self.out.note(sentence));
    }
}

/// Judges the drained queue as a whole, whichever workers had its tasks.
fn conclude(out: Output, args: &WorkArgs, counts: Option<Counts>) -> Result<(), Failure> {
    let queue = &args.queue;
    let sentence = match counts.as_ref().map(progress::summary) {
        Some(summary) if !summary.is_empty() => format!("{queue} is drained: {summary}."),
        _ => format!("{queue} has no tasks. To wait for some, add --follow."),
    };
    if counts.is_some_and(|it| it.failed + it.blocked > 0) {
        let detail = format!("{sentence} `fencepost tasks ls {queue}` says why.");
        return Err(Failure::Coded(1, "tasks_unfinished", detail));
    }
    if !args.quiet {
        out.note(&sentence);
    }
    Ok(())
}
