//! Claiming the next tasks of a queue.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

#[test]
fn a_claim_gives_an_ordinary_grant_with_its_task() {
    let server = shared();
    let queue = Queue::of(json!([{"id": "7", "payload": {"url": "u"}, "max_attempts": 3}]));
    let grant = queue.try_claim(json!({"meta": "note"})).ok();
    let task = json!({"id": "7", "payload": {"url": "u"}, "attempt": 1, "max_attempts": 3, "last_error": null});
    assert_has(
        &grant,
        json!({"lease": queue.lease("7"), "holder": "worker", "previous": null, "task": task}),
    );
    assert_has(
        &server.lease(&grant),
        json!({"status": "held", "meta": "note"}),
    );
    assert_has(
        &queue.task("7"),
        json!({"status": "running", "attempt": 1, "holder": "worker", "token": grant["token"]}),
    );
    for route in ["check", "renew"] {
        server.call(route, grant.clone()).ok();
    }
    server.set(&grant, json!({"checkpoint": 5})).ok();
    server.complete(&grant);
    queue.assert_counts(json!({"completed": 1}));
    assert_eq!(
        server.event_types(lease_of(&grant)),
        ["acquired", "written", "completed"]
    );
}

#[test]
fn the_highest_priority_goes_first_and_then_the_one_ready_longest() {
    let queue = Queue::of(json!([{"id": "low", "priority": -1}, {"id": "z"}, {"id": "y"}]));
    sleep_ms(5);
    let later = json!([{"id": "x"}, {"id": "high", "priority": 1_000_000_000}]);
    queue.add(later).ok();
    let ready = queue.all(&[("status", "ready")]);
    let order = ["high", "z", "y", "x", "low"];
    assert_eq!(column(&ready, "id"), order);
    for id in order {
        assert_eq!(id_of(&queue.claim()), id);
    }
}

#[test]
fn a_task_that_was_given_back_goes_behind_the_others() {
    let queue = Queue::numbered(2);
    sleep_ms(5);
    shared().release(&queue.claim()).ok();
    assert_eq!(id_of(&queue.claim()), "1");
}

#[test]
fn a_reserved_task_goes_to_its_holder_first_and_to_nobody_else() {
    for route in ["release", "revoke"] {
        let queue = Queue::numbered(1);
        let heir = json!({"reserve_for": "heir", "reserve_ms": LONG_MS});
        shared().call(route, with(&queue.claim(), heir)).ok();
        assert_eq!(queue.no_task()["drained"], false);
        queue.add(json!([{"id": "urgent", "priority": 9}])).ok();
        for id in ["0", "urgent"] {
            assert_eq!(id_of(&queue.try_claim(json!({"holder": "heir"})).ok()), id);
        }
    }
}

#[test]
fn with_a_limit_one_token_covers_several_tasks_that_end_one_by_one() {
    let (server, queue) = (shared(), Queue::numbered(4));
    let claimed = queue.try_claim(json!({"limit": 3})).ok();
    let grants = items(&claimed["grants"]);
    assert_eq!(
        grants.iter().map(id_of).collect::<Vec<_>>(),
        ["0", "1", "2"]
    );
    for grant in grants {
        let shared_fields = json!({"token": claimed["token"], "secret": claimed["secret"]});
        assert_has(grant, shared_fields);
    }
    server.call("renew", claimed.clone()).ok();
    server.complete(&grants[0]);
    queue.fail(&grants[1], json!({"final": true})).ok();
    queue.assert_counts(json!({"completed": 1, "failed": 1, "running": 1, "ready": 1}));
    server.release(&claimed).ok();
    queue.assert_counts(json!({"completed": 1, "failed": 1, "ready": 2}));
}

#[test]
fn a_claim_takes_at_most_a_hundred_and_fewer_if_fewer_are_ready() {
    let queue = Queue::numbered(102);
    for limit in [0, 101] {
        invalid(queue.try_claim(json!({"limit": limit})), &["limit", "100"]);
    }
    assert_eq!(queue.claim_ids(1), ["0"]);
    assert_eq!(queue.claim_ids(100).len(), 100);
    assert_eq!(queue.claim_ids(100), ["101"]);
}

#[test]
fn a_claim_is_from_a_queue_or_of_a_list() {
    let queue = Queue::empty();
    invalid(
        queue.try_claim(json!({"leases": ["a"]})),
        &["queue", "leases"],
    );
    for (field, value) in [("limit", json!(2)), ("until_drained", json!(true))] {
        let request = with(&many(&["a"], "a"), json!({field: value}));
        invalid(shared().call("claim", request), &[field, "queue"]);
    }
}

