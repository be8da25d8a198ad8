//! Tasks that need other leases, named in `with`.

use fencepost_support::*;

use super::{Queue, id_of, numbered};

/// A queue whose one task needs two files, and the names of those.
fn needing_files() -> (Queue, Vec<String>) {
    let files = names(2);
    let task = json!({"with": files, "retry_ms": 0});
    (Queue::of(numbered(0..1, task)), files)
}

#[test]
fn a_claim_grants_the_other_leases_under_the_same_token() {
    let (server, (queue, files)) = (shared(), needing_files());
    let request = queue.request(json!({}));
    for replayed in [false, true] {
        let grant = server.call("claim", request.clone()).ok();
        assert_eq!(text_column(&grant["also"], "lease"), files);
        for file in items(&grant["also"]) {
            let same =
                json!({"token": grant["token"], "secret": grant["secret"], "replayed": replayed});
            assert_has(file, same);
            server.set(file, json!({"k": 1})).ok();
        }
    }
    server.try_hold(&files[1], "other").refused(409, "held");
}

#[test]
fn a_task_whose_lease_is_taken_is_passed_over_and_takes_none_of_the_others() {
    let (server, (queue, files)) = (shared(), needing_files());
    queue.add(json!([{"id": "plain"}])).ok();
    let rival = server.hold(&files[1], "rival");
    assert_eq!(id_of(&queue.claim()), "plain");
    let refusal = queue.no_task();
    assert_eq!(refusal["drained"], false);
    assert!(text(&refusal["detail"]).contains("taken"), "{refusal}");
    assert_eq!(server.history(("lease", &files[0])).len(), 0);
    server.release(&rival).ok();
    assert_eq!(queue.claim()["task"]["attempt"], 1);
}

#[test]
fn one_claim_never_gives_two_tasks_whose_leases_overlap() {
    let repo = directory();
    let task = |id, path| json!({"id": id, "with": [format!("{repo}{path}")]});
    let queue = Queue::of(json!([
        task("file", "src/a"),
        task("same", "src/a"),
        task("above", "src/"),
        task("apart", "docs/"),
        task("below", "docs/b"),
    ]));
    let first = queue.try_claim(json!({"limit": 5})).ok();
    let ids: Vec<_> = items(&first["grants"]).iter().map(id_of).collect();
    assert_eq!(ids, ["file", "apart"]);
    queue.no_task();
    shared().complete(&first);
    assert_eq!(queue.claim_ids(5), ["same", "below"]);
}

#[test]
fn one_claim_grants_at_most_256_leases() {
    let tasks = (0..9).map(|id| json!({"id": id, "with": names(31)}));
    let queue = Queue::of(tasks.collect());
    assert_eq!(queue.claim_ids(100).len(), 8);
    assert_eq!(queue.claim_ids(100), ["8"]);
}

#[test]
fn renewing_the_task_renews_its_other_leases() {
    let (server, (queue, files)) = (shared(), needing_files());
    let grant = queue.claim();
    for (route, fields) in [
        ("write", json!({"set": {"k": 1}, "then": "renew"})),
        ("renew", json!({"ttl_ms": 2 * LONG_MS})),
    ] {
        sleep_ms(5);
        let before = number(&server.lease(&grant)["expires_at"]);
        server.present(route, &grant, fields).ok();
        let deadline = number(&server.lease(&grant)["expires_at"]);
        assert!(deadline > before);
        for file in &files {
            assert_eq!(server.read_lease(file)["expires_at"], deadline, "{route}");
        }
    }
}

#[test]
fn however_the_worker_ends_the_task_its_other_leases_are_freed_and_not_completed() {
    for (route, fields) in [
        ("release", json!({})),
        ("release", json!({"complete": true})),
        ("write", json!({"set": {"k": 1}, "then": "complete"})),
        ("write", json!({"set": {"k": 1}, "then": "release"})),
        ("fail", json!({"error": "no"})),
    ] {
        let (server, (queue, files)) = (shared(), needing_files());
        let grant = queue.claim();
        let next = Waiter::acquiring(server, one(&files[0], "next"));
        server.present(route, &grant, fields).ok();
        next.grant();
        assert_eq!(server.event_types(&files[1]), ["acquired", "released"]);
        assert_eq!(server.release(&grant["also"][1]).ok()["replayed"], true);
    }
}

