//! How a whole queue stands, whichever workers have its tasks: a bar on a terminal, and elsewhere
//! a line when an idle worker has something new to wait for.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use fencepost::{Client, Counts, QueueInfo};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::Output;
use crate::{tasks, text};

const REFRESH: Duration = Duration::from_secs(1);
const TEMPLATE: &str = "{bar:24} {pos}/{len} ETA {eta}  {wide_msg}";

/// After how many seconds without a task a worker asks why. The gaps then double, up to the longest.
const FIRST_LOOK: u64 = 2;
const LONGEST_GAP: u64 = 64;

pub struct Progress {
    bar: ProgressBar,
    attempts: Arc<Attempts>,
}

#[derive(Default)]
struct Attempts {
    begun: AtomicUsize,
    ended: AtomicUsize,
}

impl Progress {
    pub fn start(client: &Client, out: Output, queue: &str, wanted: bool) -> Self {
        let attempts = Arc::<Attempts>::default();
        if !wanted {
            let bar = ProgressBar::hidden();
            return Self { bar, attempts };
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
        let bar = ProgressBar::no_length().with_style(style);
        let (client, queue) = (client.clone(), queue.to_owned());
        let (shown, counted) = (bar.clone(), Arc::clone(&attempts));
        thread::spawn(move || match shown.is_hidden() {
            true => explain_idling(&client, out, &queue, &counted),
            false => refresh(&client, &queue, &shown),
        });
        Self { bar, attempts }
    }

    pub fn attempt_begins(&self) {
        self.attempts.begun.fetch_add(1, Ordering::SeqCst);
    }

    pub fn attempt_ends(&self) {
        self.attempts.ended.fetch_add(1, Ordering::SeqCst);
    }

    /// Calls `print` while the bar is out of its way.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

fn refresh(client: &Client, queue: &str, bar: &ProgressBar) {
    while !bar.is_finished() {
        match client.get_queue(queue) {
            Ok(Some(QueueInfo {
                counts: it,
                waiting_for,
                ..
            })) => {
                let (is_first, done) = (bar.length().is_none(), it.completed + it.failed);
                bar.set_length(done + it.blocked + it.delayed + it.ready + it.running);
                bar.set_position(done);
                let reason =
                    waiting_for.map(|it| format!("; waiting for {}", tasks::waiting_for(&it)));
                bar.set_message(text::inert(&(summary(&it) + &reason.unwrap_or_default())));
                // What was done before this worker began says nothing of its speed.
                if is_first {
                    bar.reset_eta();
                }
            }
            Ok(None) => bar.set_message("no tasks"),
            Err(error) => bar.set_message(text::inert(error.code())),
        }
        thread::sleep(REFRESH);
    }
}

fn explain_idling(client: &Client, out: Output, queue: &str, attempts: &Attempts) {
    let (mut idle, mut said) = (0, String::new());
    loop {
        let ended = attempts.ended.load(Ordering::SeqCst);
        thread::sleep(Duration::from_secs(1));
        let was_idle = attempts.begun.load(Ordering::SeqCst) == ended;
        idle = if was_idle { idle + 1 } else { 0_u64 };
        let is_due = idle >= FIRST_LOOK && (idle.is_power_of_two() || idle % LONGEST_GAP == 0);
        if is_due
            && let Ok(found) = client.get_queue(queue)
            && let Some(reason) = awaited(found.as_ref()).filter(|it| *it != said)
        {
            out.note(&format!("{queue} is waiting for {reason}."));
            said = reason;
        }
    }
}

/// What keeps a worker idle, unless there is a task that it is about to get.
fn awaited(queue: Option<&QueueInfo>) -> Option<String> {
    match queue.map(|it| (&it.waiting_for, it.counts.ready, it.counts.running)) {
        Some((Some(reason), ..)) => Some(tasks::waiting_for(reason)),
        Some((_, 1.., _)) => None,
        Some((_, _, 1..)) => Some("the tasks that other workers have".to_owned()),
        _ => Some("new tasks".to_owned()),
    }
}

/// The counts that are not zero, as in "7 completed, 1 failed".
pub fn summary(counts: &Counts) -> String {
    let all = [
        (counts.completed, "completed"),
        (counts.failed, "failed"),
        (counts.running, "running"),
        (counts.ready, "ready"),
        (counts.delayed, "delayed"),
        (counts.blocked, "blocked"),
        (counts.cancelled, "cancelled"),
    ];
    let some = all.iter().filter(|(count, _)| *count > 0);
    Vec::from_iter(some.map(|(count, status)| format!("{count} {status}"))).join(", ")
}
