//! Reading tasks, results and counts.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

#[test]
fn tasks_are_listed_by_id_or_within_a_status_a_page_at_a_time() {
    let tasks = json!([{"id": "d"}, {"id": "b", "priority": -2}, {"id": "e", "priority": 3}, {"id": "a"}, {"id": "c"}]);
    let queue = Queue::of(tasks);
    for limit in ["1", "2", "100"] {
        let by_id = queue.all(&[("limit", limit)]);
        assert_eq!(column(&by_id, "id"), ["a", "b", "c", "d", "e"]);
        let ready = queue.all(&[("limit", limit), ("status", "ready")]);
        assert_eq!(column(&ready, "id"), ["e", "d", "a", "c", "b"]);
    }
    queue.claim();
    assert_eq!(column(&queue.all(&[("status", "running")]), "id"), ["e"]);
    assert_eq!(queue.all(&[("status", "failed")]), json!([]));
}

#[test]
fn results_are_read_with_their_tasks_byte_for_byte() {
    let queue = Queue::numbered(3);
    let result = r#"{"z": 1.0, "a": 12345678901234567890123}"#;
    let members = format!(r#""set": {{"result": {result}}}, "then": "complete""#);
    shared().write_text(&queue.claim(), &members).ok();
    shared().set(&queue.claim(), json!({"other": 1})).ok();
    let page = queue.list(&[("key", "result")]);
    assert!(page.text.contains(result), "{}", page.text);
    assert_eq!(
        column(&page.ok()["tasks"], "value")[1..],
        [Value::Null, Value::Null]
    );
    let one = queue.list(&[("id", "1"), ("key", "other")]).ok();
    assert_eq!(column(&one["tasks"], "value"), [1]);
}

#[test]
fn large_results_make_shorter_pages_and_none_is_missed() {
    let (queue, result) = (Queue::numbered(6), "r".repeat(850_000));
    for _ in 0..6 {
        let write = json!({"set": {"result": result}, "then": "complete"});
        shared().write(&queue.claim(), write).ok();
    }
    for filter in [("limit", "100"), ("status", "completed")] {
        let first = queue.list(&[("key", "result"), filter]).ok();
        assert_eq!(column(&first["tasks"], "id"), ["0", "1", "2", "3"]);
        let after = ("after", text(&first["next"]));
        let rest = queue.list(&[("key", "result"), filter, after]).ok();
        assert_eq!(column(&rest["tasks"], "id"), ["4", "5"]);
        assert!(rest["tasks"][0]["value"] == result && rest["next"].is_null());
    }
}

#[test]
fn a_read_that_finds_no_task_gives_a_cursor_to_watch_from() {
    let queue = Queue::empty();
    let missing = queue.list(&[("id", "a")]).refused(404, "not_found");
    assert_has(&queue.list(&[]).ok(), json!({"tasks": [], "next": null}));
    queue.add(json!([{"id": "a"}])).ok();
    assert_eq!(id_of(&queue.claim()), "a");
    let query = [
        ("prefix", &*queue.name),
        ("after", text(&missing["cursor"])),
    ];
    let events = &shared().get("/v1/events", &query).ok()["events"];
    assert_eq!(column(events, "type"), ["enqueued", "acquired"]);
}

#[test]
fn a_list_refuses_filters_and_cursors_that_do_not_fit() {
    let (queue, other) = (Queue::numbered(2), Queue::numbered(2));
    invalid(queue.list(&[("status", "held")]), &["status", "running"]);
    invalid(
        queue.list(&[("id", "0"), ("status", "ready")]),
        &["id", "status"],
    );
    let next = |queue: &Queue, filter| queue.list(&[("limit", "1"), filter]).ok()["next"].take();
    let (any, ready) = (("key", "k"), ("status", "ready"));
    for (cursor, filter) in [
        (next(&other, any), any),
        (next(&queue, any), ready),
        (next(&queue, ready), any),
    ] {
        invalid(queue.list(&[("after", text(&cursor)), filter]), &["after"]);
    }
}

#[test]
fn queues_are_listed_by_name_with_counts_that_are_up_to_date() {
    let team = directory();
    let [b, a] = ["b/", "a/"].map(|name| Queue::at(shared(), &format!("{team}{name}")));
    a.add(numbered(0..2, json!({}))).ok();
    b.add(numbered(0..1, json!({"max_attempts": 1}))).ok();
    b.abandon();
    let page = |after| {
        let query = [("prefix", &*team), ("limit", "1"), ("after", after)];
        shared().get("/v1/queues", &query).ok()
    };
    let first = page("");
    let counts = json!({"blocked": 0, "delayed": 0, "ready": 2, "running": 0, "completed": 0, "failed": 0, "cancelled": 0});
    assert_eq!(column(&first["queues"], "queue"), [&*a.name]);
    assert_eq!(first["queues"][0]["counts"], counts);
    let second = page(text(&first["next"]));
    assert_has(
        &second["queues"][0]["counts"],
        json!({"running": 0, "failed": 1}),
    );
    assert_eq!(second["next"], Value::Null);
}

#[test]
fn metrics_count_the_tasks_of_each_queue_in_scope() {
    let (team, hidden) = (directory(), Queue::numbered(1));
    let queue = Queue::at(shared(), &format!("{team}a\"b\\c/"));
    queue.add(numbered(0..3, json!({}))).ok();
    queue.claim();
    let metrics = shared().scoped("read", &[&team]).get("/metrics", &[]).text;
    assert!(metrics.contains("# TYPE fencepost_tasks gauge\n"));
    for (status, count) in [("ready", 2), ("running", 1), ("failed", 0)] {
        let line =
            format!(r#"fencepost_tasks{{queue="{team}a\"b\\c/",status="{status}"}} {count}"#);
        assert!(metrics.lines().any(|it| it == line), "{metrics}");
    }
    assert!(!metrics.contains(&hidden.name), "{metrics}");
}
