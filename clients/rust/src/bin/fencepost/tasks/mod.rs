//! `tasks`: filling queues, reading them and clearing them.

mod add;
mod ids;
mod input;
mod list;
mod rows;
mod seen;
mod source;

use clap::{Args, Subcommand};
use fencepost::{ClaimedTask, Client, Selection};
use serde_json::json;

use crate::exit::Failure;
use crate::output::Output;

pub use self::input::from_arguments;

#[derive(Subcommand)]
pub enum TasksCommand {
    /// Add tasks from arguments, lines, JSON Lines or a table. One that exists is left alone
    Add(add::AddArgs),
    /// List queues with their counts, or one queue's tasks
    Ls(list::LsArgs),
    /// Print the result of each completed task
    Results(list::ResultsArgs),
    /// Give failed tasks new attempts (admin)
    Retry(ChangeArgs),
    /// Cancel unfinished tasks, and fence those that run (admin)
    Cancel(ChangeArgs),
    /// Remove finished tasks with their results (admin)
    Purge(ChangeArgs),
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

type Change = fn(&Client, &str, Selection<'_>) -> fencepost::Result<u64>;

pub fn dispatch(client: &Client, out: Output, command: &TasksCommand) -> Result<(), Failure> {
    let (args, change, verb): (_, Change, _) = match command {
        TasksCommand::Add(args) => return add::add(client, out, args),
        TasksCommand::Ls(args) => return list::ls(client, out, args),
        TasksCommand::Results(args) => return list::results(client, out, args),
        TasksCommand::Retry(args) => (args, Client::retry_tasks, "Retried"),
        TasksCommand::Cancel(args) => (args, Client::cancel_tasks, "Cancelled"),
        TasksCommand::Purge(args) => (args, Client::purge_tasks, "Purged"),
    };
    let ids = Vec::from_iter(args.ids.iter().map(|id| ids::of_text(&args.queue, id)));
    let which = match &args.status {
        Some(status) => Selection::Status(status),
        None if ids.is_empty() => Selection::All,
        None => Selection::Ids(&ids),
    };
    let changed = change(client, &args.queue, which)?;
    let sentence = format!("{verb} {} of {}.", counted(changed), args.queue);
    out.done(&json!({"changed": changed}), &sentence)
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
