//! The invocations that loop stay within the free plan's 50 queries and six connections.

use fencepost_support::*;

use super::deployed::{assert_within_limits, most_queries};
use super::{lost_connection, probed};

/// Makes each attempt of the tagged invocation cost five queries, the most that still succeeds.
fn fail_four_tries_in_five(server: &Server, tag: &str) {
    let probe = server.probe();
    for _ in 0..15 {
        probe.inject(lost_connection().tag(tag).times(4));
        probe.inject(Fault::d1().tag(tag));
    }
}

#[test]
fn the_longest_waits_stay_within_the_limits_even_if_most_queries_fail() {
    // A trip that they shared would fail for all of them.
    let (server, probe) = super::probed_on(Server::builder().var("GROUP_COMMIT", "off"));
    server.acquire("board", "a", LONG_MS);
    fail_four_tries_in_five(&server, "failing waiter");
    fail_four_tries_in_five(&server, "failing watcher");
    let tags = ["waiter", "watcher", "failing waiter", "failing watcher"];
    at_once(tags.len(), |index| {
        let client = server.tagged(tags[index]);
        if tags[index].ends_with("waiter") {
            let request = json!({"lease": "board", "holder": "b", "wait_ms": 60_000});
            // A try whose connection was lost may still land, so that wait cannot end in a refusal.
            let (status, code) = match tags[index] {
                "waiter" => (409, "held"),
                _ => (503, "unavailable"),
            };
            client.post("/v1/acquire", request).refused(status, code);
        } else {
            client
                .get("/v1/events", &[("lease", "quiet"), ("wait_ms", "60000")])
                .ok();
        }
    });
    assert!(
        most_queries(&probe.trips()) > 25,
        "no wait came near its budget"
    );
    assert_within_limits(&probe);
}

#[test]
fn a_waiter_far_back_in_the_line_stays_within_the_limits_for_the_longest_wait() {
    let (server, probe) = probed();
    server.acquire("board", "a", LONG_MS);
    let request = || json!({"lease": "board", "holder": "b", "wait_ms": 60_000});
    let join = |_| server.begin("/v1/acquire", request());
    let _ahead: Vec<_> = (0..40).map(join).collect();
    eventually("they wait", || tables::rows_in(&server, "waiters") == 40);
    let started = now();
    server.post("/v1/acquire", request()).refused(409, "held");
    assert!((now() - started).as_secs() >= 59);
    assert_within_limits(&probe);
}

#[test]
fn every_kind_of_wait_keeps_one_call_open_while_the_bell_hangs() {
    let (server, probe) = probed();
    server.acquire("board", "a", LONG_MS);
    let task = json!({"queue": "jobs/", "tasks": [{"id": "a", "delay_ms": LONG_MS}]});
    server.call("tasks", task).ok();
    probe.reset();
    probe.inject(Fault::bell().gate("never opened").always());
    let wait = json!({"holder": "b", "wait_ms": 10_000});
    at_once(4, |kind| match kind {
        0 => server.call("acquire", with(&wait, json!({"lease": "board"}))),
        1 => server.call("claim", with(&wait, json!({"queue": "jobs/"}))),
        2 => server.get("/v1/events", &[("lease", "quiet"), ("wait_ms", "10000")]),
        _ => server.get(
            "/v1/tasks",
            &[("queue", "jobs/"), ("id", "a"), ("wait_ms", "10000")],
        ),
    });
    assert_eq!(probe.bells().len(), 4);
}

#[test]
fn clean_up_leaves_a_backlog_for_its_next_run_and_stays_within_the_limits() {
    let (server, probe) = probed();
    server.acquire("job", "a", 1000);
    tables::copy_lease(&server, "job", 40_000);
    let any = |rows: &str| {
        !server
            .sql(&format!("SELECT 1 FROM {rows} LIMIT 1"), &[])
            .is_empty()
    };
    let unrecorded = || any("leases WHERE ended IS NULL");
    eventually("all have run out", || !any("live_leases"));

    probe.reset();
    fail_four_tries_in_five(&server, "cron");
    server.cron();
    assert!(unrecorded(), "the backlog was too small to use up one run");
    probe.spare_later_calls();
    server.cron();
    assert!(!unrecorded());
    assert_within_limits(&probe);
}

#[test]
fn clean_up_stops_when_the_database_is_down_and_works_again_afterwards() {
    let (server, probe) = probed();
    server.acquire("board", "a", 1000);
    eventually("it has run out", || {
        server.sql("SELECT 1 FROM live_leases", &[]).is_empty()
    });
    probe.inject(lost_connection().always());
    server.cron();
    assert_eq!(probe.trips_of("cron").len(), 5);

    probe.reset();
    probe.inject(lost_connection().after_commit());
    server.cron();
    assert_eq!(super::cases::count_events(&server, "board", "expired"), 1);
}
