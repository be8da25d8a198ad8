//! A progress bar for a whole queue, whichever workers have its tasks. It is shown on a terminal.

use std::thread;
use std::time::Duration;

use fencepost::{Client, Counts};
use indicatif::{ProgressBar, ProgressStyle};

const REFRESH: Duration = Duration::from_secs(1);
const TEMPLATE: &str = "{bar:24} {pos}/{len} ETA {eta}  {wide_msg}";

pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(client: &Client, queue: &str, wanted: bool) -> Self {
        if !wanted {
            return Self(ProgressBar::hidden());
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
        let bar = ProgressBar::no_length().with_style(style);
        if !bar.is_hidden() {
            let (client, queue, bar) = (client.clone(), queue.to_owned(), bar.clone());
            thread::spawn(move || refresh(&client, &queue, &bar));
        }
        Self(bar)
    }

    /// Calls `print` while the bar is out of its way.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

fn refresh(client: &Client, queue: &str, bar: &ProgressBar) {
    while !bar.is_finished() {
        match client.counts(queue) {
            Ok(Some(it)) => {
                let (is_first, done) = (bar.length().is_none(), it.completed + it.failed);
                bar.set_length(done + it.blocked + it.delayed + it.ready + it.running);
                bar.set_position(done);
                bar.set_message(summary(&it));
                // What was done before this worker began says nothing of its speed.
                if is_first {
                    bar.reset_eta();
                }
            }
            Ok(None) => bar.set_message("no tasks"),
            Err(error) => bar.set_message(crate::text::inert(error.code())),
        }
        thread::sleep(REFRESH);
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
