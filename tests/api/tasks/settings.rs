//! A queue's settings: the pause, its limits, and how long it keeps finished tasks.

use fencepost_support::tables::{HOUR_MS, age};
use fencepost_support::*;

use super::{Queue, id_of, numbered};

#[test]
fn settings_may_come_before_the_first_task_and_outlive_the_last() {
    let queue = Queue::empty();
    let all = json!({"paused": true, "concurrency": 2, "rate": {"count": 3, "per_ms": 50}, "keep_ms": LONG_MS});
    assert_has(&queue.set(all.clone()), all.clone());
    assert_has(&queue.set(json!({})), all.clone());
    queue.add(numbered(0..1, json!({}))).ok();
    queue.change("cancel", json!({})).ok();
    queue.change("purge", json!({})).ok();
    assert_has(&queue.info(), all);
    let lifted = queue.set(json!({"paused": false, "concurrency": 0, "rate": 0, "keep_ms": 0}));
    assert_has(
        &lifted,
        json!({"paused": false, "concurrency": null, "rate": null, "keep_ms": null}),
    );
    assert_eq!(queue.info(), Value::Null);
}

#[test]
fn a_pause_stops_every_kind_of_claim_and_its_end_wakes_the_workers() {
    let (server, queue) = (shared(), Queue::numbered(3));
    let running = queue.claim();
    queue.set(json!({"paused": true}));
    assert_eq!(queue.no_task()["drained"], false);
    server
        .try_hold(&queue.lease("1"), "a")
        .refused(409, "not_ready");
    server
        .call("claim", many(&[queue.lease("1")], "a"))
        .refused(409, "not_ready");
    assert_eq!(queue.task("1")["waiting_for"]["reason"], "paused");
    let again = with(
        &one(lease_of(&running), "worker"),
        json!({"takeover": true}),
    );
    server.complete(&server.call("acquire", again).ok());
    let worker = Waiter::start(server, "/v1/claim", queue.request(json!({})));
    sleep_ms(100);
    let resumed = number(&queue.set(json!({"paused": false}))["last_claim_at"]);
    let late_ms = number(&worker.grant()["acquired_at"]) - resumed;
    assert!(!is_in_process() || late_ms < 1000, "{late_ms}");
}

#[test]
fn no_more_tasks_run_at_once_than_concurrency_allows() {
    let (server, queue) = (shared(), Queue::numbered(40));
    queue.set(json!({"concurrency": 3}));
    let answers = at_once(16, |_| queue.try_claim(json!({})));
    let grants: Vec<_> = answers
        .iter()
        .filter(|answer| answer.status == 200)
        .collect();
    assert_eq!(grants.len(), 3);
    assert_eq!(queue.info()["waiting_for"]["reason"], "concurrency");
    server.complete(&grants[0].json);
    let two = many(&[queue.lease("30"), queue.lease("31")], "a");
    server.call("acquire", two).refused(409, "not_ready");
    assert_eq!(queue.claim_ids(10).len(), 1);
    let worker = Waiter::start(server, "/v1/claim", queue.request(json!({})));
    sleep_ms(100);
    let ended = now();
    server.complete(&grants[1].json);
    worker.grant();
    assert!(!is_in_process() || (now() - ended).as_millis() < 1000);
    queue.assert_counts(json!({"running": 3, "completed": 2, "ready": 35}));
}

#[test]
fn a_dead_workers_slot_goes_to_the_next() {
    let queue = Queue::numbered(2);
    queue.set(json!({"concurrency": 1}));
    queue.abandon();
    assert_eq!(id_of(&queue.claim()), "1");
}

#[test]
fn no_window_holds_more_starts_than_the_rate_allows() {
    let queue = Queue::numbered(12);
    queue.set(json!({"rate": {"count": 3, "per_ms": 700}}));
    let mut starts = Vec::new();
    while starts.len() < 12 {
        let claimed = queue.try_claim(json!({"limit": 2, "wait_ms": 60_000})).ok();
        starts.extend(column(&claimed["grants"], "acquired_at").iter().map(number));
    }
    for window in starts.windows(4) {
        let ms = window[3] - window[0];
        assert!(ms >= 700 && (!is_in_process() || ms < 750), "{starts:?}");
    }
}

#[test]
fn a_new_rate_counts_the_starts_that_the_old_one_saw() {
    let queue = Queue::numbered(9);
    queue.set(json!({"rate": {"count": 3, "per_ms": LONG_MS}}));
    assert_eq!(queue.claim_ids(9).len(), 3);
    let waiting = queue.info()["waiting_for"].take();
    assert_eq!(
        waiting["until"],
        number(&queue.info()["last_claim_at"]) + LONG_MS
    );
    queue.set(json!({"rate": {"count": 5, "per_ms": LONG_MS}}));
    assert_eq!(queue.claim_ids(9).len(), 2);
}

#[test]
fn clean_up_purges_what_is_older_than_keep_ms_and_is_needed_by_nothing() {
    let server = Server::start();
    let queues: Vec<_> = (0..20)
        .map(|number| Queue::at(&server, &format!("q{number:02}/")))
        .collect();
    for queue in &queues {
        queue.set(json!({"keep_ms": 2 * HOUR_MS}));
        queue
            .add(json!([{"id": "old"}, {"id": "input"}, {"id": "merge", "after": ["input"]}]))
            .ok();
        server.complete(&queue.claim());
        server.complete(&queue.claim());
    }
    age(&server, HOUR_MS);
    server.cron();
    queues[0].assert_counts(json!({"completed": 2, "ready": 1}));
    age(&server, HOUR_MS);
    server.cron();
    for queue in &queues {
        assert_eq!(column(&queue.all(&[]), "id"), ["input", "merge"]);
    }
    server.complete(&queues[0].claim());
    age(&server, 2 * HOUR_MS);
    server.cron();
    queues[0].assert_counts(json!({}));
}

#[test]
fn a_purge_keeps_what_an_unfinished_task_may_read_and_what_is_held() {
    let (server, queue) = (shared(), Queue::numbered(4));
    queue
        .add(json!([{"id": "merge", "after": ["0"]}, {"id": "parent"}]))
        .ok();
    server.complete(&queue.try_claim(json!({"limit": 3})).ok());
    queue.change("cancel", json!({"ids": ["3"]})).ok();
    let parent = server.hold(&queue.lease("parent"), "a");
    server
        .present("suspend", &parent, json!({"until": [queue.lease("1")]}))
        .ok();
    let purge = |fields| queue.change("purge", fields).ok();
    let reading = |lease: &str| {
        let request = with(&one(lease, "reader"), json!({"mode": "shared"}));
        server.call("acquire", request).ok()
    };
    assert_eq!(
        purge(json!({"older_than_ms": LONG_MS})),
        json!({"changed": 0, "kept": 0, "more": false})
    );
    let whole = reading(&queue.name);
    assert_eq!(
        purge(json!({})),
        json!({"changed": 0, "kept": 4, "more": false})
    );
    server.release(&whole).ok();
    reading(&queue.lease("3"));
    assert_eq!(
        purge(json!({})),
        json!({"changed": 1, "kept": 3, "more": false})
    );
    assert_eq!(
        column(&queue.all(&[]), "id"),
        ["0", "1", "3", "merge", "parent"]
    );
}
