//! Putting a task aside until a time, or until other leases have finished.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

fn suspend(grant: &Value, fields: Value) -> Answer {
    shared().present("suspend", grant, fields)
}

#[test]
fn a_delay_uses_no_attempt_and_frees_the_tasks_leases() {
    let need = unique("x");
    let queue = Queue::of(json!([{"id": "t", "max_attempts": 1, "with": [need]}]));
    for _ in 0..3 {
        let grant = queue.try_claim(json!({"wait_ms": 60_000})).ok();
        assert_eq!(grant["task"]["attempt"], 1);
        for replayed in [false, true] {
            let answer = suspend(&grant, json!({"delay_ms": 3000})).ok();
            assert_eq!(answer, json!({"status": "delayed", "replayed": replayed}));
        }
        shared().release(&shared().hold(&need, "other")).ok();
        shared()
            .mutate("write", &grant)
            .refused(409, "lease_released");
        queue.no_task();
    }
}

#[test]
fn nobody_starts_a_suspended_task_early() {
    let queue = Queue::numbered(1);
    let grant = queue.claim();
    suspend(&grant, json!({"delay_ms": LONG_MS})).ok();
    let resume = with(
        &one(lease_of(&grant), "worker"),
        json!({"if_token": grant["token"]}),
    );
    shared().call("acquire", resume).refused(409, "not_ready");
    let heir = with(&naming(&grant), json!({"reserve_for": "worker"}));
    shared().call("revoke", heir).ok();
    queue.no_task();
    shared()
        .try_hold(lease_of(&grant), "worker")
        .refused(409, "not_ready");
}

#[test]
fn a_parent_goes_on_when_its_children_have_finished_in_any_way_and_the_merge_waits_for_it() {
    let (server, children) = (shared(), Queue::empty());
    let queue = Queue::of(json!([{"id": "parent"}, {"id": "merge", "after": ["parent"]}]));
    let until = ["0", "1", "2", "3"].map(|id| children.lease(id));
    let enqueue =
        json!({"queue": children.name, "tasks": numbered(0..4, json!({"max_attempts": 1}))});
    let answer = suspend(&queue.claim(), json!({"until": until, "enqueue": enqueue})).ok();
    assert_has(
        &answer,
        json!({"status": "blocked", "added": 4, "existing": []}),
    );
    let waiting = json!({"reason": "task", "lease": until[0], "status": "ready"});
    assert_has(&queue.task("parent")["waiting_for"], waiting);
    server.complete(&children.claim());
    children.fail(&children.claim(), json!({})).ok();
    children.abandon();
    children.assert_counts(json!({"completed": 1, "failed": 2, "ready": 1}));
    assert_eq!(queue.no_task()["counts"]["blocked"], 2);
    children.change("cancel", json!({})).ok();
    let parent = queue.claim();
    assert_has(&parent["task"], json!({"id": "parent", "attempt": 1}));
    queue.no_task();
    server.complete(&parent);
    assert_eq!(id_of(&queue.claim()), "merge");
}

#[test]
fn a_lease_that_does_not_exist_yet_can_be_the_approval() {
    let (server, queue, approval) = (shared(), Queue::numbered(1), unique("approval"));
    suspend(&queue.claim(), json!({"until": [approval]})).ok();
    let waiting = json!({"reason": "completion", "lease": approval});
    assert_has(&queue.task("0")["waiting_for"], waiting);
    server.release(&server.hold(&approval, "person")).ok();
    queue.no_task();
    let worker = Waiter::start(server, "/v1/claim", queue.request(json!({})));
    server.complete(&server.hold(&approval, "person"));
    let grant = worker.grant();
    for fields in [json!({}), json!({"delay_ms": LONG_MS})] {
        let grant = if fields == json!({}) {
            grant.clone()
        } else {
            queue.claim()
        };
        let again = suspend(&grant, with(&fields, json!({"until": [approval]}))).ok();
        assert_eq!(again["status"], "ready");
    }
}

