//! `tasks`: filling queues, reading them and clearing them.

mod add;
mod ids;
mod input;
mod list;
mod one;
mod reasons;
mod rows;
mod seen;
mod settings;
mod source;
mod suspend;

use std::time::Duration;

use clap::{Args, Subcommand};
use fencepost::{ClaimedTask, Client, Selection};
use serde_json::json;

use crate::args::duration;
use crate::exit::Failure;
use crate::output::Output;

pub use self::input::from_arguments;
pub use self::one::show_unclaimed;
pub use self::reasons::waiting_for;
pub use self::suspend::{SuspendArgs, suspend};

#[derive(Subcommand)]
pub enum TasksCommand {
    /// Add tasks from arguments, lines, JSON Lines or a table. Adding the same again does nothing
    Add(add::AddArgs),
    /// List queues with their counts, or one queue's tasks, and what they wait for
    Ls(list::LsArgs),
    /// Show one task, and what it waits for
    Show(one::TaskName),
    /// Wait for a task to finish, and print its result or its error
    Wait(one::WaitArgs),
    /// Print the result of each completed task
    Results(list::ResultsArgs),
    /// Show a queue's limits, or change them (admin)
    Settings(settings::SettingsArgs),
    /// Let no task of a queue start (admin)
    Pause(settings::QueueName),
    /// Let a paused queue go on (admin)
    Resume(settings::QueueName),
    /// Give failed tasks new attempts (admin)
    Retry(ChangeArgs),
    /// Cancel unfinished tasks, and fence those that run (admin)
    Cancel(ChangeArgs),
    /// Remove finished tasks with their results, except those that are still needed (admin)
    Purge(PurgeArgs),
}

#[derive(Args)]
pub struct ChangeArgs {
    /// The queue's name, which ends in /
    queue: String,
    /// Only these tasks, by their ids or as they were added
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Only tasks with this status
    #[arg(long, conflicts_with = "ids")]
    status: Option<String>,
}

#[derive(Args)]
pub struct PurgeArgs {
    #[command(flatten)]
    tasks: ChangeArgs,
    /// Only tasks that finished at least this long ago
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    older_than: Option<Duration>,
}

pub fn dispatch(client: &Client, out: Output, command: &TasksCommand) -> Result<(), Failure> {
    let report = |verb: &str, args: &ChangeArgs, changed: u64| {
        let sentence = format!("{verb} {} of {}.", counted(changed), args.queue);
        out.done(&json!({"changed": changed}), &sentence)
    };
    match command {
        TasksCommand::Add(args) => add::add(client, out, args),
        TasksCommand::Ls(args) => list::ls(client, out, args),
        TasksCommand::Show(args) => one::show(client, out, args),
        TasksCommand::Wait(args) => one::wait(client, out, args),
        TasksCommand::Results(args) => list::results(client, out, args),
        TasksCommand::Settings(args) => settings::settings(client, out, args),
        TasksCommand::Pause(args) => settings::pause(client, out, args, true),
        TasksCommand::Resume(args) => settings::pause(client, out, args, false),
        TasksCommand::Retry(args) => report(
            "Retried",
            args,
            args.apply(|queue, it| client.retry_tasks(queue, it))?,
        ),
        TasksCommand::Cancel(args) => report(
            "Cancelled",
            args,
            args.apply(|queue, it| client.cancel_tasks(queue, it))?,
        ),
        TasksCommand::Purge(args) => purge(client, out, args),
    }
}

impl ChangeArgs {
    fn apply<T>(&self, change: impl FnOnce(&str, Selection<'_>) -> T) -> T {
        let ids = Vec::from_iter(self.ids.iter().map(|id| ids::of_text(&self.queue, id)));
        let which = match &self.status {
            Some(status) => Selection::Status(status),
            None if ids.is_empty() => Selection::All,
            None => Selection::Ids(&ids),
        };
        change(&self.queue, which)
    }
}

fn purge(client: &Client, out: Output, args: &PurgeArgs) -> Result<(), Failure> {
    let age = args.older_than.unwrap_or_default();
    let purged = (args.tasks).apply(|queue, which| client.purge_older(queue, which, age))?;
    let (changed, kept) = (purged.changed, purged.kept.unwrap_or(0));
    let mut sentence = format!("Purged {} of {}.", counted(changed), args.tasks.queue);
    if kept > 0 {
        sentence += &format!(" Kept {kept} that an unfinished task or a live grant still needs.");
    }
    out.done(&json!({"changed": changed, "kept": kept}), &sentence)
}

fn counted(tasks: u64) -> String {
    format!("{tasks} task{}", if tasks == 1 { "" } else { "s" })
}

/// JSON as `get` prints it: a string bare, and any other value as it is.
fn bare(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}

/// What a command is told of its task: the payload, or the id if there is none. `None` for a string
/// that neither an argument nor a variable can hold.
pub fn payload_text(task: &ClaimedTask) -> Option<String> {
    match task.payload.as_ref().map(|json| json.get()) {
        None => Some(task.id.clone()),
        Some(json) if !json.starts_with('"') => Some(json.to_owned()),
        Some(json) => serde_json::from_str(json)
            .ok()
            .filter(|text: &String| !text.contains('\0')),
    }
}
