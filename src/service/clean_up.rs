//! The cron trigger's job.

use std::rc::Rc;

use super::{Invocation, report, retry};
use crate::protocol::access::Caller;
use crate::protocol::answer::{self, Answer};
use crate::protocol::limits;
use crate::protocol::request::Request;
use crate::store::Op;

/// The free plan allows 50 queries, and the last step may need its retries. What is left waits a minute.
const MAX_QUERIES: u32 = 50 - retry::MAX_TRIES;

pub async fn clean_up(invocation: &Invocation) {
    let retention_ms = invocation.duration("EVENT_RETENTION_MS", limits::DEFAULT_RETENTION_MS);
    let step = Op::new(&Rc::new(Caller::root()), Request::CleanUp { retention_ms });
    while invocation.queries() < MAX_QUERIES {
        match retry::send_one(invocation, step.clone()).await.reply {
            Ok(Answer::CleanedUp(answer::CleanedUp { more: true })) => {}
            Ok(_) => return,
            Err(refusal) => return report(invocation, "cron", None, &refusal),
        }
    }
}
