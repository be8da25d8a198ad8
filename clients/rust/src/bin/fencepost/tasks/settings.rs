//! `tasks settings`, `tasks pause` and `tasks resume`.

use std::time::Duration;

use clap::Args;
use fencepost::{Client, QueueInfo, QueueSettings};

use crate::args::duration;
use crate::exit::Failure;
use crate::output::Output;

#[derive(Args)]
pub struct QueueName {
    /// The queue's name, which ends in /
    queue: String,
}

#[derive(Args)]
pub struct SettingsArgs {
    #[command(flatten)]
    name: QueueName,
    /// The most tasks that run at once, across all workers. 0 lifts the limit
    #[arg(long, value_name = "N")]
    concurrency: Option<u64>,
    /// The most tasks that start in any such time, as in 60/1m. 0 lifts the limit
    #[arg(long, value_name = "N/DURATION", value_parser = rate)]
    rate: Option<(u64, Duration)>,
    /// Purge a task this long after it has finished. 0 keeps it until it is purged
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep: Option<Duration>,
}

fn rate(text: &str) -> Result<(u64, Duration), &'static str> {
    let parts = text.split_once('/').or((text == "0").then_some(("0", "0")));
    let rate = parts.and_then(|(count, per)| count.parse().ok().zip(duration(per).ok()));
    rate.ok_or("give a count and a duration, such as 60/1m, or 0 for no limit")
}

pub fn settings(client: &Client, out: Output, args: &SettingsArgs) -> Result<(), Failure> {
    let queue = &args.name.queue;
    if (args.concurrency, args.rate, args.keep) == (None, None, None) {
        let missing =
            || Failure::NotFound(format!("The queue {queue:?} has no tasks or settings."));
        return report(out, &client.get_queue(queue)?.ok_or_else(missing)?);
    }
    let mut settings = QueueSettings::new();
    if let Some(concurrency) = args.concurrency {
        settings = settings.concurrency(concurrency);
    }
    if let Some((count, per)) = args.rate {
        settings = settings.rate(count, per);
    }
    if let Some(keep) = args.keep {
        settings = settings.keep(keep);
    }
    report(out, &client.set_queue(queue, settings)?)
}

pub fn pause(client: &Client, out: Output, name: &QueueName, paused: bool) -> Result<(), Failure> {
    report(
        out,
        &client.set_queue(&name.queue, QueueSettings::new().paused(paused))?,
    )
}

fn report(out: Output, queue: &QueueInfo) -> Result<(), Failure> {
    let settings = match in_words(queue).join(", ") {
        none if none.is_empty() => "no limits".to_owned(),
        some => some,
    };
    out.done(queue, &format!("{}: {settings}.", queue.queue))
}

/// The settings that a queue has.
pub fn in_words(queue: &QueueInfo) -> Vec<String> {
    let exactly = |ms| humantime::format_duration(Duration::from_millis(ms));
    let settings = [
        queue.paused.then(|| "paused".to_owned()),
        queue.concurrency.map(|most| format!("{most} at once")),
        (queue.rate.as_ref()).map(|it| format!("{} per {}", it.count, exactly(it.per_ms))),
        queue.keep_ms.map(|ms| format!("kept for {}", exactly(ms))),
    ];
    settings.into_iter().flatten().collect()
}
