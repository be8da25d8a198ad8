//! Stats in Prometheus' text format.

use crate::protocol::answer::{EVENT_TYPES, QueuePage, Stats};

pub const CONTENT_TYPE: &str = crate::protocol::routes::METRICS_TYPE;

pub fn render(stats: &Stats, queues: &QueuePage) -> String {
    figures(stats) + &tasks(queues)
}

fn tasks(QueuePage { queues, .. }: &QueuePage) -> String {
    if queues.is_empty() {
        return String::new();
    }
    let mut text = heading("tasks", "Tasks, by queue and status.");
    let mut ages = heading(
        "oldest_ready_seconds",
        "How long the oldest ready task of each queue has waited.",
    );
    for queue in queues {
        // A name holds no control character, so these are all that a label must escape.
        let name = queue.queue.replace('\\', "\\\\").replace('"', "\\\"");
        let counts = serde_json::json!(queue.counts);
        for (status, count) in counts.as_object().into_iter().flatten() {
            text += &format!("fencepost_tasks{{queue=\"{name}\",status=\"{status}\"}} {count}\n");
        }
        let age = seconds(queue.oldest_ready_ms.unwrap_or(0));
        ages += &format!("fencepost_oldest_ready_seconds{{queue=\"{name}\"}} {age}\n");
    }
    text + &ages
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

fn figures(Stats { scoped, service }: &Stats) -> String {
    let mut text = String::new();
    let mut add = |name: &str, help: &str, value: String| {
        text += &format!("{}fencepost_{name} {value}\n", heading(name, help))
    };

    add(
        "leases_held",
        "Leases with a live grant.",
        scoped.leases_held.to_string(),
    );
    add(
        "leases_overdue",
        "Grants past their deadline whose expiry is not yet recorded.",
        scoped.leases_overdue.to_string(),
    );
    add(
        "longest_hold_seconds",
        "Age of the oldest live grant.",
        seconds(scoped.longest_hold_ms),
    );
    add(
        "waiters",
        "Requests with a place in a queue.",
        scoped.waiters.to_string(),
    );
    add(
        "longest_wait_seconds",
        "Age of the oldest place in a queue.",
        seconds(scoped.longest_wait_ms),
    );
    add(
        "writes_fenced_total",
        "Ended grants that tried to write and were stopped.",
        scoped.writes_fenced.to_string(),
    );
    let Some(service) = service else { return text };

    add(
        "events_kept",
        "Events in the history.",
        service.events_kept.to_string(),
    );
    add(
        "cleanup_backlog",
        "Events that clean-up has yet to follow.",
        service.cleanup_backlog.to_string(),
    );
    add(
        "cleaned_at_seconds",
        "When clean-up last ran, or 0 if it never has.",
        seconds(service.cleaned_at.unwrap_or(0)),
    );
    add(
        "last_token",
        "The highest token issued.",
        service.last_token.to_string(),
    );
    add(
        "token_lead_seconds",
        "How far the token counter is ahead of the clock.",
        seconds(service.token_lead_ms),
    );
    if let Some(bytes) = service.database_bytes {
        add("database_bytes", "Size of the database.", bytes.to_string());
    }
    text += &heading("events_total", "Events recorded, by type.");
    // Every type is shown from zero, so that a rate has a first sample to start from.
    for kind in EVENT_TYPES.iter().copied() {
        text += &format!(
            "fencepost_events_total{{type=\"{kind}\"}} {}\n",
            service.events_total.get(kind).unwrap_or(&0)
        );
    }
    text
}

fn heading(name: &str, help: &str) -> String {
    let kind = if name.ends_with("_total") {
        "counter"
    } else {
        "gauge"
    };
    format!("# HELP fencepost_{name} {help}\n# TYPE fencepost_{name} {kind}\n")
}