#[test]
fn a_dead_workers_leases_go_to_the_next_with_the_task() {
    let (queue, files) = needing_files();
    let dead = queue.abandon();
    let grant = queue.claim();
    assert_eq!(text_column(&grant["also"], "lease"), files);
    assert_eq!(grant["also"][0]["previous"]["ended"], "expired");
    shared().refuses_all(&dead["also"][0], 409, "stale_token");
}

#[test]
fn a_stale_grant_gets_no_credit_for_a_lease_that_a_task_in_its_batch_frees() {
    let write = json!({"op": "write", "set": {"k": 1}, "then": "release"});
    for ending in [write, json!({"op": "release"})] {
        let (server, (queue, _)) = (shared(), needing_files());
        let dead = queue.abandon();
        let (stale, grant) = (&dead["also"][0], queue.claim());
        let ops = [&grant, stale].map(|grant| with(&proof(grant), ending.clone()));
        let batch = server.call("batch", json!({"ops": ops})).ok();
        assert_eq!(column(&batch["results"], "status"), [200, 409]);
        server.release(stale).refused(409, "stale_token");
    }
}

#[test]
fn one_commit_writes_under_the_other_leases_and_completes_the_task() {
    let (server, (queue, files)) = (shared(), needing_files());
    let grant = queue.claim();
    let writes = [
        with(&grant, json!({"set": {"result": 1}, "then": "complete"})),
        with(&grant["also"][0], json!({"set": {"text": "new"}})),
    ];
    let commit = json!({"writes": writes, "holds": grant["also"]});
    server.call("commit", commit).ok();
    assert_eq!(
        server.event_types(&files[0]),
        ["acquired", "written", "released"]
    );
    assert_eq!(server.event_types(&files[1]), ["acquired", "released"]);
    queue.assert_counts(json!({"completed": 1}));
}

#[test]
fn cancelling_the_task_revokes_its_other_leases() {
    let (server, (queue, files)) = (shared(), needing_files());
    let grant = queue.claim();
    let next = Waiter::acquiring(server, one(&files[1], "next"));
    queue.change("cancel", json!({})).ok();
    server.refuses_all(&grant["also"][0], 409, "lease_revoked");
    assert_eq!(next.grant()["previous"]["ended"], "revoked");
}

#[test]
fn revoking_the_task_or_any_of_its_leases_revokes_them_all_and_no_other_task() {
    for revoked in 0..3 {
        let server = shared();
        let task = |id| json!({"id": id, "with": [unique("Makefile"), directory()]});
        let queue = Queue::of(json!([task("a"), task("b")]));
        let claimed = queue.try_claim(json!({"limit": 2})).ok();
        let [a, b] = [0, 1].map(|index| &claimed["grants"][index]);
        let together = [a, &a["also"][0], &a["also"][1]];
        for replayed in [false, true] {
            assert_eq!(server.revoke(together[revoked])["replayed"], replayed);
        }
        for grant in together {
            server.refuses_all(grant, 409, "lease_revoked");
            let events = server.event_types(lease_of(grant));
            assert_eq!(events, ["acquired", "revoked", "fenced"]);
        }
        server.check(&b["also"][0]).ok();
        queue.assert_counts(json!({"ready": 1, "running": 1}));
        let next = queue.claim();
        assert_eq!(next["task"]["attempt"], 1);
        assert_eq!(next["also"][0]["previous"]["ended"], "revoked");
    }
}

#[test]
fn a_task_that_waits_for_a_directory_leaves_only_utf_8_in_the_tables() {
    let server = Server::start();
    let queue = Queue::at(&server, "fix/");
    queue.add(json!([{"id": "a", "with": ["repo/"]}])).ok();
    server.hold("repo/file", "rival");
    queue.no_task();
    let lanes = "SELECT instr(CAST(lane AS BLOB), x'f5') AS stray FROM tasks";
    assert_eq!(server.sql(lanes, &[]), [json!({"stray": 0})]);
}