#[test]
fn whichever_comes_first_ends_the_wait() {
    let (server, queue, approval) = (shared(), Queue::numbered(1), unique("approval"));
    let answer = suspend(
        &queue.claim(),
        json!({"until": [unique("never")], "delay_ms": 500}),
    )
    .ok();
    assert_eq!(answer["status"], "delayed");
    let grant = queue.try_claim(json!({"wait_ms": 60_000})).ok();
    suspend(&grant, json!({"until": [approval], "delay_ms": LONG_MS})).ok();
    queue.no_task();
    server.complete(&server.hold(&approval, "person"));
    assert_eq!(queue.claim()["task"]["attempt"], 1);
}

#[test]
fn a_stale_worker_neither_suspends_nor_adds_children() {
    let (queue, children) = (
        Queue::of(numbered(0..1, json!({"retry_ms": 0}))),
        Queue::empty(),
    );
    let stale = queue.abandon();
    let fields =
        json!({"delay_ms": LONG_MS, "enqueue": {"queue": children.name, "tasks": [{"id": "a"}]}});
    suspend(&stale, fields.clone()).refused(409, "lease_expired");
    queue.claim();
    suspend(&stale, fields).refused(409, "stale_token");
    queue.assert_counts(json!({"running": 1}));
    children.assert_counts(json!({}));
}

#[test]
fn a_suspension_whose_children_are_refused_changes_nothing() {
    let queue = Queue::numbered(2);
    let grant = queue.claim();
    let enqueue = json!({"queue": queue.name, "tasks": [{"id": "new"}, {"id": "1", "payload": 1}]});
    suspend(&grant, json!({"enqueue": enqueue})).refused(409, "task_exists");
    shared().check(&grant).ok();
    queue.assert_counts(json!({"running": 1, "ready": 1}));
    suspend(&grant, json!({"until": [grant["lease"]]})).refused(400, "invalid_request");
    suspend(&shared().grant(), json!({})).refused(404, "not_found");
}

#[test]
fn tasks_that_wait_for_each_other_are_shown_as_such() {
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b", "after": ["a"]}]));
    suspend(&queue.claim(), json!({"until": [queue.lease("b")]})).ok();
    for (id, other) in [("a", "b"), ("b", "a")] {
        let cycle = json!({"reason": "cycle", "lease": queue.lease(other)});
        assert_has(&queue.task(id)["waiting_for"], cycle);
    }
    assert_eq!(queue.info()["waiting_for"]["reason"], "cycle");
    queue.change("cancel", json!({"ids": ["b"]})).ok();
    assert_eq!(id_of(&queue.claim()), "a");
}

#[test]
fn a_suspended_task_that_is_cancelled_and_retried_goes_on_waiting() {
    let (server, queue, approval) = (shared(), Queue::numbered(1), unique("approval"));
    suspend(&queue.claim(), json!({"until": [approval]})).ok();
    queue.change("cancel", json!({})).ok();
    queue.change("retry", json!({"status": "cancelled"})).ok();
    queue.assert_counts(json!({"blocked": 1}));
    server.complete(&server.hold(&approval, "person"));
    queue.claim();
}

#[test]
fn a_completion_that_was_reopened_ends_an_earlier_wait_and_no_later_one() {
    let (server, queue, approval) = (shared(), Queue::numbered(2), shared().grant());
    let (first, second) = (queue.claim(), queue.claim());
    let until = json!({"until": [approval["lease"]]});
    suspend(&first, until.clone()).ok();
    server.complete(&approval);
    server.call("reopen", naming(&approval)).ok();
    suspend(&second, until).ok();
    assert_eq!(queue.task(id_of(&first))["status"], "ready");
    assert_eq!(queue.task(id_of(&second))["status"], "blocked");
}

#[test]
fn a_reopened_completion_ends_more_waits_than_one_step_deals_with() {
    let server = Server::start();
    let queue = Queue::at(&server, "q/");
    queue.add(numbered(0..12, json!({}))).ok();
    let names: Vec<_> = (0..200).map(|n| format!("approvals/{n:03}")).collect();
    let approvals: Vec<_> = names.iter().map(|it| server.hold(it, "person")).collect();
    for _ in 0..12 {
        let until = json!({"until": names});
        server.present("suspend", &queue.claim(), until).ok();
    }
    for approval in &approvals {
        server.complete(approval);
    }
    server.call("reopen", naming(&approvals[199])).ok();
    queue.assert_counts(json!({"ready": 12}));
}
