//! What uses an attempt, and how long a task then waits.

use fencepost_support::tables::{DAY_MS, HOUR_MS, age};
use fencepost_support::*;

use super::{Queue, numbered};

/// How long the task "0" is delayed from its last event. Statements read the clock a moment apart.
#[track_caller]
fn assert_delay(queue: &Queue, expected_ms: u64) {
    let history = shared().history(("lease", &queue.lease("0")));
    let delay_ms = number(&queue.task("0")["ready_at"]) - number(&history.last().unwrap()["at"]);
    assert!(delay_ms.abs_diff(expected_ms) < 5000, "{delay_ms}");
}

fn one_task(fields: Value) -> Queue {
    Queue::of(numbered(0..1, fields))
}

#[test]
fn a_fail_ends_the_grant_and_the_next_attempt_is_told_why() {
    let (server, queue) = (shared(), one_task(json!({"retry_ms": 0})));
    let first = queue.claim();
    server.set(&first, json!({"checkpoint": 5})).ok();
    let failed = server.call("fail", with(&first, json!({"error": "timed out"})));
    assert_eq!(
        failed.ok(),
        json!({"status": "delayed", "attempt": 1, "replayed": false})
    );
    assert_has(
        server.history(("lease", lease_of(&first))).last().unwrap(),
        json!({"type": "failed", "error": "timed out", "status": "delayed", "attempt": 1, "token": first["token"]}),
    );
    server.refuses_all(&first, 409, "lease_released");

    let second = queue.claim();
    assert_has(
        &second["task"],
        json!({"attempt": 2, "last_error": "timed out"}),
    );
    assert_eq!(second["previous"]["ended"], "failed");
    assert_eq!(server.state(&second), json!({"checkpoint": 5}));
    server.refuses_all(&first, 409, "stale_token");
}

#[test]
fn the_fifth_failure_is_the_last_by_default() {
    let queue = one_task(json!({"retry_ms": 0}));
    for attempt in 1..=5 {
        let status = if attempt < 5 { "delayed" } else { "failed" };
        let failed = queue.fail(&queue.claim(), json!({})).ok();
        assert_has(&failed, json!({"status": status, "attempt": attempt}));
    }
    assert_eq!(queue.no_task()["drained"], true);
    assert_has(
        &queue.task("0"),
        json!({"status": "failed", "attempt": 5, "last_error": "it broke"}),
    );
    queue.assert_counts(json!({"failed": 1}));
}

#[test]
fn a_final_fail_leaves_no_further_attempt() {
    let queue = one_task(json!({"retry_ms": 0}));
    let failed = queue.fail(&queue.claim(), json!({"final": true})).ok();
    assert_has(&failed, json!({"status": "failed", "attempt": 1}));
    queue.no_task();
}

#[test]
fn the_delay_doubles_up_to_an_hour_unless_the_fail_names_its_own() {
    let queue = one_task(json!({"retry_ms": 600_000, "max_attempts": 9}));
    for (fields, delay_ms) in [
        (json!({}), 600_000),
        (json!({}), 1_200_000),
        (json!({}), 2_400_000),
        (json!({}), HOUR_MS),
        (json!({"retry_ms": DAY_MS}), DAY_MS),
        (json!({}), HOUR_MS),
    ] {
        queue.fail(&queue.claim(), fields).ok();
        assert_delay(&queue, delay_ms);
        assert_eq!(queue.no_task()["counts"]["delayed"], 1);
        queue.change("retry", json!({"status": "delayed"})).ok();
    }
}

#[test]
fn the_first_delay_is_a_second_by_default() {
    let queue = Queue::numbered(1);
    let first = queue.claim();
    queue.fail(&first, json!({})).ok();
    let second = queue.try_claim(json!({"wait_ms": 60_000})).ok();
    let waited_ms = number(&second["acquired_at"]) - number(&first["acquired_at"]);
    assert!(waited_ms >= 1000, "{waited_ms}");
    assert!(!is_in_process() || waited_ms < 1100, "{waited_ms}");
}

