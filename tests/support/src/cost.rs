//! What requests cost in D1, as the probe saw it.

use std::time::Duration;

use crate::{Client, Server, Trip, eventually, now, unique, workerd};

/// An idle waiter or watcher queries D1 at most this often.
pub const POLL: Duration = Duration::from_secs(4);

/// A probed server on which each round trip belongs to one request.
pub fn traced() -> Server {
    Server::builder().probe().var("GROUP_COMMIT", "off").start()
}

/// The same on workerd, where D1 counts rows.
pub fn metered() -> Server {
    let server = workerd::builder()
        .probe()
        .var("GROUP_COMMIT", "off")
        .start();
    server.steady_row_counts();
    server
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub trips: usize,
    pub read: u64,
    pub written: u64,
}

impl Cost {
    pub fn of(trips: &[Trip]) -> Self {
        Self {
            trips: trips.len(),
            read: trips.iter().map(Trip::rows_read).sum(),
            written: trips.iter().map(Trip::rows_written).sum(),
        }
    }
}

/// How many round trips the requests tagged `tag` have sent so far.
pub fn trips_of_tag(server: &Server, tag: &str) -> usize {
    server.probe().trips_of(tag).len()
}

/// The cost so far of the requests tagged `tag`.
pub fn cost_of_tag(server: &Server, tag: &str) -> Cost {
    Cost::of(&server.probe().trips_of(tag))
}

/// The cost of what `requests` sends through a copy of `client`, and what it returned.
pub fn measure<T>(
    server: &Server,
    client: &Client,
    requests: impl FnOnce(&Client) -> T,
) -> (Cost, T) {
    let tag = unique("measured");
    let result = requests(&client.tagged(&tag));
    (cost_of_tag(server, &tag), result)
}

/// Asserts that `scene` can end sooner than a poll could have ended it. A busy machine only
/// causes another try, while a caller that relies on polling is never that quick.
pub fn assert_beats_the_poll(mut scene: impl FnMut()) {
    eventually("the caller is woken before its next poll", || {
        let start = now();
        scene();
        now() - start < POLL
    });
}

/// Returns once the request tagged `tag` has parked on the bell.
pub fn until_parked(server: &Server, tag: &str) {
    eventually("the caller parks on the bell", || {
        let calls = server.probe().bells();
        calls
            .iter()
            .any(|call| call.path == "/park" && call.tag.as_deref() == Some(tag))
    });
}

/// The most polls that fit in the time since `start`.
pub fn polls_since(start: Duration) -> usize {
    ((now() - start).as_millis() / POLL.as_millis()) as usize + 1
}
