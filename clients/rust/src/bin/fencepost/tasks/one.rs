//! `tasks show` and `tasks wait`.

use std::time::Duration;

use clap::Args;
use fencepost::{Client, TaskInfo};

use super::{bare, ids, waiting_for};
use crate::args::duration;
use crate::exit::Failure;
use crate::output::Output;
use crate::text;

#[derive(Args)]
pub struct TaskName {
    /// The queue's name, which ends in /
    queue: String,
    /// The task, by its id or as it was added
    id: String,
}

#[derive(Args)]
pub struct WaitArgs {
    #[command(flatten)]
    task: TaskName,
    /// How long to wait, with 0 for not at all [default: for ever]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
}

pub fn show(
    client: &Client,
    out: Output,
    TaskName { queue, id }: &TaskName,
) -> Result<(), Failure> {
    let task = client.get_task(queue, &ids::of_text(queue, id))?;
    let missing = || Failure::NotFound(format!("The queue {queue:?} has no task {id:?}."));
    print(out, queue, &task.ok_or_else(missing)?)
}

/// For `show`. A task has no lease until it is first claimed.
pub fn show_unclaimed(client: &Client, out: Output, name: &str) -> Result<(), Failure> {
    let (queue, id) = ids::split(name);
    let is_task_name = !queue.is_empty() && !id.is_empty();
    match is_task_name.then(|| client.get_task(queue, id)) {
        Some(Ok(Some(task))) => print(out, queue, &task),
        // A key for the name alone may not read its queue, and not every name can be a task's.
        Some(Err(error)) if !matches!(error.code(), "forbidden" | "invalid_request") => {
            Err(error.into())
        }
        _ => Err(Failure::NotFound(format!("There is no lease {name:?}."))),
    }
}

fn print(out: Output, queue: &str, task: &TaskInfo) -> Result<(), Failure> {
    if out.json {
        return out.json(task);
    }
    let fields = [
        ("task", Some(format!("{queue}{}", task.id))),
        ("status", Some(task.status.clone())),
        ("waiting for", task.waiting_for.as_ref().map(waiting_for)),
        (
            "attempt",
            Some(format!("{}/{}", task.attempt, task.max_attempts)),
        ),
        ("priority", Some(task.priority.to_string())),
        ("holder", task.holder.clone()),
        ("added", task.added_at.map(text::instant)),
        ("started", task.started_at.map(text::instant)),
        ("finished", task.finished_at.map(text::instant)),
        (
            "payload",
            task.payload.as_ref().map(|it| text::inert_json(it.get())),
        ),
        (
            "result",
            task.value.as_ref().map(|it| text::inert_json(it.get())),
        ),
        ("result", task.error.clone()),
        ("last error", task.last_error.clone()),
    ];
    let needed = task.with.iter().map(|name| ("with", Some(name.clone())));
    let blockers = task.blocked_by.iter();
    let blockers = blockers.map(|it| ("after", Some(format!("{} ({})", it.id, it.status))));
    let fields = fields.into_iter().chain(needed).chain(blockers);
    out.rows(&Vec::from_iter(
        fields.filter_map(|(label, it)| Some(vec![label.into(), it?])),
    ))
}

pub fn wait(client: &Client, out: Output, args: &WaitArgs) -> Result<(), Failure> {
    let TaskName { queue, id } = &args.task;
    let task = match client.wait_completed(queue, &ids::of_text(queue, id), args.wait) {
        Err(error) if error.code() == "not_found" => {
            return Err(Failure::NotFound(error.problem().detail.clone()));
        }
        task => task?,
    };
    match &task.value {
        _ if out.json => out.json(&task),
        Some(result) => out.value(&bare(result.get())),
        None => Ok(()),
    }
}