#[test]
fn a_repeated_fail_is_a_replay_even_after_a_successor() {
    let queue = one_task(json!({"retry_ms": 0, "max_attempts": 2}));
    let first = queue.claim();
    queue.fail(&first, json!({})).ok();
    let replay = json!({"status": "delayed", "attempt": 1, "replayed": true});
    assert_eq!(queue.fail(&first, json!({})).ok(), replay);
    let second = queue.claim();
    assert_eq!(queue.fail(&first, json!({})).ok(), replay);
    shared().check(&second).ok();
    assert_eq!(queue.fail(&second, json!({})).ok()["status"], "failed");
    assert_eq!(queue.fail(&first, json!({})).ok(), replay);
    assert_eq!(
        shared().event_types(lease_of(&first)),
        ["acquired", "failed", "acquired", "failed"]
    );
}

#[test]
fn only_the_live_grant_of_a_task_can_fail_it() {
    let (server, queue) = (shared(), Queue::numbered(1));
    let old = queue.claim();
    server.release(&old).ok();
    queue.fail(&old, json!({})).refused(409, "lease_released");
    let grant = queue.claim();
    queue.fail(&old, json!({})).refused(409, "stale_token");
    let guess = json!({"secret": fresh_secret()});
    queue.fail(&grant, guess).refused(403, "wrong_secret");
    invalid(queue.fail(&grant, json!({"error": null})), &["error"]);
    server.complete(&grant);
    queue
        .fail(&grant, json!({}))
        .refused(409, "lease_completed");
    assert_has(
        &queue.task("0"),
        json!({"status": "completed", "last_error": null}),
    );

    for plain in [server.grant(), server.hold(&queue.lease("no-task"), "a")] {
        queue.fail(&plain, json!({})).refused(404, "not_found");
        server.check(&plain).ok();
    }
}

#[test]
fn an_error_is_any_text_and_its_first_4_kib_are_kept() {
    let odd = "Traceback:\n\t\"it's\" \\ \u{0} \u{1b}[31m 🦀";
    let long = format!("x{}", "é".repeat(5000));
    for (error, kept) in [(odd, odd), ("", ""), (&long, &long[..4095])] {
        let queue = one_task(json!({"retry_ms": 0}));
        queue.fail(&queue.claim(), json!({"error": error})).ok();
        assert_eq!(queue.task("0")["last_error"], kept);
        let events = shared().history(("lease", &queue.lease("0")));
        assert_eq!(events[1]["error"], kept);
        assert_eq!(queue.claim()["task"]["last_error"], kept);
    }
}

#[test]
fn a_release_a_revoke_or_a_takeover_uses_no_attempt() {
    let (server, queue) = (shared(), one_task(json!({"max_attempts": 1})));
    for route in ["release", "revoke"] {
        server.call(route, queue.claim()).ok();
        assert_has(&queue.task("0"), json!({"status": "ready", "attempt": 0}));
    }
    let twin = queue.claim();
    let request = with(&one(lease_of(&twin), "worker"), json!({"takeover": true}));
    assert_eq!(server.call("acquire", request).ok()["task"]["attempt"], 1);
    server.refuses_all(&twin, 409, "stale_token");
    queue.assert_counts(json!({"running": 1}));
}

#[test]
fn a_dead_workers_task_is_claimed_again_without_clean_up() {
    let queue = one_task(json!({"retry_ms": 0, "max_attempts": 2}));
    let dead = queue.abandon();
    let second = queue.try_claim(json!({"ttl_ms": 1000})).ok();
    assert_eq!(second["previous"]["ended"], "expired");
    assert_eq!(second["task"]["attempt"], 2);
    assert!(text(&second["task"]["last_error"]).contains("expired"));
    queue.fail(&dead, json!({})).refused(409, "stale_token");

    shared().await_expiry(&second);
    assert_eq!(queue.no_task()["drained"], true);
    queue.assert_counts(json!({"failed": 1}));
    assert_eq!(
        shared().event_types(lease_of(&dead)),
        ["acquired", "expired", "acquired", "expired"]
    );
}