#[test]
fn a_resent_claim_gives_the_same_tasks_and_takes_no_more() {
    for (more, running) in [(json!({}), 1), (json!({"limit": 2}), 2)] {
        let queue = Queue::numbered(5);
        let request = queue.request(more);
        let tasks = |answer: &Value| match answer["grants"].is_null() {
            true => vec![answer["task"].clone()],
            false => column(&answer["grants"], "task"),
        };
        let [first, again] = [(); 2].map(|()| shared().call("claim", request.clone()).ok());
        assert_has(&again, json!({"replayed": true, "token": first["token"]}));
        assert_eq!(tasks(&again), tasks(&first));
        queue.assert_counts(json!({"running": running, "ready": 5 - running}));
    }
}

#[test]
fn a_used_secret_claims_nothing_more() {
    let (queue, other) = (Queue::numbered(2), Queue::numbered(1));
    let grant = queue.claim();
    let same_secret = || json!({"secret": grant["secret"]});
    other.try_claim(same_secret()).refused(409, "secret_reused");
    shared().complete(&grant);
    let refusal = queue
        .try_claim(same_secret())
        .refused(409, "lease_completed");
    assert!(text(&refusal["detail"]).contains("new secret"), "{refusal}");
    queue.assert_counts(json!({"completed": 1, "ready": 1}));
}

#[test]
fn no_task_gives_the_counts_and_says_whether_the_queue_is_drained() {
    let queue = Queue::empty();
    assert_eq!(queue.no_task()["drained"], true);
    let tasks = json!([{"id": "a"}, {"id": "b", "after": ["a"]}]);
    queue.add(tasks).ok();
    let grant = queue.claim();
    let counts = json!({"blocked": 1, "delayed": 0, "ready": 0, "running": 1, "completed": 0, "failed": 0, "cancelled": 0});
    assert_has(
        &queue.no_task(),
        json!({"drained": false, "counts": counts}),
    );
    queue.fail(&grant, json!({"final": true})).ok();
    assert_eq!(queue.no_task()["drained"], true);
}

#[test]
fn holding_the_directory_pauses_the_queue() {
    for mode in ["exclusive", "shared"] {
        let above = directory();
        let queue = Queue::at(shared(), &format!("{above}import/"));
        queue.add(numbered(0..1, json!({}))).ok();
        for directory in [&queue.name, &above] {
            let request = with(&one(directory, "operator"), json!({"mode": mode}));
            let pause = shared().call("acquire", request).ok();
            let refusal = queue.no_task();
            assert_has(&refusal, json!({"drained": false, "reason": "held"}));
            assert_eq!(column(&refusal["conflicts"], "holder"), ["operator"]);
            shared().release(&pause).ok();
        }
        queue.claim();
    }
}

#[test]
fn waiting_for_the_directory_stops_new_claims_until_running_tasks_end() {
    let queue = Queue::numbered(2);
    let running = queue.claim();
    let pause = Waiter::acquiring(shared(), one(&queue.name, "operator"));
    let refusal = queue.try_claim(json!({"holder": "another"}));
    assert_eq!(refusal.refused(409, "no_task")["reason"], "queued");
    shared().complete(&running);
    shared().release(&pause.grant()).ok();
    assert_eq!(id_of(&queue.claim()), "1");
}

#[test]
fn a_queue_inside_another_is_a_queue_of_its_own() {
    let outer = Queue::numbered(1);
    let inner = Queue::at(shared(), &outer.lease("0/"));
    inner.add(json!([{"id": "x", "priority": 5}])).ok();
    assert_eq!(outer.claim_ids(5), ["0"]);
    outer.assert_counts(json!({"running": 1}));
    assert_eq!(outer.change("cancel", json!({})).ok()["changed"], 1);
    inner.assert_counts(json!({"ready": 1}));
}

#[test]
fn workers_that_race_each_get_different_tasks() {
    let queue = Queue::numbered(24);
    let claimed = at_once(8, |worker| {
        let mut ids = Vec::new();
        loop {
            let answer = queue.try_claim(json!({"holder": format!("worker-{worker}")}));
            if answer.code() == "no_task" {
                return ids;
            }
            ids.push(id_of(&answer.ok()).parse::<usize>().unwrap());
            shared().complete(&answer.json);
        }
    });
    let mut ids = claimed.concat();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..24));
    queue.assert_counts(json!({"completed": 24}));
}
