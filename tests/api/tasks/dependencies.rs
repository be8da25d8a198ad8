//! Tasks that come `after` others.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

#[test]
fn a_task_is_blocked_until_all_that_it_comes_after_are_completed() {
    let server = shared();
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b"}]));
    let join = json!([{"id": "join", "after": ["a", "b", "a"], "priority": 9}]);
    queue.add(join).ok();
    let (a, b) = (queue.claim(), queue.claim());
    server.complete(&a);
    assert_has(
        &queue.task("join"),
        json!({"status": "blocked", "blocked_by": [{"id": "b", "status": "running"}]}),
    );
    server.release(&b).ok();
    assert_eq!(queue.task("join")["status"], "blocked");
    server.complete(&queue.claim());
    queue.assert_counts(json!({"completed": 2, "ready": 1}));
    assert_eq!(id_of(&queue.claim()), "join");
}

#[test]
fn a_completed_task_blocks_nothing_that_is_added_later() {
    let queue = Queue::numbered(2);
    shared().complete(&queue.claim());
    let tasks = json!([{"id": "a", "after": ["0"]}, {"id": "b", "after": ["0", "1"]}]);
    queue.add(tasks).ok();
    assert_eq!(queue.task("a")["status"], "ready");
    assert_eq!(column(&queue.task("b")["blocked_by"], "id"), ["1"]);
}

#[test]
fn a_failed_or_cancelled_task_leaves_the_next_blocked_and_reads_say_so() {
    let queue = Queue::numbered(2);
    queue.add(json!([{"id": "last", "after": [0, 1]}])).ok();
    queue.fail(&queue.claim(), json!({"final": true})).ok();
    queue.change("cancel", json!({"ids": ["1"]})).ok();
    assert_eq!(
        queue.task("last")["blocked_by"],
        json!([{"id": "0", "status": "failed"}, {"id": "1", "status": "cancelled"}])
    );
    assert_eq!(queue.no_task()["drained"], true);
    queue.change("retry", json!({"ids": ["0", "1"]})).ok();
    shared().complete(&queue.try_claim(json!({"limit": 3})).ok());
    assert_eq!(id_of(&queue.claim()), "last");
}

#[test]
fn of_many_prerequisites_a_read_shows_the_failed_one_first() {
    let queue = Queue::numbered(200);
    let all = Vec::from_iter(0..200);
    queue.add(json!([{"id": "last", "after": all}])).ok();
    let grant = shared().hold(&queue.lease("99"), "worker");
    queue.fail(&grant, json!({"final": true})).ok();
    let blockers = &queue.task("last")["blocked_by"];
    assert_eq!(blockers[0], json!({"id": "99", "status": "failed"}));
    assert_eq!(items(blockers).len(), 10);
}

#[test]
fn a_purged_prerequisite_still_blocks_until_its_id_is_completed() {
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b", "after": ["a"]}]));
    queue.fail(&queue.claim(), json!({"final": true})).ok();
    assert_eq!(queue.change("purge", json!({})).ok()["kept"], 1);
    queue.change("cancel", json!({})).ok();
    queue.change("purge", json!({"ids": ["a"]})).ok();
    queue.change("retry", json!({"ids": ["b"]})).ok();
    assert_eq!(
        queue.task("b")["blocked_by"],
        json!([{"id": "a", "status": "purged"}])
    );
    queue.add(json!([{"id": "a"}])).ok();
    shared().complete(&queue.claim());
    queue.change("purge", json!({})).ok();
    assert_eq!(id_of(&queue.claim()), "b");
}

#[test]
fn an_unblocked_task_still_waits_out_its_delay() {
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b", "after": ["a"], "delay_ms": LONG_MS}]));
    shared().complete(&queue.claim());
    queue.assert_counts(json!({"completed": 1, "delayed": 1}));
}

#[test]
fn a_retried_task_is_blocked_again_unless_its_prerequisites_were_met_meanwhile() {
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b", "after": ["a"]}]));
    let change = |action| queue.change(action, json!({"ids": ["b"]})).ok();
    change("cancel");
    change("retry");
    queue.assert_counts(json!({"ready": 1, "blocked": 1}));
    change("cancel");
    shared().complete(&queue.claim());
    queue.assert_counts(json!({"completed": 1, "cancelled": 1}));
    change("retry");
    queue.assert_counts(json!({"completed": 1, "ready": 1}));
}

#[test]
fn one_task_unblocks_thousands_in_steps_and_the_queue_is_never_called_drained() {
    let queue = Queue::of(json!([{"id": "first"}]));
    let later = json!({"after": ["first"], "delay_ms": LONG_MS});
    for start in [0, 1000] {
        queue.add(numbered(start..start + 1000, later.clone())).ok();
    }
    queue.add(json!([{"id": "last", "after": ["first"]}])).ok();
    shared().complete(&queue.claim());
    // A batch takes one step, where a claim of its own goes on to the next.
    for blocked in [1001, 1] {
        let ops = [
            queue.request(json!({"op": "claim"})),
            json!({"op": "lease", "lease": "none"}),
        ];
        let refusal = shared().call("batch", json!({"ops": ops})).ok()["results"][0]["body"].take();
        assert_has(&refusal, json!({"more": true, "drained": false}));
        assert_eq!(refusal["counts"]["blocked"], blocked);
    }
    assert_eq!(id_of(&queue.claim()), "last");
}

#[test]
fn a_task_may_come_after_more_tasks_than_one_step_deals_with() {
    let queue = Queue::numbered(1000);
    queue.add(numbered(1000..1100, json!({}))).ok();
    let all = Vec::from_iter(0..1100);
    queue.add(json!([{"id": "last", "after": all}])).ok();
    let claimed = [(); 11].map(|()| queue.try_claim(json!({"limit": 100})).ok());
    for grants in &claimed {
        shared().complete(grants);
    }
    let last = queue.try_claim(json!({"wait_ms": 60_000, "until_drained": true}));
    assert_eq!(id_of(&last.ok()), "last");
}
