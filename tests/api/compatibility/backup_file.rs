//! The backup files that the release 0e07d2d wrote restore to what they gave that release, and the
//! service goes on. clients/rust/tests/cli/backup.rs gives the same files to `fencepost restore`.

use fencepost_support::*;

use super::database_with_tasks::{NOTES, claim, comparable, grant};
use super::recorded::{assert_says, assert_values_are_whole};
use crate::tasks::Queue;

/// Sends each part as it stands in the file.
fn restored(file: &str) -> Server {
    let server = Server::builder()
        .var("ADMIN_KEY", text(&NOTES["root"]))
        .start();
    let lines = |name: &str| {
        let start = format!("{{\"{name}\":");
        (file.lines()).filter_map(move |line| line.strip_prefix(&start)?.strip_suffix('}'))
    };
    let summary: Value = lines("summary").next().unwrap().parse().unwrap();
    if is_in_process() {
        // The virtual clock starts before the backup was taken.
        let now = number(&server.get("/v1/stats", &[]).ok()["now"]);
        sleep_ms(number(&summary["taken_at"]).saturating_sub(now));
    }
    let restore = json!({"id": "a-restore", "prefix": summary["prefix"]});
    let send = |route, members: String| {
        let body = body_with(&restore, &members);
        while server.call_with_bytes(route, &body).ok()["more"] == true {}
    };
    send(
        "restore/start",
        format!(r#""token_floor":{}"#, summary["token_floor"]),
    );
    for (position, part) in lines("part").enumerate() {
        send("restore", format!(r#""position":{position},"part":{part}"#));
    }
    send(
        "restore",
        format!(r#""position":{},"finish":true"#, summary["parts"]),
    );
    server
}

fn whole() -> Server {
    restored(include_str!("0e07d2d/backup.jsonl"))
}

#[test]
fn every_read_gives_what_it_gave_after_the_releases_own_restore() {
    let server = whole();
    for (route, recorded) in NOTES["restored"].as_object().unwrap() {
        let answer = comparable(&server.get(&format!("/v1/{route}"), &[]).ok());
        assert_says(&answer, &comparable(recorded), 0, route);
    }
    assert_values_are_whole(&server, &NOTES);
    assert!(server.sql("SELECT name FROM live_leases", &[]).is_empty());

    // A file's instants cannot be moved, so these delays have ended or not by the test's date.
    let later = Queue::at(&server, "later/");
    for recorded in items(&NOTES["reads"]["tasks?queue=later/"]["tasks"]) {
        let task = later.task(text(&recorded["id"]));
        let now = number(&server.get("/v1/stats", &[]).ok()["now"]);
        let is_due = now >= number(&recorded["ready_at"]);
        let field = |name: &str| (task[name].clone(), recorded[name].clone());
        assert_eq!(task["status"], if is_due { "ready" } else { "delayed" });
        for (restored, original) in ["attempt", "last_error"].map(field) {
            assert_eq!(restored, original);
        }
    }
}

#[test]
fn earlier_grants_are_fenced_and_keys_and_closed_prefixes_are_back() {
    let server = whole();
    for name in ["live", "task running"] {
        server
            .mutate("write", grant(name))
            .refused(409, "lease_revoked");
    }
    let next = server.hold("board", "other");
    assert!(number(&next["token"]) > number(&grant("shared overdue")["token"]));
    server.set(&next, json!({"plan": "newer"})).ok();
    server
        .try_hold("completed", "a")
        .refused(409, "lease_completed");
    server.try_hold("moved/board", "a").refused(409, "moved");
    let writer = server.with_key(text(&NOTES["keys"]["writer"]["key"]));
    writer.hold("team/job", "a");
    writer.try_hold("elsewhere", "a").refused(403, "forbidden");
}

#[test]
fn restored_tasks_keep_their_order_needs_and_checkpoints() {
    let server = whole();
    let jobs = Queue::at(&server, "jobs/");
    let running = claim(&jobs, "a", "running", &["files/", "site/a"]);
    assert_eq!(running["task"]["attempt"], 1);
    assert_eq!(server.state(&running)["checkpoint"], 2500);
    claim(&jobs, "a", "after completed", &[]);
    server.complete(&running);
    claim(&jobs, "a", "after running", &[]);
    claim(&jobs, "a", "held back", &["site/a"]);
    let counts = json!({"completed": 2, "failed": 1, "cancelled": 1, "blocked": 2, "running": 3, "ready": 3});
    jobs.assert_counts(counts);
}

#[test]
fn a_prefix_that_the_release_moved_out_moves_in() {
    let server = restored(include_str!("0e07d2d/prefix.jsonl"));
    let board = server.hold("moved/board", "a");
    assert!(number(&board["token"]) > number(&grant("moved")["token"]));
    assert_eq!(server.state(&board), json!({"plan": "go"}));
    let jobs = Queue::at(&server, "moved/jobs/");
    let first = claim(&jobs, "a", "first", &[]);
    jobs.no_task();
    server.complete(&first);
    claim(&jobs, "a", "second", &[]);
}