#[test]
fn an_expiry_uses_one_attempt_whoever_records_it() {
    let (server, queue) = (shared(), Queue::empty());
    queue.add(numbered(0..6, json!({"retry_ms": LONG_MS}))).ok();
    let claimed = queue.try_claim(json!({"limit": 6, "ttl_ms": 1000})).ok();
    let grants = items(&claimed["grants"]);
    server.await_expiry(&grants[0]);
    for (grant, route) in grants.iter().zip(MUTATIONS) {
        server.mutate(route, grant).refused(409, "lease_expired");
    }
    queue
        .fail(&grants[3], json!({}))
        .refused(409, "lease_expired");
    let by_name = server.try_hold(lease_of(&grants[4]), "other");
    assert_eq!(by_name.refused(409, "not_ready")["task_status"], "delayed");
    server.release(&server.hold(&queue.name, "operator")).ok();
    for grant in grants {
        let ready_at = number(&grant["expires_at"]) + LONG_MS;
        assert_has(
            &queue.task(super::id_of(grant)),
            json!({"status": "delayed", "attempt": 1, "ready_at": ready_at}),
        );
    }
    queue.assert_counts(json!({"delayed": 6}));
}

#[test]
fn a_renewed_task_runs_on_past_its_first_deadline() {
    let queue = one_task(json!({"retry_ms": 0}));
    let grant = queue.try_claim(json!({"ttl_ms": 2000})).ok();
    shared()
        .present("renew", &grant, json!({"ttl_ms": LONG_MS}))
        .ok();
    sleep_ms(2100);
    assert_eq!(queue.no_task()["more"], Value::Null);
    assert_has(&queue.task("0"), json!({"status": "running", "attempt": 1}));
    shared().complete(&grant);
    queue.assert_counts(json!({"completed": 1}));
}

#[test]
fn clean_up_and_recovery_lose_no_task() {
    let server = Server::start();
    let queue = Queue::at(&server, "jobs/");
    queue.add(numbered(0..4, json!({}))).ok();
    server.complete(&queue.claim());
    queue.fail(&queue.claim(), json!({"final": true})).ok();
    let running = queue.claim();
    queue.abandon();
    server.cron();
    age(&server, 8 * DAY_MS);
    server.cron();
    queue.assert_counts(json!({"completed": 1, "failed": 1, "running": 1, "ready": 1}));
    server.call("recover", json!({})).ok();
    server.refuses_all(&running, 409, "lease_revoked");
    let ready = queue.all(&[("status", "ready")]);
    assert_eq!(column(&ready, "id"), ["3", "2"]);
    assert_eq!(column(&ready, "attempt"), [1, 0]);
}

#[test]
fn a_recovery_frees_the_tasks_of_workers_that_were_refused_between_its_steps() {
    let server = traced();
    server.hold("src/file", "crowd");
    tables::copy_lease(&server, "src/file", 2_000);
    let queue = Queue::at(&server, "zebra/");
    queue.add(json!([{"id": "renews"}, {"id": "writes"}])).ok();
    let (renews, writes) = (queue.claim(), queue.claim());
    let rest = Fault::d1().tag("recover").skip(1).gate("rest");
    server.probe().inject(rest);
    let recovering = server.tagged("recover").begin("/v1/recover", json!({}));
    eventually("the second step is on its way", || {
        trips_of_tag(&server, "recover") == 2
    });
    let renewal = server.present("renew", &renews, json!({}));
    renewal.refused(409, "lease_revoked");
    let write = server.set(&writes, json!({"k": 1}));
    write.refused(409, "lease_revoked");
    server.probe().open("rest");
    recovering.answer().ok();
    queue.assert_counts(json!({"ready": 2}));
}
