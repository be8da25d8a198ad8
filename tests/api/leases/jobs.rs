//! Whole jobs, played by concurrent agents.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use fencepost_support::*;

/// The request of an agent that is about to crash or pause, and so let its grant run out.
fn short_lived(request: Value) -> Value {
    with(&request, json!({"ttl_ms": 1000}))
}

fn count(server: &Client, lease: &str) -> u64 {
    let answer = server.read_key(lease, "count");
    if answer.status == 404 {
        0
    } else {
        number(&answer.ok()["value"])
    }
}

#[test]
fn standbys_succeed_a_leader_in_turn_and_no_config_version_is_lost() {
    let (server, lease) = (shared(), unique("config"));
    let publish = |leader: &Value| server.set(leader, json!({"count": count(server, &lease) + 1}));
    let founder = server.hold(&lease, "founder");
    let pauser = Waiter::acquiring(server, short_lived(one(&lease, "pauser")));
    let [third, fourth] =
        ["third", "fourth"].map(|name| Waiter::acquiring(server, one(&lease, name)));

    publish(&founder).ok();
    server.post("/v1/renew", &founder).ok();
    server.release(&founder).ok();
    let paused = pauser.grant();

    let third = third.grant();
    assert_has(
        &third["previous"],
        json!({"holder": "pauser", "ended": "expired"}),
    );
    publish(&paused).refused(409, "stale_token");
    publish(&third).ok();
    server.release(&third).ok();
    publish(&fourth.grant()).ok();

    assert_has(
        &server.read_key(&lease, "count").ok(),
        json!({"value": 3, "holder": "fourth"}),
    );
}

#[test]
fn ten_workers_finish_each_of_64_partitions_exactly_once_though_some_die() {
    let (server, partitions) = (shared(), names(64));
    let finish = |grant: &Value| {
        let result = json!({"count": count(server, text(&grant["lease"])) + 1});
        server.post(
            "/v1/write",
            with(grant, json!({"set": result, "then": "complete"})),
        )
    };
    let orphans = Mutex::new(Vec::new());
    let finished = at_once(10, |worker| {
        let mut finished = Vec::new();
        loop {
            // Four workers die holding a partition, each after a different amount of work.
            let dies = worker < 4 && finished.len() == worker;
            let request = many(&partitions, &format!("worker-{worker}"));
            let request = if dies { short_lived(request) } else { request };
            let answer = Waiter::start(server, "/v1/claim", request).answer();
            if answer.code() == "all_completed" {
                return finished;
            }
            let grant = answer.ok();
            if dies {
                orphans.lock().unwrap().push(grant);
                return finished;
            }
            finish(&grant).ok();
            finished.push(text(&grant["lease"]).to_owned());
        }
    });

    let orphans = orphans.into_inner().unwrap();
    assert!(!orphans.is_empty(), "no worker died");
    for orphan in &orphans {
        finish(orphan).refused(409, "stale_token");
    }
    let mut finished = finished.concat();
    finished.sort();
    assert_eq!(finished, partitions);
    assert!(
        partitions
            .iter()
            .all(|partition| count(server, partition) == 1)
    );
}

#[test]
fn an_orchestrator_moves_a_stuck_task_and_the_old_worker_is_fenced() {
    let (server, task) = (shared(), unique("task"));
    let (workers, orchestrator) = (
        server.scoped("write", &[&task]),
        server.scoped("admin", &[&task]),
    );
    let stuck = workers.hold(&task, "stuck");
    workers.set(&stuck, json!({"step": 1})).ok();
    let bystander = Waiter::acquiring(&workers, one(&task, "bystander"));
    let wake = || workers.set(&with(&stuck, json!({"seq": 2})), json!({"step": "stale"}));

    let seen = naming(&orchestrator.read_lease(&task));
    let order = with(
        &seen,
        json!({"reason": "no progress", "reserve_for": "rescuer", "reserve_ms": LONG_MS}),
    );
    orchestrator.post("/v1/revoke", order).ok();
    wake().refused(409, "lease_revoked");

    let rescuer = workers.hold(&task, "rescuer");
    wake().refused(409, "stale_token");
    assert_eq!(workers.read_key(&task, "step").ok()["value"], 1);
    workers
        .post(
            "/v1/write",
            with(&rescuer, json!({"set": {"step": 2}, "then": "complete"})),
        )
        .ok();
    wake().refused(409, "stale_token");

    bystander.answer().refused(409, "lease_completed");
    assert_has(
        &server.read_key(&task, "step").ok(),
        json!({"value": 2, "holder": "rescuer"}),
    );
    let story = [
        "acquired",
        "written",
        "revoked",
        "fenced",
        "acquired",
        "written",
        "completed",
    ];
    assert_eq!(server.event_types(&task), story);
}

#[test]
fn coding_agents_never_hold_overlapping_paths_and_all_get_their_turn() {
    const CHANGES: [&[&str]; 6] = [
        &["src/", "Cargo.toml"],
        &["src/parser.rs", "docs/syntax.md"],
        &["docs/"],
        &["Cargo.toml", "src/net/"],
        &["src/net/tcp.rs"],
        &[""],
    ];
    let (server, repo) = (shared(), directory());
    at_once(6, |agent| {
        for turn in 0..CHANGES.len() {
            let change = CHANGES[(agent + turn) % CHANGES.len()];
            let paths: Vec<_> = change.iter().map(|path| format!("{repo}{path}")).collect();
            let all = Waiter::start(
                server,
                "/v1/acquire",
                many(&paths, &format!("agent-{agent}")),
            )
            .grant();
            for grant in items(&all["grants"]) {
                server
                    .set(
                        grant,
                        json!({"count": count(server, text(&grant["lease"])) + 1}),
                    )
                    .ok();
            }
            server.release(&all).ok();
        }
    });

    let covers = |a: &str, b: &str| a == b || (a.ends_with('/') && b.starts_with(a));
    let (mut held, mut tokens) = (BTreeMap::<String, u64>::new(), BTreeSet::new());
    for event in server.history(("prefix", &repo)) {
        let (path, token) = (text(&event["lease"]), number(&event["token"]));
        if event["type"] == "acquired" {
            let overlap = held
                .keys()
                .find(|other| covers(other, path) || covers(path, other));
            assert_eq!(overlap, None, "{path} was granted over it");
            held.insert(path.to_owned(), token);
            tokens.insert(token);
        } else if event["type"] == "released" {
            assert_eq!(held.remove(path), Some(token));
        }
    }
    assert_eq!(tokens.len(), 36);
    assert_eq!(count(server, &format!("{repo}Cargo.toml")), 12);
}
