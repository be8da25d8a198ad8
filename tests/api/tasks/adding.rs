//! Adding tasks to a queue.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

#[test]
fn a_new_task_is_ready_with_the_defaults() {
    let queue = Queue::empty();
    let added = queue.add(json!([{"id": "a"}, {"id": "b"}])).ok();
    assert_eq!(added, json!({"added": 2, "existing": []}));
    assert_has(
        &queue.task("a"),
        json!({"id": "a", "status": "ready", "with": [], "waiting_for": null, "attempt": 0, "max_attempts": 5, "priority": 0, "payload": null,
               "holder": null, "token": null, "last_error": null, "ready_at": null, "blocked_by": [], "value": null}),
    );
    queue.assert_counts(json!({"ready": 2}));
}

#[test]
fn a_task_that_exists_is_left_alone_so_a_resend_is_safe() {
    let tasks = json!([{"id": "a", "payload": 1}, {"id": "b", "payload": 1}]);
    let queue = Queue::of(tasks.clone());
    shared().complete(&queue.claim());
    let resent = queue.add(tasks).ok();
    assert_eq!(resent, json!({"added": 0, "existing": ["a", "b"]}));
    let changed = json!([{"id": "b", "payload": 2, "priority": 9, "after": ["a"]}, {"id": "c"}]);
    let keep = json!({"queue": queue.name, "tasks": changed, "if_exists": "keep"});
    assert_eq!(
        shared().call("tasks", keep).ok(),
        json!({"added": 1, "existing": ["b"]})
    );
    assert_has(&queue.task("b"), json!({"payload": 1, "priority": 0}));
    queue.assert_counts(json!({"completed": 1, "ready": 2}));
    let events = shared().history(("lease", &queue.name)).into();
    assert_eq!(column(&events, "type"), ["enqueued", "enqueued"]);
    assert_eq!(column(&events, "count"), [2, 1]);
}

#[test]
fn of_two_tasks_with_one_id_the_first_is_added() {
    let queue = Queue::empty();
    let tasks = json!([{"id": "a", "payload": 1}, {"id": "b", "after": ["a"]}, {"id": "a", "after": ["b"]}]);
    let keep = json!({"queue": queue.name, "tasks": tasks, "if_exists": "keep"});
    assert_eq!(
        shared().call("tasks", keep).ok(),
        json!({"added": 2, "existing": ["a"]})
    );
    assert_has(&queue.task("a"), json!({"payload": 1, "status": "ready"}));
}

#[test]
fn a_thousand_tasks_go_in_one_request_and_no_more() {
    let queue = Queue::empty();
    invalid(queue.add(numbered(0..1001, json!({}))), &["tasks", "1000"]);
    assert_eq!(queue.add(numbered(0..1000, json!({}))).ok()["added"], 1000);
    queue.assert_counts(json!({"ready": 1000}));
}

#[test]
fn one_bad_task_is_named_and_adds_none() {
    let queue = Queue::empty();
    let deep = "d/".repeat(256);
    for (bad, word) in [
        (json!({}), "id"),
        (json!({"id": ""}), "id"),
        (json!({"id": "a/b"}), "`/`"),
        (json!({"id": "x".repeat(500)}), "512"),
        (json!({"id": "x", "paylod": 1}), "paylod"),
        (json!({"id": "x", "payload": "p".repeat(65_535)}), "payload"),
        (json!({"id": "x", "priority": 1_000_000_001}), "priority"),
        (json!({"id": "x", "priority": 0.5}), "priority"),
        (json!({"id": "x", "delay_ms": -1}), "delay_ms"),
        (json!({"id": "x", "max_attempts": 0}), "max_attempts"),
        (json!({"id": "x", "max_attempts": 1001}), "max_attempts"),
        (json!({"id": "x", "retry_ms": "soon"}), "retry_ms"),
        (json!({"id": "x", "after": ["missing"]}), "missing"),
        (json!({"id": "x", "after": ["x"]}), "after"),
        (json!({"id": "x", "after": ["later"]}), "later"),
        (json!({"id": "x", "after": vec!["good"; 10_001]}), "10000"),
        (json!({"id": "x", "with": names(33)}), "32"),
        (json!({"id": "x", "with": [deep]}), "levels"),
        (json!({"id": "x", "with": [queue.name]}), "own queue"),
        (json!({"id": "x", "with": [queue.lease("y")]}), "own queue"),
    ] {
        let tasks = json!([{"id": "good"}, bad, {"id": "later"}]);
        invalid(queue.add(tasks), &[word]);
    }
    queue.assert_counts(json!({}));
    assert_eq!(shared().history(("prefix", &queue.name)).len(), 0);
}

#[test]
fn a_queues_name_ends_in_a_slash() {
    let queue = Queue::at(shared(), "import");
    for answer in [
        queue.add(json!([{"id": "a"}])),
        queue.try_claim(json!({})),
        queue.list(&[]),
        queue.change("cancel", json!({})),
    ] {
        invalid(answer, &["queue", "\"import/\""]);
    }
}

#[test]
fn an_id_is_any_text_or_a_whole_number_and_is_compared_in_nfc() {
    let odd = ["007", "1e3", "%_", "a\"b\\c", "'; DROP TABLE tasks", "🦀"];
    let queue = Queue::at(shared(), &format!("{}kö🦀/", directory()));
    let tasks: Value = odd.iter().map(|id| json!({"id": id})).collect();
    queue.add(tasks.clone()).ok();
    assert_eq!(queue.add(tasks).ok(), json!({"added": 0, "existing": odd}));
    assert_eq!(queue.claim_ids(100), odd);
    for id in odd {
        assert_eq!(queue.task(id)["id"], id);
    }

    queue.add(json!([{"id": 7}, {"id": "cafe\u{301}"}])).ok();
    let again = queue.add(json!([{"id": "7"}, {"id": "caf\u{e9}"}])).ok();
    assert_eq!(again["existing"], json!(["7", "caf\u{e9}"]));
}

