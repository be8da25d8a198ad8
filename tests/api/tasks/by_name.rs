//! Acquiring a task by its lease's name.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

#[test]
fn acquiring_a_task_by_name_counts_as_claiming_it() {
    let (server, file) = (shared(), unique("file"));
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b", "payload": 2, "with": [file]}]));
    let grant = server.hold(&queue.lease("b"), "picky");
    assert_has(
        &grant["task"],
        json!({"id": "b", "payload": 2, "attempt": 1}),
    );
    assert_eq!(column(&grant["also"], "lease"), [file]);
    assert_eq!(queue.claim_ids(2), ["a"]);
    server
        .try_hold(&queue.lease("a"), "picky")
        .refused(409, "held");
    queue.fail(&grant, json!({"final": true})).ok();
    queue.assert_counts(json!({"running": 1, "failed": 1}));
}

#[test]
fn a_task_is_refused_by_name_while_a_lease_that_it_needs_is_taken() {
    let file = shared().grant();
    let queue = Queue::of(json!([{"id": "a", "with": [file["lease"]]}]));
    let request = one(&queue.lease("a"), "picky");
    let refusal = shared().call("acquire", request.clone());
    let conflicts = &refusal.refused(409, "held")["conflicts"];
    assert_eq!(column(conflicts, "lease"), [lease_of(&file)]);
    let waiter = Waiter::acquiring(shared(), request);
    shared().release(&file).ok();
    assert_eq!(id_of(&waiter.grant()), "a");
}

#[test]
fn a_task_that_needs_a_completed_lease_is_not_ready_until_that_is_reopened() {
    let (server, file) = (shared(), shared().grant());
    server.complete(&file);
    let queue = Queue::of(json!([{"id": "a", "with": [file["lease"]]}]));
    let lease = queue.lease("a");
    for (operation, request) in [
        ("acquire", json!({"lease": lease, "holder": "a"})),
        (
            "acquire",
            json!({"lease": lease, "holder": "a", "wait_ms": 60_000}),
        ),
        ("claim", json!({"leases": [lease], "holder": "a"})),
    ] {
        let refusal = server.call(operation, request).refused(409, "not_ready");
        assert_eq!(refusal["task_status"], "ready");
        assert!(text(&refusal["detail"]).contains("reopened"), "{refusal}");
    }
    assert!(text(&queue.no_task()["detail"]).contains("completed"));
    server.call("reopen", naming(&file)).ok();
    assert_eq!(id_of(&server.hold(&lease, "a")), "a");
}

#[test]
fn a_task_that_needs_a_completed_lease_is_not_promised_for_when_its_wait_is_over() {
    let (server, file) = (shared(), shared().grant());
    server.complete(&file);
    let queue = Queue::of(json!([
        {"id": "first"},
        {"id": "blocked", "after": ["first"], "with": [file["lease"]]},
        {"id": "delayed", "delay_ms": LONG_MS, "with": [file["lease"]]},
    ]));
    for status in ["blocked", "delayed"] {
        let refusal = server
            .try_hold(&queue.lease(status), "a")
            .refused(409, "not_ready");
        assert_eq!(refusal["task_status"], status);
        assert!(text(&refusal["detail"]).contains("reopened"), "{refusal}");
    }
}

#[test]
fn a_task_that_is_not_ready_is_refused_with_the_reason() {
    let queue = Queue::of(json!([
        {"id": "failed"}, {"id": "completed"}, {"id": "cancelled"}, {"id": "ready"},
        {"id": "blocked", "after": ["ready"]}, {"id": "delayed", "delay_ms": LONG_MS},
    ]));
    queue.fail(&queue.claim(), json!({"final": true})).ok();
    shared().complete(&queue.claim());
    queue.change("cancel", json!({"ids": ["cancelled"]})).ok();
    for status in ["failed", "cancelled", "blocked", "delayed"] {
        let lease = queue.lease(status);
        for request in [
            one(&lease, "a"),
            with(&one(&lease, "a"), json!({"wait_ms": 60_000})),
            many(&[&queue.lease("ready"), &lease], "a"),
        ] {
            let refusal = shared().call("acquire", request).refused(409, "not_ready");
            assert_has(&refusal, json!({"lease": lease, "task_status": status}));
        }
    }
    shared()
        .try_hold(&queue.lease("completed"), "a")
        .refused(409, "lease_completed");
    assert_eq!(queue.claim_ids(6), ["ready"]);
}

#[test]
fn a_task_that_has_just_become_ready_is_granted_by_name() {
    let (server, queue) = (shared(), Queue::empty());
    let tasks = json!([
        {"id": "dead", "retry_ms": 0}, {"id": "first"},
        {"id": "unblocked", "after": ["first"]}, {"id": "due", "delay_ms": 500},
    ]);
    queue.add(tasks).ok();
    queue.abandon();
    assert_eq!(server.hold(&queue.lease("due"), "a")["task"]["attempt"], 1);
    assert_eq!(server.hold(&queue.lease("dead"), "a")["task"]["attempt"], 2);
    server.complete(&server.hold(&queue.lease("first"), "a"));
    server.hold(&queue.lease("unblocked"), "a");
    queue.assert_counts(json!({"running": 3, "completed": 1}));
}

#[test]
fn a_claim_of_a_list_skips_tasks_that_are_not_ready() {
    let queue = Queue::of(json!([{"id": "later", "delay_ms": LONG_MS}, {"id": "now"}]));
    let claim = || {
        let leases = [queue.lease("later"), queue.lease("now")];
        shared().call("claim", many(&leases, "a"))
    };
    let grant = claim().ok();
    assert_eq!(id_of(&grant), "now");
    claim().refused(409, "held");
    shared().complete(&grant);
    assert_eq!(claim().refused(409, "not_ready")["task_status"], "delayed");
}

#[test]
fn a_worker_that_overslept_resumes_its_task_without_the_delay() {
    let queue = Queue::of(numbered(0..1, json!({"retry_ms": LONG_MS})));
    let old = queue.abandon();
    let resume = with(
        &one(lease_of(&old), "worker"),
        json!({"if_token": old["token"]}),
    );
    assert_eq!(shared().call("acquire", resume).ok()["task"]["attempt"], 2);
    queue.assert_counts(json!({"running": 1}));
}

#[test]
fn a_shared_grant_on_a_task_keeps_it_waiting_and_is_no_attempt() {
    let queue = Queue::numbered(1);
    let request = with(&one(&queue.lease("0"), "reader"), json!({"mode": "shared"}));
    let reader = shared().call("acquire", request).ok();
    assert_eq!(reader["task"], Value::Null);
    queue.no_task();
    queue.fail(&reader, json!({})).refused(409, "lease_shared");
    shared().release(&reader).ok();
    queue.assert_counts(json!({"ready": 1}));
    assert_eq!(queue.claim()["task"]["attempt"], 1);
}
