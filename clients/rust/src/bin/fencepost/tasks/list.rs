//! `tasks ls` and `tasks results`.

use clap::Args;
use fencepost::{Client, QueueInfo, RESULT_KEY, TaskFilter, TaskInfo};

use super::{bare, ids, settings, waiting_for};
use crate::exit::Failure;
use crate::output::Output;
use crate::text;

#[derive(Args)]
pub struct LsArgs {
    /// List this queue's tasks [default: list the queues]
    queue: Option<String>,
    /// Only blocked, delayed, ready, running, completed, failed or cancelled tasks
    #[arg(long, requires = "queue")]
    status: Option<String>,
    /// Only queues whose names start so
    #[arg(long, conflicts_with = "queue")]
    prefix: Option<String>,
}

#[derive(Args)]
pub struct ResultsArgs {
    /// The queue's name, which ends in /
    queue: String,
    /// The key of each task's state to print
    #[arg(long, default_value = RESULT_KEY)]
    key: String,
}

pub fn ls(client: &Client, out: Output, args: &LsArgs) -> Result<(), Failure> {
    let Some(queue) = &args.queue else {
        return queues(client, out, args.prefix.as_deref().unwrap_or_default());
    };
    let filter = TaskFilter {
        status: args.status.as_deref(),
        key: None,
    };
    let tasks = client.list_tasks(queue, filter);
    let heading = ["ID", "STATUS", "ATTEMPT", "PRIORITY", "PAYLOAD", "NOTE"];
    out.list(tasks, heading, |task| {
        [
            task.id.clone(),
            task.status.clone(),
            format!("{}/{}", task.attempt, task.max_attempts),
            task.priority.to_string(),
            text::clip(&text::inert_json(task.raw_payload()), 40),
            text::clip(&text::inert(&note(task)), 160),
        ]
    })
}

/// What most explains the task's status.
fn note(task: &TaskInfo) -> String {
    let error = task.last_error.as_deref().unwrap_or_default();
    let is_in_order = task
        .waiting_for
        .as_ref()
        .is_none_or(|it| it.reason == "task");
    match (task.status.as_str(), &task.waiting_for, &task.holder) {
        ("blocked", ..) if is_in_order && !task.blocked_by.is_empty() => {
            let blockers = task.blocked_by.iter();
            let named = blockers.map(|it| format!("{} ({})", it.id, it.status));
            format!("after {}", Vec::from_iter(named).join(", "))
        }
        (_, Some(reason), _) => format!("waiting for {}  {error}", waiting_for(reason)),
        ("running" | "completed", _, Some(holder)) => format!("by {holder}"),
        _ => error.to_owned(),
    }
}

fn queue_note(queue: &QueueInfo) -> String {
    let mut notes = settings::in_words(queue);
    notes.extend((queue.oldest_ready_ms).map(|ms| format!("oldest ready for {}", text::span(ms))));
    notes.extend((queue.waiting_for.as_ref()).map(|it| format!("waiting for {}", waiting_for(it))));
    notes.join(", ")
}

fn queues(client: &Client, out: Output, prefix: &str) -> Result<(), Failure> {
    let queues = client.list_queues(prefix);
    let heading = [
        "QUEUE",
        "BLOCKED",
        "DELAYED",
        "READY",
        "RUNNING",
        "COMPLETED",
        "FAILED",
        "CANCELLED",
        "NOTE",
    ];
    out.list(queues, heading, |it| {
        [
            it.queue.clone(),
            it.counts.blocked.to_string(),
            it.counts.delayed.to_string(),
            it.counts.ready.to_string(),
            it.counts.running.to_string(),
            it.counts.completed.to_string(),
            it.counts.failed.to_string(),
            it.counts.cancelled.to_string(),
            queue_note(it),
        ]
    })
}

/// A line for each task, printed as the pages come, since results can be many and large.
pub fn results(client: &Client, out: Output, args: &ResultsArgs) -> Result<(), Failure> {
    let filter = TaskFilter {
        status: Some("completed"),
        key: Some(&args.key),
    };
    for task in client.list_tasks(&args.queue, filter) {
        let task = task?;
        if out.json {
            out.json(&task)?;
            continue;
        }
        if let Some(error) = &task.error {
            out.note(&format!("{}: {error}", task.id));
        }
        let value = match task.raw_value() {
            json if json.starts_with('"') => text::inert(&bare(json)),
            json => text::inert_json(json),
        };
        // A path is known by its own text, and not by the id that was made from it.
        let given = task.payload::<String>().ok();
        let given = given.filter(|text| ids::of_text(&args.queue, text) == task.id);
        let name = text::inert(given.as_ref().unwrap_or(&task.id));
        out.line(&format!("{name}\t{value}"))?;
    }
    Ok(())
}
