//! The cron trigger's job.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::invocation::Invocation;
use super::retry;
use crate::protocol::access::Caller;
use crate::protocol::answer::{self, Answer};
use crate::protocol::limits;
use crate::protocol::request::{ChangeTasks, Request};
use crate::store::Op;

/// The free plan allows 50 queries, and the last step may need its retries. What is left waits a minute.
const MAX_QUERIES: u32 = 50 - retry::MAX_TRIES;

/// Takes steps of clean-up and steps of purging the queues that have a `keep_ms`, in turns.
pub async fn clean_up(invocation: &Invocation) {
    // A retention that cannot be read must not cost any history.
    let retention_ms = invocation.runtime.duration(
        "EVENT_RETENTION_MS",
        limits::DEFAULT_RETENTION_MS,
        limits::MAX_INTEGER,
    );
    let root = Rc::new(Caller::root());
    let mut steps = VecDeque::from([Request::CleanUp { retention_ms }]);
    let mut seen = BTreeSet::new();
    while invocation.queries() < MAX_QUERIES
        && let Some(step) = steps.pop_front()
    {
        match retry::send_one(invocation, Op::new(&root, step.clone()))
            .await
            .reply
        {
            Ok(Answer::CleanedUp(answer::CleanedUp { more, queues })) => {
                let new = queues
                    .into_iter()
                    .filter(|queue| seen.insert(queue.clone()));
                steps.extend(
                    new.map(|queue| ChangeTasks::by_setting(&queue))
                        .map(Request::ChangeTasks),
                );
                steps.extend(more.then_some(step));
            }
            Ok(Answer::Changed(changed)) => steps.extend(changed.more.then_some(step)),
            Ok(_) => {}
            Err(refusal) => invocation.report("cron", None, &refusal),
        }
    }
}
