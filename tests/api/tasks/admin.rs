//! Retry, cancel and purge.

use fencepost_support::tables::rows_in;
use fencepost_support::*;

use super::{Queue, numbered};

/// A queue with one task of each status, named after it, and the grant of the running one.
fn one_of_each() -> (Queue, Value) {
    let queue = Queue::of(json!([
        {"id": "completed"}, {"id": "failed"}, {"id": "running"}, {"id": "cancelled"}, {"id": "ready"},
        {"id": "blocked", "after": ["ready"]}, {"id": "delayed", "delay_ms": LONG_MS},
    ]));
    let finish = json!({"set": {"result": 1}, "then": "complete"});
    shared().write(&queue.claim(), finish).ok();
    queue.fail(&queue.claim(), json!({"final": true})).ok();
    let running = queue.claim();
    queue.change("cancel", json!({"ids": ["cancelled"]})).ok();
    (queue, running)
}

#[track_caller]
fn assert_changes(queue: &Queue, action: &str, fields: Value, changed: u64) {
    let answer = queue.change(action, fields).ok();
    assert_has(&answer, json!({"changed": changed, "more": false}));
}

#[test]
fn retry_gives_failed_tasks_all_their_attempts_again() {
    let (queue, _) = one_of_each();
    assert_changes(&queue, "retry", json!({}), 1);
    assert_changes(&queue, "retry", json!({}), 0);
    assert_has(
        &queue.task("failed"),
        json!({"status": "ready", "attempt": 0, "last_error": "it broke"}),
    );
    assert_changes(&queue, "retry", json!({"status": "cancelled"}), 1);
    let ids = json!({"ids": ["delayed", "delayed", "completed", "running", "blocked", "missing"]});
    assert_changes(&queue, "retry", ids, 1);
    queue.assert_counts(json!({"ready": 4, "blocked": 1, "running": 1, "completed": 1}));
}

#[test]
fn cancel_stops_unfinished_tasks_and_fences_a_running_worker() {
    let (server, (queue, running)) = (shared(), one_of_each());
    assert_changes(&queue, "cancel", json!({"status": "ready"}), 1);
    server.check(&running).ok();
    assert_changes(&queue, "cancel", json!({}), 3);
    assert_changes(&queue, "cancel", json!({}), 0);
    assert_has(
        server
            .history(("lease", lease_of(&running)))
            .last()
            .unwrap(),
        json!({"type": "revoked", "reason": "cancelled"}),
    );
    server.refuses_all(&running, 409, "lease_revoked");
    queue
        .fail(&running, json!({}))
        .refused(409, "lease_revoked");
    queue.assert_counts(json!({"cancelled": 5, "completed": 1, "failed": 1}));
    assert_eq!(queue.no_task()["drained"], true);
}

#[test]
fn purge_removes_finished_tasks_with_their_leases_and_state_and_no_live_grant() {
    let (server, (queue, running)) = (shared(), one_of_each());
    server.set(&running, json!({"checkpoint": 1})).ok();
    assert_changes(&queue, "purge", json!({"ids": ["running", "ready"]}), 0);
    assert_changes(&queue, "purge", json!({"status": "failed"}), 1);
    assert_changes(&queue, "purge", json!({}), 2);
    queue.assert_counts(json!({"blocked": 1, "delayed": 1, "ready": 1, "running": 1}));
    let purged = queue.lease("completed");
    server.read_key(&purged, "result").refused(404, "not_found");
    server
        .get("/v1/lease", &[("lease", &purged)])
        .refused(404, "not_found");
    assert_eq!(server.state(&running), json!({"checkpoint": 1}));
    server.complete(&running);
}

#[test]
fn a_name_used_again_gets_a_higher_token_and_the_old_worker_stays_fenced() {
    let (server, queue) = (shared(), Queue::numbered(1));
    let old = queue.claim();
    server.set(&old, json!({"k": "old"})).ok();
    queue.change("cancel", json!({})).ok();
    queue.change("purge", json!({})).ok();
    server.mutate("write", &old).refused(409, "unknown_token");
    assert_eq!(queue.add(numbered(0..1, json!({}))).ok()["added"], 1);
    let new = queue.claim();
    assert!(number(&new["token"]) > number(&old["token"]));
    assert_eq!(new["task"]["attempt"], 1);
    assert_eq!(server.state(&new), json!({}));
    server.refuses_all(&old, 409, "stale_token");
}

