//! What the service needs from the place where it runs.

use std::pin::{Pin, pin};

use futures_util::future::{Either, select};
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use crate::store::{Op, Results, Ring, Trip};

pub type Task<'a, T = ()> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// What a sleeper wants to be woken for.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Interest {
    /// The database's clock at the sleeper's last attempt.
    pub since: u64,
    pub ticket: Option<u64>,
    pub lease: Option<String>,
    pub prefixes: Vec<String>,
    /// An idle worker, of whom a ring wakes only as many as it has tasks for.
    pub queue: Option<String>,
    pub timeout_ms: u64,
}

/// The platform, as one request or one run of the cron trigger sees it.
///
/// `src/edge` implements it on Cloudflare, and `tests/sim` on native SQLite with a virtual clock.
pub trait Runtime {
    /// Runs the trip's statements as one transaction.
    ///
    /// Dropping the task gives up on the answer, not on the transaction, which may still commit.
    fn transact<'a>(&'a self, trip: &'a Trip<'a>) -> Task<'a, Result<Results, Failure>>;

    /// This machine's clock. It paces retries and waits, and must never judge a lease.
    fn now_ms(&self) -> u64;

    /// Sleeps. With 0, it lets requests that have already arrived start.
    fn sleep(&self, ms: u64) -> Task<'static>;

    /// Tells the bell what changed. `None` means that there is no bell.
    fn ring(&self, ring: &Ring) -> Option<Task<'static>>;

    /// Waits at the bell, and says whether it rang. A bell that is missing or fails gives false.
    fn listen(&self, interest: &Interest) -> Task<'static, bool>;

    /// Fills `bytes` with randomness that is fit for secrets.
    fn fill_random(&self, bytes: &mut [u8]);

    /// A variable or a secret of the deployment.
    fn setting(&self, name: &'static str) -> Option<String>;

    /// Writes one line of JSON. Never give it a key, a secret or a value.
    fn log(&self, is_failure: bool, line: &serde_json::Value);

    /// Whether the rate limit lets `principal` through. A limiter that is missing or fails does.
    fn admits<'a>(&'a self, principal: &'a str) -> Task<'a, bool>;

    /// Does `work` without holding up the answer. The caller must await the result.
    fn in_background(&self, work: Task<'static>) -> Task<'static>;

    /// A function that another request may call, and a task that then finishes in this one.
    fn wake_up(&self) -> (Box<dyn Fn()>, Task<'static>);

    /// Notes that this request is about to send `ops`, perhaps in another's transaction.
    fn trace_attempt(&self, _ops: &[Op]) {}
}

/// The result of `work`, unless `timer` finishes first.
pub(super) async fn unless<T>(timer: impl Future, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(timer)).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}
