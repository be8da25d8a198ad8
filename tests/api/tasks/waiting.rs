//! Workers that wait for a task.

use std::time::Duration;

use fencepost_support::*;

use super::{Queue, id_of, numbered};

/// The answers of `workers` waiting claims, once `change` has happened. On the virtual clock, they
/// must come sooner than a poll would bring them.
fn woken(queue: &Queue, workers: usize, more: Value, change: impl FnOnce()) -> Vec<Answer> {
    let start = |_| Waiter::start(shared(), "/v1/claim", queue.request(more.clone()));
    let waiters: Vec<_> = (0..workers).map(start).collect();
    sleep_ms(100);
    change();
    let changed = now();
    let answers = waiters.into_iter().map(Waiter::answer).collect();
    let took = now() - changed;
    assert!(
        !is_in_process() || took < Duration::from_secs(1),
        "{took:?}"
    );
    answers
}

#[track_caller]
fn wakes_a_worker(queue: &Queue, change: impl FnOnce()) -> Value {
    woken(queue, 1, json!({}), change)[0].ok()
}

#[test]
fn new_tasks_wake_as_many_workers() {
    let queue = Queue::empty();
    let add = || drop(queue.add(numbered(0..3, json!({}))).ok());
    let grants = woken(&queue, 3, json!({}), add).into_iter();
    let mut ids: Vec<_> = grants.map(|it| id_of(&it.ok()).to_owned()).collect();
    ids.sort();
    assert_eq!(ids, ["0", "1", "2"]);
}

#[test]
fn a_task_that_comes_back_wakes_a_worker() {
    let (server, queue) = (shared(), Queue::numbered(1));
    let grant = queue.claim();
    let grant = wakes_a_worker(&queue, || drop(server.release(&grant).ok()));
    let grant = wakes_a_worker(&queue, || drop(server.revoke(&grant)));
    let fail = |fields| drop(queue.fail(&grant, fields).ok());
    let grant = wakes_a_worker(&queue, || fail(json!({"retry_ms": 300})));
    queue.fail(&grant, json!({"final": true})).ok();
    let grant = wakes_a_worker(&queue, || drop(queue.change("retry", json!({})).ok()));
    server.complete(&grant);
    wakes_a_worker(&queue, || drop(server.call("reopen", naming(&grant)).ok()));
}

#[test]
fn a_completion_wakes_a_worker_for_each_task_that_it_unblocks() {
    let queue = Queue::of(json!([{"id": "first"}]));
    queue.add(numbered(0..3, json!({"after": ["first"]}))).ok();
    let first = queue.claim();
    for answer in woken(&queue, 3, json!({}), || drop(shared().complete(&first))) {
        answer.ok();
    }
}

#[test]
fn a_follow_up_wakes_a_worker() {
    let queue = Queue::empty();
    let write = json!({"set": {"k": 1}, "enqueue": {"queue": queue.name, "tasks": [{"id": "a"}]}});
    wakes_a_worker(&queue, || {
        shared().write(&shared().grant(), write).ok();
    });
}

#[test]
fn the_end_of_a_pause_wakes_every_worker() {
    let queue = Queue::numbered(3);
    let pause = shared().hold(&queue.name, "operator");
    for answer in woken(&queue, 3, json!({}), || drop(shared().release(&pause).ok())) {
        answer.ok();
    }
}

#[test]
fn a_task_that_frees_a_lease_wakes_a_worker_for_the_next_that_needs_it() {
    let queue = Queue::of(numbered(0..2, json!({"with": [unique("file")]})));
    let first = queue.claim();
    wakes_a_worker(&queue, || drop(shared().complete(&first)));
}

#[test]
fn a_waiting_worker_gets_a_dead_workers_task_once_the_ttl_and_the_delay_have_passed() {
    let queue = Queue::of(numbered(0..1, json!({"retry_ms": 300})));
    let dead = queue.try_claim(json!({"ttl_ms": 1000})).ok();
    let grant = queue.try_claim(json!({"wait_ms": 60_000})).ok();
    let late_ms = number(&grant["acquired_at"]) - number(&dead["expires_at"]);
    assert!(late_ms >= 300, "{late_ms}");
    assert!(!is_in_process() || late_ms < 400, "{late_ms}");
}

#[test]
fn until_drained_ends_every_wait_when_the_last_task_ends() {
    for ending in ["complete", "fail", "cancel"] {
        let queue = Queue::numbered(1);
        let last = queue.claim();
        let end = || match ending {
            "complete" => drop(shared().complete(&last)),
            "fail" => drop(queue.fail(&last, json!({"final": true})).ok()),
            _ => drop(queue.change("cancel", json!({})).ok()),
        };
        for answer in woken(&queue, 3, json!({"until_drained": true}), end) {
            assert_eq!(answer.refused(409, "no_task")["drained"], true);
        }
    }
}

#[test]
fn a_wait_on_a_drained_queue_runs_its_length_and_holds_no_place() {
    let queue = Queue::empty();
    let started = now();
    let request = queue.request(json!({"wait_ms": 300}));
    let refusal = shared().call("claim", request.clone());
    assert_eq!(refusal.refused(409, "no_task")["drained"], true);
    assert!(now() - started >= Duration::from_millis(290));
    shared().release(&shared().hold(&queue.name, "other")).ok();
    queue.add(json!([{"id": "a"}])).ok();
    assert_eq!(shared().call("claim", request).ok()["replayed"], false);
}

#[test]
fn a_worker_that_has_left_is_given_no_task() {
    let queue = Queue::empty();
    let secret = json!({"secret": fresh_secret()});
    let leave = || {
        shared().call("leave", secret.clone()).ok();
        queue.add(json!([{"id": "a"}])).ok();
    };
    woken(&queue, 1, secret.clone(), leave)[0].refused(409, "secret_reused");
    assert_eq!(queue.claim()["task"]["attempt"], 1);
}

#[test]
fn without_the_bell_a_worker_finds_its_task_by_polling() {
    let server = Server::builder().no_bell().start();
    let queue = Queue::at(&server, "jobs/");
    let worker = Waiter::start(&server, "/v1/claim", queue.request(json!({})));
    sleep_ms(100);
    queue.add(json!([{"id": "a"}])).ok();
    assert_eq!(id_of(&worker.grant()), "a");
}
