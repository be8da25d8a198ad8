//! Judges a history. Each check gives one line for each violation it finds.

mod linearizable;
mod model;
mod tasks;
mod tokens;
mod writes;

use crate::history::{History, Outcome};

pub use linearizable::linearizable;
pub use tasks::{
    dependencies_come_first, no_stale_follow_up, no_task_completed_twice, no_task_lost,
    no_task_tried_too_often,
};
pub use tokens::tokens_rise;
pub use writes::{no_stale_write, no_write_lost, nothing_applied_twice, refusals_change_nothing};

/// How far the database's reading of the machine's clock may differ from a client's.
const CLOCK_SLACK_MS: i64 = 10;

pub type Check = fn(&History) -> Vec<String>;

pub const CHECKS: [(&str, Check); 12] = [
    ("every answer is one the protocol gives", answers_expected),
    ("no acknowledged write is lost", no_write_lost),
    ("nothing is applied twice", nothing_applied_twice),
    ("no stale write is accepted", no_stale_write),
    ("a refused write changes nothing", refusals_change_nothing),
    ("tokens rise in real-time order", tokens_rise),
    ("each lease's history is linearizable", linearizable),
    ("no task is lost", no_task_lost),
    ("no task is completed twice", no_task_completed_twice),
    (
        "no task starts before its dependencies",
        dependencies_come_first,
    ),
    ("no task is tried past its limit", no_task_tried_too_often),
    ("no follow-up comes from a stale worker", no_stale_follow_up),
];

pub fn answers_expected(history: &History) -> Vec<String> {
    let unexpected = history
        .operations
        .iter()
        .filter_map(|op| match &op.outcome {
            Outcome::Unexpected(answer) => {
                Some(format!("{}: {:?} got {answer}", op.lease, op.request))
            }
            _ => None,
        });
    let of_tasks = history
        .tasks
        .operations
        .iter()
        .filter_map(|op| match &op.outcome {
            crate::tasks::Outcome::Unexpected(answer) => {
                Some(format!("{:?} got {answer}", op.request))
            }
            _ => None,
        });
    unexpected.chain(of_tasks).collect()
}
