//! What a model should do after a call that took effect.

use std::slice;

use serde::Deserialize;

use super::call::ToolCall;
use super::names;
use crate::protocol::answer::{Answer, EntryPage, Grant, LeasePage, QueuePage, TaskPage};
use crate::protocol::request::Kind;
use crate::protocol::tools::Action;

pub const KEEP_THE_GRANT: &str =
    "Keep `lease`, `token` and `secret`: every later call under a grant needs them.";
pub const CLAIM_THE_NEXT: &str = "For the next task, call claim_task with a new secret.";

/// Empty if there is nothing to say.
pub fn of_answer(call: &ToolCall, answer: &Answer) -> String {
    match answer {
        Answer::Grant(grant) => of_grants(call, slice::from_ref(grant)),
        Answer::Grants(several) => of_grants(call, &several.grants),
        Answer::Written(written) if written.live => format!(
            "The write is stored. Your next write takes `seq` {}. {}",
            written.next_seq,
            deadline(written.remaining_ms)
        ),
        Answer::Written(_) => {
            "The write is stored, and you no longer hold the lease. Change nothing more that it guards.".into()
        }
        Answer::ReleasedEach(each) if !each.released => {
            "In `results`, each lease with a `code` was not released by this call. \
             Do not count on the work done under those. The others are released."
                .into()
        }
        Answer::Enqueued(enqueued) => of_new_tasks(call, &enqueued.existing).unwrap_or_default(),
        Answer::Tasks(page)
            if call.has("wait_ms") && page.tasks.iter().any(|task| task.finished_at.is_none()) =>
        {
            "The task has NOT finished. Call again to go on waiting, unless `waiting_for` shows that it cannot start.".into()
        }
        Answer::Leases(LeasePage { next: Some(_), .. })
        | Answer::Entries(EntryPage { next: Some(_), .. })
        | Answer::Tasks(TaskPage { next: Some(_), .. })
        | Answer::Queues(QueuePage { next: Some(_), .. }) => {
            "This list is NOT complete. Call again with `after` set to `next`, until `next` is null.".into()
        }
        Answer::Holders(holders) if holders.more => {
            "This list is NOT complete. Raise `limit`, or ask about a name further down.".into()
        }
        _ => String::new(),
    }
}

pub fn of_grants(call: &ToolCall, grants: &[Grant]) -> String {
    let least_ms = grants.iter().map(|grant| grant.remaining_ms).min();
    let deadline = deadline(least_ms.unwrap_or(0));
    if call.action == Action::Call(Kind::Renew) {
        return deadline;
    }
    let any = |test: fn(&Grant) -> bool| grants.iter().any(test);
    let ending = if any(|grant| grant.task.is_some()) {
        "When the work is done or has failed, call finish_task. If it has to wait, call suspend_task."
    } else if any(|grant| grant.mode.is_some()) {
        "It is shared, so only read what it guards. Call release_lease when you are done."
    } else {
        "Call release_lease when you are done."
    };
    let replay = any(|grant| grant.replayed).then_some(
        "An earlier call with this secret made this grant. To get another, send a new secret. \
         If you made no such call, another run may be using it under your `holder`: tell the user.",
    );
    // A single task comes with its state.
    let has_state = matches!(grants, [grant] if grant.task.is_some()) && !call.has("leases");
    let read = (any(|grant| grant.previous.is_some()) && !has_state)
        .then_some("It was held before, so call read_state first.");
    let half_done = any(follows_an_interruption)
        .then_some("The grant before this one was cut short: look for half-done work.");
    let confirm = any(|grant| grant.provisional.is_some() && grant.task.is_some()).then_some(
        "You won it after a wait: call renew_lease now, to show that you are still there.",
    );
    let words = [
        Some(KEEP_THE_GRANT),
        confirm,
        Some(ending),
        replay,
        read,
        half_done,
    ];
    let warning = names::warning(grants.iter().map(|grant| &*grant.lease));
    let all = words.into_iter().map(|words| words.map(String::from));
    sentences([Some(deadline)].into_iter().chain(all).chain([warning]))
}

fn follows_an_interruption(grant: &Grant) -> bool {
    #[derive(Deserialize)]
    struct Previous<'a> {
        ended: &'a str,
    }
    (grant.previous.as_deref())
        .and_then(|previous| serde_json::from_str(previous.get()).ok())
        .is_some_and(|Previous { ended }| ended != "released")
}

/// What to say of the tasks that a call added: in `enqueue`, or as its own arguments.
pub fn of_new_tasks(call: &ToolCall, existing: &[String]) -> Option<String> {
    #[derive(Deserialize)]
    struct Task {
        with: Option<Vec<String>>,
    }
    #[derive(Deserialize)]
    struct Enqueue {
        tasks: Vec<Task>,
    }
    let nested = call.get("enqueue").map(|Enqueue { tasks }| tasks);
    let tasks = nested.or_else(|| call.get("tasks"))?;
    let needs = tasks.iter().flat_map(|task| task.with.iter().flatten());
    let warning = names::warning(needs.map(String::as_str));
    let existing = (!existing.is_empty()).then_some(
        "The tasks in `existing` were there already, and were NOT changed or put back on \
         the queue. To have work done again, add it under a new id.",
    );
    Some(sentences([existing, warning.as_deref()])).filter(|words| !words.is_empty())
}

fn deadline(remaining_ms: u64) -> String {
    let seconds = remaining_ms / 1000;
    format!("You hold the lease for {seconds} more seconds. Renew it before then.")
}

pub fn sentences<S: AsRef<str>>(each: impl IntoIterator<Item = Option<S>>) -> String {
    let each: Vec<S> = each.into_iter().flatten().collect();
    each.iter().map(S::as_ref).collect::<Vec<_>>().join(" ")
}
