//! What tasks cost, and that a long queue costs no more than a short one.

use super::workload::Meter;
use fencepost_support::tables::{DAY_MS, copy_task};
use fencepost_support::*;

fn add(server: &Server, queue: &str, task: Value) {
    server
        .call("tasks", json!({"queue": queue, "tasks": [task]}))
        .ok();
}

fn claim(queue: &str) -> Value {
    json!({"queue": queue, "holder": "worker", "ttl_ms": LONG_MS, "secret": fresh_secret()})
}

fn complete(grant: &Value) -> Value {
    with(
        &proof(grant),
        json!({"set": {"result": 1}, "then": "complete"}),
    )
}

/// Adds `count` tasks each that are completed, delayed, blocked and ready with a low priority.
fn grow(server: &Server, round: &str, count: u64) {
    let id = |status: &str| format!("{status}.{round}");
    add(server, "q/", json!({"id": id("completed"), "priority": 1}));
    let grant = server.call("claim", claim("q/")).ok();
    server.call("write", complete(&grant)).ok();
    add(
        server,
        "q/",
        json!({"id": id("delayed"), "delay_ms": DAY_MS}),
    );
    add(
        server,
        "q/",
        json!({"id": id("blocked"), "after": [id("delayed")]}),
    );
    add(server, "q/", json!({"id": id("ready"), "priority": -1}));
    for status in ["completed", "delayed", "blocked", "ready"] {
        copy_task(server, &format!("q/{}", id(status)), count);
    }
}

fn costs(server: &Server, round: &str) -> Vec<(String, Cost)> {
    let mut meter = Meter::new(server, &["q/"]);
    meter.task_life("q/", &format!("own.{round}"));
    meter.get("counts", "queues", &[]);
    for status in ["completed", "delayed", "blocked"] {
        let query = [("queue", "q/"), ("status", status), ("key", "result")];
        let first = meter.get(status, "tasks", &query);
        meter.get(
            status,
            "tasks",
            &[&query[..], &[("after", text(&first["next"]))]].concat(),
        );
    }
    meter.get("by name", "tasks", &[("queue", "q/")]);
    meter.costs
}

fn assert_costs_do_not_grow(count: u64) {
    let server = metered();
    grow(&server, "a", 250);
    // A look-up beside an earlier task's rows lands on the same kind of row in both rounds.
    costs(&server, "0");
    let short = costs(&server, "1");
    for round in 0..count.div_ceil(200_000) {
        grow(&server, &format!("b{round}"), count.min(200_000) / 4);
    }
    assert_eq!(costs(&server, "2"), short);
    assert!(short.iter().all(|(_, cost)| cost.trips == 1), "{short:?}");
}

#[test]
fn a_queue_of_20_000_costs_the_same_as_one_of_1_000() {
    assert_costs_do_not_grow(20_000);
}

#[test]
#[ignore = "slow"]
fn a_queue_of_1_000_000_costs_the_same_as_one_of_1_000() {
    assert_costs_do_not_grow(1_000_000);
}

#[test]
fn a_task_writes_at_most_30_rows_from_its_enqueue_to_its_completion() {
    let server = metered();
    let mut meter = Meter::new(&server, &["q/"]);
    meter.task_life("q/", "only");
    let written: u64 = meter.costs.iter().map(|(_, cost)| cost.written).sum();
    assert!(written <= 30, "{:?}", meter.costs);
}

#[test]
fn a_task_with_100_000_dependents_unblocks_them_in_bounded_steps() {
    let server = metered();
    add(&server, "q/", json!({"id": "first"}));
    add(&server, "q/", json!({"id": "later", "after": ["first"]}));
    copy_task(&server, "q/later", 99_999);
    let api = server.tagged("worker");
    let first = api.call("claim", claim("q/")).ok();
    api.call("write", complete(&first)).ok();
    for _ in 0..3 {
        assert!(lease_of(&api.call("claim", claim("q/")).ok()).starts_with("q/later"));
    }
    for trip in server.probe().trips_of("worker") {
        let (read, written) = (trip.rows_read(), trip.rows_written());
        assert!(
            read < 50_000 && written < 10_000,
            "{read} read, {written} written"
        );
    }
}

#[test]
fn one_new_task_wakes_one_of_200_idle_workers() {
    let server = traced();
    let waiting = with(&claim("q/"), json!({"wait_ms": 60_000}));
    let _workers: Vec<_> = (0..200)
        .map(|_| {
            server.begin(
                "/v1/claim",
                with(&waiting, json!({"secret": fresh_secret()})),
            )
        })
        .collect();
    let parked = || {
        server
            .probe()
            .bells()
            .into_iter()
            .filter(|call| call.path == "/park")
    };
    eventually("all are parked", || parked().count() >= 200);
    server.probe().reset();
    add(&server, "q/", json!({"id": "only"}));
    eventually("it is claimed", || {
        !server.sql("SELECT 1 FROM live_leases", &[]).is_empty()
    });
    sleep_ms(200);
    // A poll that happens to fall here tries to grant nothing.
    let is_attempt = |trip: &&Trip| {
        trip.statements
            .iter()
            .any(|it| it.sql.contains("INSERT INTO leases"))
    };
    assert_eq!(server.probe().trips().iter().filter(is_attempt).count(), 1);
}
