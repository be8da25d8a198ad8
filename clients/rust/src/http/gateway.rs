//! How long the service may be asked to hold a call, given what a gateway has let through.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::clock;
use crate::leases::tenure::lock;

const LONGEST: Duration = Duration::from_millis(crate::wire::MAX_WAIT_MS);
const SHORTEST: Duration = Duration::from_millis(500);

/// A limit is kept for this many calls' time. One dropped connection then does not cost all day.
const CALLS_REMEMBERED: u32 = 100;

#[derive(Default)]
pub(crate) struct Gateway {
    /// The limit, and when it ends.
    limit: Mutex<Option<(Duration, Instant)>>,
}

impl Gateway {
    pub fn longest_wait(&self) -> Duration {
        let limit = lock(&self.limit).filter(|(_, ends)| clock::now() < *ends);
        limit.map_or(LONGEST, |(limit, _)| limit)
    }

    /// Notes that a held call was ended after `time`, and not by the service.
    pub fn cut_after(&self, time: Duration) {
        let limit = (time.min(self.longest_wait()) * 2 / 3).max(SHORTEST);
        *lock(&self.limit) = Some((limit, clock::now() + limit * CALLS_REMEMBERED));
    }
}