#[test]
fn a_payload_comes_back_byte_for_byte() {
    let largest = format!("\"{}\"", "\\\"".repeat(32_767));
    for payload in [
        r#"{"z": 1.0,  "a": [12345678901234567890123, 1E+400, -0]}"#,
        r#""\u0000 \ud83e\udd80 \ud800 é\u00e9 \/ ' \"""#,
        "{\"k\": 1,\n\t\"k\": 2}",
        r#""{\"text\": \"not an object\"}""#,
        "1.10",
        "false",
        &largest,
    ] {
        let queue = Queue::empty();
        let tasks = format!(r#""tasks": [{{"id": "a", "payload": {payload}}}]"#);
        let body = body_with(&json!({"queue": queue.name}), &tasks);
        shared().call_with_bytes("tasks", body).ok();
        for answer in [queue.list(&[]), queue.try_claim(json!({}))] {
            let member = format!("\"payload\":{payload},");
            assert!(answer.text.contains(&member), "{:.500}", answer.text);
        }
    }
}

#[test]
fn a_delayed_task_is_ready_when_its_time_comes() {
    let tasks = json!([{"id": "later", "delay_ms": LONG_MS}, {"id": "soon", "delay_ms": 200}]);
    let queue = Queue::of(tasks);
    let added_at = number(&shared().history(("lease", &queue.name))[0]["at"]);
    let ready_at = number(&queue.task("later")["ready_at"]);
    assert!(ready_at.abs_diff(added_at + LONG_MS) < 1000, "{ready_at}");
    sleep_ms(250);
    queue.assert_counts(json!({"delayed": 1, "ready": 1}));
    assert_eq!(id_of(&queue.claim()), "soon");
    assert_eq!(queue.no_task()["drained"], false);
}

#[test]
fn a_lease_that_is_held_or_completed_becomes_a_task_that_is_too() {
    let (server, queue) = (shared(), Queue::empty());
    let [held, done, freed] = ["0", "1", "2"].map(|id| server.hold(&queue.lease(id), "early"));
    server.complete(&done);
    server.release(&freed).ok();
    queue.add(numbered(0..3, json!({}))).ok();
    queue.assert_counts(json!({"running": 1, "completed": 1, "ready": 1}));
    assert_eq!(queue.claim_ids(3), ["2"]);
    server.complete(&held);
    queue.assert_counts(json!({"running": 1, "completed": 2}));
}

#[test]
fn an_id_that_exists_as_other_work_is_refused_unless_the_old_task_is_to_be_kept() {
    let monday = json!({"id": "report", "payload": {"day": "Monday"}, "after": ["a", "b"], "with": ["x", "y"]});
    let queue = Queue::of(json!([{"id": "a"}, {"id": "b"}, {"id": "c"}, monday]));
    let again = with(
        &monday,
        json!({"after": ["b", "a"], "with": ["y", "x"], "priority": 5}),
    );
    assert_eq!(
        queue.add(json!([again])).ok()["existing"],
        json!(["report"])
    );
    for other in [
        json!({"payload": {"day": "Tuesday"}}),
        json!({"payload": null}),
        json!({"after": ["a", "c"]}),
        json!({"with": ["x"]}),
    ] {
        let tasks = json!([{"id": "new"}, with(&monday, other)]);
        assert_eq!(
            queue.add(tasks).refused(409, "task_exists")["ids"],
            json!(["report"])
        );
    }
    let twice = json!([{"id": "new", "payload": 1}, {"id": "new", "payload": 2}]);
    queue.add(twice).refused(409, "task_exists");
    let keep = json!({"queue": queue.name, "if_exists": "keep", "tasks": [{"id": "new"}, {"id": "report"}]});
    assert_eq!(
        shared().call("tasks", keep).ok(),
        json!({"added": 1, "existing": ["report"]})
    );
    assert_eq!(queue.task("report")["payload"]["day"], "Monday");
    assert_eq!(
        queue.add(json!([])).ok(),
        json!({"added": 0, "existing": []})
    );
}

#[test]
fn a_write_says_what_it_added_and_may_do_nothing_else() {
    let (server, queue) = (shared(), Queue::numbered(1));
    let grant = server.grant();
    let adding = |tasks| json!({"enqueue": {"queue": queue.name, "tasks": tasks}});
    let first = adding(json!([{"id": "0"}, {"id": "1"}]));
    assert_has(
        &server.write(&grant, first.clone()).ok(),
        json!({"added": 1, "existing": ["0"]}),
    );
    assert_has(
        &server.write(&grant, first).ok(),
        json!({"added": 0, "replayed": true}),
    );
    assert_eq!(
        server.write(&grant, adding(json!([{"id": "2"}]))).ok()["added"],
        1
    );
    let other = with(
        &adding(json!([{"id": "0", "payload": 1}])),
        json!({"set": {"k": 1}}),
    );
    server.write(&grant, other).refused(409, "task_exists");
    assert_eq!(server.state(&grant), json!({}));
    let written = &server.history(("lease", lease_of(&grant)))[1];
    assert_has(written, json!({"keys": [], "deleted": []}));
    server.release(&grant).ok();
    server
        .write(&grant, adding(json!([{"id": "3"}])))
        .refused(409, "lease_released");
    queue.assert_counts(json!({"ready": 3}));
}