#[test]
fn each_change_is_one_event_on_the_queue_with_its_count() {
    let queue = Queue::numbered(3);
    for action in ["cancel", "purge"] {
        queue.change(action, json!({"ids": [0, 1]})).ok();
        queue.change("retry", json!({"ids": [0]})).ok();
    }
    let events = shared().history(("prefix", &queue.name)).into();
    assert_eq!(
        column(&events, "type"),
        ["enqueued", "cancelled", "retried", "purged"]
    );
    assert_eq!(column(&events, "count"), [3, 2, 1, 1]);
}

#[test]
fn a_change_refuses_a_selection_that_makes_no_sense() {
    let queue = Queue::numbered(1);
    for (action, fields, word) in [
        ("purge", json!({"status": "running"}), "completed"),
        ("cancel", json!({"status": "completed"}), "running"),
        ("retry", json!({"status": "ready"}), "failed"),
        ("cancel", json!({"ids": []}), "empty"),
        ("cancel", json!({"ids": vec!["0"; 1001]}), "1000"),
        ("cancel", json!({"ids": ["0"], "status": "ready"}), "status"),
        ("cancel", json!({"id": "0"}), "id"),
    ] {
        invalid(queue.change(action, fields), &[word]);
    }
    queue.assert_counts(json!({"ready": 1}));
}

#[test]
fn a_large_queue_is_changed_in_steps_and_a_purged_one_leaves_nothing() {
    let server = Server::start();
    let queue = Queue::at(&server, "jobs/");
    queue.add(numbered(0..1000, json!({}))).ok();
    queue.add(numbered(1000..1200, json!({"after": [0]}))).ok();
    for (action, fields) in [
        ("cancel", json!({})),
        ("retry", json!({"status": "cancelled"})),
        ("cancel", json!({})),
        ("purge", json!({})),
    ] {
        let first = queue.change(action, fields.clone()).ok();
        assert_has(&first, json!({"changed": 1000, "more": true}));
        assert_changes(&queue, action, fields, 200);
    }
    for table in ["tasks", "dependencies", "inputs", "queues"] {
        assert_eq!(rows_in(&server, table), 0, "{table}");
    }
}

#[test]
fn a_task_with_much_state_is_purged_in_steps() {
    let (server, queue) = (shared(), Queue::numbered(1));
    let grant = queue.claim();
    for write in 0..9 {
        let keys = (0..500).map(|key| (format!("{write}-{key}"), json!(1)));
        server.set(&grant, keys.collect()).ok();
    }
    server.complete(&grant);
    let first = queue.change("purge", json!({})).ok();
    assert_eq!(first, json!({"changed": 0, "kept": 0, "more": true}));
    assert_changes(&queue, "purge", json!({}), 1);
    assert_eq!(server.state(&grant), json!({}));
}

#[test]
fn a_change_is_held_to_the_grants_and_the_instant_that_it_names() {
    let (server, queue) = (shared(), Queue::numbered(3));
    let seen = queue.claim();
    server.release(&seen).ok();
    let successor = server.hold(lease_of(&seen), "successor");
    assert_changes(
        &queue,
        "cancel",
        json!({"ids": [1, 0], "tokens": [0, seen["token"]]}),
        1,
    );
    server.check(&successor).ok();
    let finished_by = queue.task("1")["finished_at"].take();
    sleep_ms(5);
    assert_changes(
        &queue,
        "cancel",
        json!({"ids": [0], "tokens": [successor["token"]]}),
        1,
    );
    assert_changes(&queue, "purge", json!({"finished_by": finished_by}), 1);
    queue.assert_counts(json!({"cancelled": 1, "ready": 1}));
}
