//! Why a task is not running, and waiting for what comes of it.

use fencepost_support::*;

use super::{Queue, numbered};

#[test]
fn a_task_and_its_queue_say_what_keeps_them_back() {
    let (server, file) = (shared(), shared().grant());
    let queue = Queue::of(json!([
        {"id": "needy", "with": [file["lease"]]},
        {"id": "later", "delay_ms": LONG_MS},
        {"id": "next", "after": ["needy"]},
        {"id": "free"},
    ]));
    let held = json!({"reason": "lease", "lease": file["lease"], "holder": "A", "status": "held"});
    assert_has(
        &queue.task("needy"),
        json!({"with": [file["lease"]], "started_at": null}),
    );
    assert_has(&queue.task("needy")["waiting_for"], held.clone());
    let later = queue.task("later");
    assert_has(
        &later["waiting_for"],
        json!({"reason": "delay", "until": later["ready_at"]}),
    );
    assert_has(
        &queue.task("next")["waiting_for"],
        json!({"reason": "task", "lease": queue.lease("needy")}),
    );
    assert_eq!(queue.task("free")["waiting_for"], Value::Null);
    sleep_ms(50);
    assert_has(
        &queue.info(),
        json!({"waiting_for": null, "last_claim_at": null}),
    );
    assert!(number(&queue.info()["oldest_ready_ms"]) >= 50);

    let grant = queue.claim();
    server.complete(&grant);
    let done = queue.task("free");
    assert_eq!(done["started_at"], grant["acquired_at"]);
    assert!(number(&done["added_at"]) < number(&done["finished_at"]));
    assert_has(&queue.info()["waiting_for"], held);
    server.release(&file).ok();
    server.hold(&queue.name, "operator");
    assert_has(
        &queue.info()["waiting_for"],
        json!({"lease": queue.name, "holder": "operator"}),
    );
}

#[test]
fn a_wait_for_a_task_ends_however_the_task_finishes() {
    for status in ["completed", "failed", "cancelled"] {
        let queue = Queue::numbered(1);
        let grant = queue.claim();
        let wait = || {
            queue
                .list(&[("id", "0"), ("key", "result"), ("wait_ms", "60000")])
                .ok()
        };
        let (page, ended) = alongside(wait, || {
            sleep_ms(200);
            match status {
                "completed" => {
                    shared().write(&grant, json!({"set": {"result": 7}, "then": "complete"}))
                }
                "failed" => queue.fail(&grant, json!({"final": true})),
                _ => queue.change("cancel", json!({})),
            }
            .ok();
            now()
        });
        assert_eq!(page["tasks"][0]["status"], status);
        assert!(!is_in_process() || (now() - ended).as_millis() < 1000);
    }
    let unfinished = Queue::numbered(1).list(&[("id", "0"), ("wait_ms", "100")]);
    assert_eq!(unfinished.ok()["tasks"][0]["status"], "ready");
}

#[test]
fn an_earlier_runs_result_is_not_the_new_ones() {
    for is_reopened in [true, false] {
        let (server, queue) = (shared(), Queue::numbered(1));
        let result = || queue.list(&[("key", "result")]).ok()["tasks"][0]["value"].take();
        let first = queue.claim();
        server.set(&first, json!({"result": "old"})).ok();
        assert_eq!(result(), "old");
        if is_reopened {
            server.complete(&first);
            server.call("reopen", naming(&first)).ok();
        } else {
            queue.fail(&first, json!({"final": true})).ok();
            queue.change("retry", json!({})).ok();
        }
        let second = queue.claim();
        assert_eq!(
            second["task"]["reopened_token"] == first["token"],
            is_reopened
        );
        assert_eq!(result(), Value::Null);
        server.set(&second, json!({"result": "new"})).ok();
        assert_eq!(result(), "new");
    }
}

#[test]
fn a_worker_that_died_while_it_waited_costs_a_task_no_attempt() {
    let queue = Queue::empty();
    let waiting = json!({"wait_ms": 60_000, "confirm_ms": 1000});
    let dead = [(); 3].map(|()| shared().begin("/v1/claim", queue.request(waiting.clone())));
    sleep_ms(500);
    queue.add(numbered(0..1, json!({"max_attempts": 1}))).ok();
    for connection in dead {
        let grant = connection.answer().ok();
        assert_has(&grant, json!({"provisional": true, "remaining_ms": 1000}));
    }
    let live = queue.try_claim(waiting).ok();
    assert_has(&live["task"], json!({"attempt": 1, "last_error": null}));
    let renewed = shared().present("renew", &live, json!({})).ok();
    assert!(number(&renewed["remaining_ms"]) > LONG_MS / 2 && renewed["provisional"].is_null());
}

#[test]
fn a_worker_that_was_heard_from_after_its_wait_uses_an_attempt() {
    for (route, fields) in [("renew", json!({})), ("write", json!({"set": {"k": 1}}))] {
        let queue = Queue::of(numbered(0..1, json!({"max_attempts": 1, "delay_ms": 1000})));
        let grant = queue
            .try_claim(json!({"wait_ms": 60_000, "ttl_ms": 3000}))
            .ok();
        shared().present(route, &grant, fields).ok();
        shared().await_expiry(&grant);
        queue.assert_counts(json!({"failed": 1}));
    }
}

#[test]
fn a_dead_waiter_pauses_a_queue_no_longer_than_it_asked_to_be_trusted() {
    for is_granted in [true, false] {
        let (server, queue) = (shared(), Queue::numbered(2));
        let running = queue.claim();
        let trust = json!({"wait_ms": 60_000, "confirm_ms": 3000});
        let _dead = server.begin("/v1/acquire", with(&one(&queue.name, "gone"), trust));
        let started = now();
        sleep_ms(1500);
        if is_granted {
            server.complete(&running);
        }
        queue.try_claim(json!({"wait_ms": 60_000})).ok();
        assert!(!is_in_process() || (now() - started).as_secs() < 18);
    }
}
