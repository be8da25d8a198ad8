//! What a retry must not do, and what the caller is told when there can be none.

use fencepost_support::tables::age;
use fencepost_support::*;

use super::cases::{Case, TAG, UNREPEATABLE, count_events};
use super::errors::OVERLOADED;
use super::{lost_connection, probed, probed_with};

/// Commits the request, runs `meanwhile`, and only then lets the Worker hear that D1 failed.
fn with_answer_lost(
    server: &Server,
    probe: &Probe,
    path: &str,
    body: Value,
    meanwhile: impl FnOnce(),
) -> Answer {
    probe.inject(lost_connection().after_commit().gate("lost").tag(TAG));
    let request = server.tagged(TAG).begin(path, body);
    eventually("the first try has committed", || {
        probe.trips_of(TAG).iter().any(|trip| trip.committed)
    });
    meanwhile();
    probe.open("lost");
    request.answer()
}

fn revoke(server: &Server, lease: &str) {
    let token = &server.get("/v1/lease", &[("lease", lease)]).ok()["token"];
    server
        .post("/v1/revoke", json!({"lease": lease, "token": token}))
        .ok();
}

#[test]
fn a_retried_write_does_not_undo_a_later_one() {
    let (server, probe) = probed();
    let grant = server.acquire("board", "a", LONG_MS);
    let write = |seq| with(&grant, json!({"seq": seq, "set": {"k": seq}}));
    let answer = with_answer_lost(&server, &probe, "/v1/write", write(1), || {
        server.post("/v1/write", write(2)).ok();
    });
    // seq_used would invite the caller to send the old value again under a new number.
    answer.refused(503, "unavailable");
    assert_eq!(
        server
            .get("/v1/state", &[("lease", "board"), ("key", "k")])
            .ok()["value"],
        2
    );
}

#[test]
fn a_write_that_applied_is_not_reported_as_fenced_when_its_retry_is() {
    let (server, probe) = probed();
    let write = |grant| with(&grant, json!({"set": {"k": 1}}));
    let first = write(server.acquire("board", "a", LONG_MS));
    let answer = with_answer_lost(&server, &probe, "/v1/write", first, || {
        revoke(&server, "board");
        server
            .post("/v1/write", write(server.acquire("board", "b", LONG_MS)))
            .ok();
    });
    answer.refused(503, "unavailable");
}

#[test]
fn a_retried_release_does_not_end_the_successors_grant() {
    let (server, probe) = probed();
    let grant = server.acquire("board", "a", LONG_MS);
    let answer = with_answer_lost(&server, &probe, "/v1/release", grant, || {
        server.acquire("board", "b", LONG_MS);
    });
    assert_eq!(answer.ok()["released"], true);
    assert_eq!(
        server.get("/v1/lease", &[("lease", "board")]).ok()["status"],
        "held"
    );
}

#[test]
fn a_retried_acquire_is_not_granted_again_after_its_first_grant_ended() {
    let (server, probe) = probed();
    let request = json!({"lease": "board", "holder": "a", "ttl_ms": LONG_MS});
    let answer = with_answer_lost(&server, &probe, "/v1/acquire", request, || {
        revoke(&server, "board")
    });
    answer.refused(503, "unavailable");
    assert_eq!(count_events(&server, "board", "acquired"), 1);
}

#[test]
fn a_secret_that_the_service_made_still_works_after_a_retry() {
    let (server, probe) = probed();
    probe.inject(lost_connection().after_commit());
    let grant = server.acquire("board", "a", LONG_MS);
    server
        .post("/v1/write", with(&grant, json!({"set": {"k": 1}})))
        .ok();
}

#[test]
fn a_key_that_was_made_in_a_lost_try_is_the_one_returned() {
    let (server, probe) = probed();
    let case = Case::new(&server, "create key");
    probe.inject(lost_connection().after_commit());
    let key = case.succeeds(&server);
    server
        .with_key(key["key"].as_str().unwrap())
        .get("/v1/whoami", &[])
        .ok();
}

#[test]
fn a_request_that_cannot_be_repeated_is_tried_once() {
    let (server, probe) = probed();
    for name in UNREPEATABLE {
        let case = Case::new(&server, name);
        probe.reset();
        probe.inject(lost_connection().after_commit());
        case.send(&server).refused(503, "unavailable");
        assert_eq!(probe.trips_of(TAG).len(), 1, "{name}");
        case.took_effect(&server, 1);
    }
}

#[test]
fn a_503_says_when_a_resend_is_not_safe() {
    let (server, probe) = probed();
    let expected = [
        ("acquire", true),
        ("acquire without a secret", false),
        ("create key", false),
        ("recover", false),
    ];
    for (name, is_safe) in expected {
        let case = Case::new(&server, name);
        probe.inject(Fault::d1().error("something new"));
        let problem = case.send(&server).refused(503, "unavailable");
        assert_eq!(problem["safe_to_resend"], is_safe, "{name}");
        assert_eq!(
            problem["detail"].as_str().unwrap().contains("not safe"),
            !is_safe,
            "{name}"
        );
    }
}

#[test]
fn a_quota_error_after_a_try_that_may_have_committed_is_a_503() {
    let (server, probe) = probed();
    let case = Case::new(&server, "write");
    probe.inject(lost_connection().after_commit());
    probe.inject(Fault::d1().error("D1_ERROR: Exceeded maximum DB size."));
    case.send(&server).refused(503, "unavailable");
}

#[test]
fn a_roll_call_that_fails_does_not_deny_a_try_that_may_yet_commit() {
    let (server, probe) = probed();
    let grant = server.hold("board", "a");
    server.take_place(&one("board", "gone"));
    server.release(&grant).ok();
    age(&server, 1000);
    probe.inject(lost_connection());
    let full = Fault::d1().error("D1_ERROR: Exceeded maximum DB size.");
    probe.inject(full.matching("SET roll_called_at").always());
    server.try_hold("board", "b").refused(503, "unavailable");
    let has_failed = |trip: &&Trip| trip.error.is_some();
    assert!(probe.trips().iter().filter(has_failed).count() > 1);
}

#[test]
fn a_database_failure_fails_a_whole_batch_and_applies_none_of_it() {
    let (server, probe) = probed();
    let acquire =
        |lease| json!({"op": "acquire", "lease": lease, "holder": "a", "secret": unique("s")});
    // Breaks the batch's last statements in SQLite itself, after the first have run.
    probe.rewrite(
        "INSERT INTO state (lease,",
        "INSERT INTO state (lease, no_such_field,",
    );
    let write =
        json!({"op": "write", "lease": "c", "token": 1, "secret": unique("s"), "set": {"k": 1}});
    let answer = server.post(
        "/v1/batch",
        json!({"ops": [acquire("a"), acquire("b"), write]}),
    );
    assert_eq!(answer.status, 503, "{}", answer.text);
    assert_eq!(server.get("/v1/leases", &[]).ok()["leases"], json!([]));
}

#[test]
fn overload_is_not_retried_without_a_pause() {
    // The deadline has no room for the first pause after an overload, which is at least 200 ms.
    let (server, probe) = probed_with("D1_DEADLINE_MS", "190");
    for error in OVERLOADED {
        probe.reset();
        probe.inject(Fault::d1().error(error).always());
        server.get("/v1/whoami", &[]).refused(503, "unavailable");
        assert_eq!(probe.trips().len(), 1, "{error}");
    }
}
