//! How many statements the everyday requests send, and how long they are.

use std::collections::HashMap;

use fencepost_support::*;
use fencepost_worker::store::STATEMENTS;

use crate::tasks::Queue;

/// Asserts that `request` is one trip of at most so many statements and bytes of SQL.
#[track_caller]
fn within(server: &Server, most: (usize, usize), request: impl FnOnce() -> Answer) -> Value {
    server.probe().reset();
    let answer = request().ok();
    let trips = server.probe().trips();
    assert_eq!(trips.len(), 1);
    let statements = &trips[0].statements;
    let bytes: usize = statements.iter().map(|it| it.sql.len()).sum();
    let sent = (statements.len(), bytes);
    assert!(sent.0 <= most.0 && sent.1 <= most.1, "{sent:?}");
    answer
}

#[test]
fn an_uncontended_acquire_is_at_most_7_statements_and_10_kb() {
    let server = traced();
    for more in [
        json!({}),
        json!({"wait_ms": 60_000}),
        json!({"mode": "shared"}),
    ] {
        for request in [one("repo/a", "a"), many(&["repo/a", "repo/src/"], "a")] {
            let request = with(&request, more.clone());
            let grant = within(&server, (7, 10_000), || server.call("acquire", request));
            server.release(&grant).ok();
        }
    }
}

#[test]
fn a_claim_is_at_most_10_statements_and_14_kb_and_its_completion_8_and_12() {
    let server = traced();
    let queue = Queue::at(&server, "jobs/");
    let limits =
        json!({"queue": "jobs/", "concurrency": 5, "rate": {"count": 100, "per_ms": 1000}});
    server.call("queues", limits).ok();
    for (route, fields) in [
        ("write", json!({"set": {"result": 1}, "then": "complete"})),
        ("release", json!({"complete": true})),
    ] {
        for task in [json!({}), json!({"with": ["repo/src/", "gpu"]})] {
            queue
                .add(json!([with(&task, json!({"id": unique("t")}))]))
                .ok();
            let grant = within(&server, (10, 14_000), || {
                queue.try_claim(json!({"wait_ms": 60_000}))
            });
            within(&server, (8, 12_000), || {
                server.present(route, &grant, fields.clone())
            });
        }
    }
}

#[test]
fn no_statement_about_grants_or_writes_is_over_3_000_characters() {
    let is_exempt = |name: &str| name.starts_with("backup/");
    for sql in STATEMENTS.iter().filter(|sql| !is_exempt(sql.name)) {
        assert!(
            sql.text().len() <= 3000,
            "{}: {}",
            sql.name,
            sql.text().len()
        );
    }
}

/// The tables and indexes that workerd's SQLite would read from their first row.
fn scans(server: &Server, sql: &str) -> Vec<String> {
    let params = (1..).take_while(|n| sql.contains(&format!("?{n}")));
    let params: Vec<_> = params.map(|_| Value::Null).collect();
    let (mut pages, mut scanned) = (HashMap::new(), Vec::new());
    for step in server.sql(&format!("EXPLAIN {sql}"), &params) {
        let cursor = step["p1"].to_string();
        match text(&step["opcode"]) {
            "OpenRead" | "OpenWrite" | "ReopenIdx" => {
                drop(pages.insert(cursor, step["p2"].clone()))
            }
            "Rewind" => scanned.extend(pages.get(&cursor).cloned()),
            _ => {}
        }
    }
    let names =
        "SELECT name FROM sqlite_master WHERE rootpage IN (SELECT value FROM json_each(?1))";
    let names = server.sql(names, &[json!(json!(scanned).to_string())]);
    text_column(&names.into(), "name")
}

#[test]
fn no_statement_reads_the_leases_the_tasks_or_the_state_from_the_start() {
    let server = workerd::builder().probe().start();
    let large = [
        "leases",
        "grants",
        "tasks",
        "dependencies",
        "inputs",
        "events_by",
        "sqlite_autoindex",
    ];
    let is_large = |name: &String| name == "state" || large.iter().any(|it| name.starts_with(it));
    assert_eq!(scans(&server, "SELECT * FROM state"), ["state"]);
    // Recovery goes through all the locks, a step at a time.
    for sql in STATEMENTS
        .iter()
        .filter(|it| !it.name.starts_with("recover/"))
    {
        let scanned = scans(&server, sql.text());
        assert!(!scanned.iter().any(is_large), "{}: {scanned:?}", sql.name);
    }
}
