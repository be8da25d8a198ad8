//! Finishing a task, with its follow-ups and the next claim.

use fencepost_support::*;

use super::{Queue, id_of};

fn finish_with(queue: &Queue, tasks: Value) -> Value {
    json!({"set": {"result": 1}, "then": "complete", "enqueue": {"queue": queue.name, "tasks": tasks}})
}

#[test]
fn a_task_is_completed_by_a_write_a_release_or_a_commit_and_only_once() {
    let (server, queue) = (shared(), Queue::numbered(3));
    let finish = || with(&queue.claim(), json!({"set": {"r": 1}, "then": "complete"}));
    for (route, request) in [
        ("write", finish()),
        ("release", with(&queue.claim(), json!({"complete": true}))),
        ("commit", json!({"writes": [finish()]})),
    ] {
        for replayed in [false, true] {
            let answer = server.call(route, request.clone()).ok();
            assert_eq!(answer["replayed"], replayed, "{route}");
        }
    }
    queue.assert_counts(json!({"completed": 3}));
    assert_eq!(queue.no_task()["drained"], true);
}

#[test]
fn a_write_adds_its_follow_ups_to_any_queue_and_they_may_come_after_it() {
    let (server, queue, next) = (shared(), Queue::numbered(2), Queue::empty());
    let elsewhere = finish_with(&next, json!([{"id": "a", "payload": [1]}]));
    server.write(&queue.claim(), elsewhere).ok();
    assert_eq!(next.claim()["task"]["payload"], json!([1]));

    let tasks = json!([{"id": "0"}, {"id": "a", "after": ["1"]}, {"id": "b", "after": ["a"]}]);
    server
        .write(&queue.claim(), finish_with(&queue, tasks))
        .ok();
    queue.assert_counts(json!({"completed": 2, "ready": 1, "blocked": 1}));
}

#[test]
fn a_write_that_does_not_apply_adds_no_follow_up() {
    let (server, queue, next) = (shared(), Queue::numbered(1), Queue::empty());
    let write = |grant: &Value| server.write(grant, finish_with(&next, json!([{"id": "a"}])));
    let stale = queue.claim();
    server.revoke(&stale);
    write(&stale).refused(409, "lease_revoked");
    let grant = queue.claim();
    write(&stale).refused(409, "stale_token");
    write(&with(&grant, json!({"secret": fresh_secret()}))).refused(403, "wrong_secret");
    server.set(&grant, json!({"result": 1})).ok();
    write(&grant).refused(409, "seq_used");
    next.assert_counts(json!({}));
}

#[test]
fn a_replay_does_not_bring_back_follow_ups_that_were_purged() {
    let (server, next) = (shared(), Queue::empty());
    let grant = server.grant();
    let write = finish_with(&next, json!([{"id": "a"}]));
    server.write(&grant, write.clone()).ok();
    server.complete(&next.claim());
    next.change("purge", json!({})).ok();
    assert_eq!(server.write(&grant, write).ok()["replayed"], true);
    server
        .write(&grant, finish_with(&next, json!([{"id": "b"}])))
        .refused(409, "lease_completed");
    next.assert_counts(json!({}));
}

#[test]
fn a_follow_up_that_is_refused_refuses_its_write() {
    let (server, queue) = (shared(), Queue::numbered(1));
    let grant = queue.claim();
    for (tasks, word) in [
        (json!([{"id": "a"}, {"id": "b", "after": ["c"]}]), "after"),
        (json!([{"id": "a/b"}]), "id"),
    ] {
        invalid(server.write(&grant, finish_with(&queue, tasks)), &[word]);
    }
    assert_eq!(server.state(&grant), json!({}));
    queue.assert_counts(json!({"running": 1}));
}

#[test]
fn follow_ups_go_in_neither_a_batch_nor_a_commit() {
    let (server, next) = (shared(), Queue::empty());
    let write = with(&server.grant(), finish_with(&next, json!([{"id": "a"}])));
    invalid(
        server.call("commit", json!({"writes": [write]})),
        &["enqueue"],
    );
    let ops = [with(&write, json!({"op": "write"}))];
    let result = &server.call("batch", json!({"ops": ops})).ok()["results"][0];
    assert_has(&result["body"], json!({"status": 400, "field": "enqueue"}));
    next.assert_counts(json!({}));
}

#[test]
fn one_batch_finishes_a_task_and_claims_the_one_that_it_unblocked() {
    let tasks = json!([{"id": "a"}, {"id": "b", "after": ["a"]}, {"id": "c", "after": ["b"]}]);
    let queue = Queue::of(tasks);
    let batch = |grant: &Value, ending: Value| {
        let ops = [with(grant, ending), queue.request(json!({"op": "claim"}))];
        let [first, again] = [(); 2].map(|()| shared().call("batch", json!({"ops": ops})).ok());
        assert_eq!(again["results"][0]["body"]["replayed"], true, "{again}");
        let bodies = [first, again].map(|answer| answer["results"][1]["body"].clone());
        assert_eq!(bodies[0]["token"], bodies[1]["token"]);
        bodies[0].clone()
    };
    let write = json!({"op": "write", "set": {"result": 1}, "then": "complete"});
    let b = batch(&queue.claim(), write);
    assert_eq!(id_of(&b), "b");
    let c = batch(&b, json!({"op": "release", "complete": true}));
    assert_eq!(id_of(&c), "c");
    let none = batch(&c, json!({"op": "fail", "error": "no", "final": true}));
    assert_has(&none, json!({"code": "no_task", "drained": true}));
    queue.assert_counts(json!({"completed": 2, "failed": 1}));
}

#[test]
fn one_batch_finishes_many_tasks_and_claims_as_many() {
    let queue = Queue::numbered(45);
    let claimed = queue.try_claim(json!({"limit": 20})).ok();
    let finish = json!({"op": "write", "set": {"result": 1}, "then": "complete"});
    let mut ops: Vec<_> = (items(&claimed["grants"]).iter())
        .map(|grant| with(grant, finish.clone()))
        .collect();
    ops.push(queue.request(json!({"op": "claim", "limit": 20})));
    let answer = shared().call("batch", json!({"ops": ops})).ok();
    assert_eq!(column(&answer["results"], "status"), [200; 21]);
    queue.assert_counts(json!({"completed": 20, "running": 20, "ready": 5}));
}

#[test]
fn the_claims_of_one_batch_share_a_hundred_tasks() {
    let queue = Queue::numbered(150);
    let ops = [(); 2].map(|()| queue.request(json!({"op": "claim", "limit": 100})));
    shared().call("batch", json!({"ops": ops})).ok();
    queue.assert_counts(json!({"running": 100, "ready": 50}));
}

#[test]
fn a_reopened_task_is_ready_with_all_its_attempts() {
    let queue = Queue::numbered(1);
    let grant = queue.claim();
    shared().complete(&grant);
    shared().call("reopen", naming(&grant)).ok();
    queue.assert_counts(json!({"ready": 1}));
    assert_eq!(queue.claim()["task"]["attempt"], 1);
}
