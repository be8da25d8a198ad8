//! A database that the release f3ba112 wrote opens whole, through every migration, and goes on.
//!
//! `f3ba112/database.sql` has its rows, and `f3ba112/notes.json` what the release told its callers.

use std::sync::LazyLock;

use fencepost_support::tables::{DAY_MS, age, rows_in};
use fencepost_support::*;

use super::recorded::{assert_says, assert_values_are_whole, upgrade};
use crate::holding::reading;
use crate::tasks::Queue;

static NOTES: LazyLock<Value> =
    LazyLock::new(|| include_str!("f3ba112/notes.json").parse().unwrap());

/// Moves every instant of the release's schema by `?1`. Those who wait count as still calling.
const BRING_UP_TO_DATE: [&str; 9] = [
    "UPDATE counter SET cleaned_at = cleaned_at + ?1",
    "UPDATE leases SET acquired_at = acquired_at + ?1, expires_at = expires_at + ?1,
       reserved_until = reserved_until + ?1",
    "UPDATE grants SET acquired_at = acquired_at + ?1",
    "UPDATE state SET written_at = written_at + ?1",
    "UPDATE waiters SET since = since + ?1, lapses_at = lapses_at + ?1 + 3600000",
    "UPDATE watchers SET lapses_at = lapses_at + ?1",
    "UPDATE events SET at = at + ?1 WHERE type != 'anchor'",
    "UPDATE endings SET at = at + ?1",
    "UPDATE api_keys SET created_at = created_at + ?1, expires_at = expires_at + ?1
       WHERE id != 'root'",
];

fn upgraded() -> (Server, i64) {
    let rows = include_str!("f3ba112/database.sql");
    upgrade(&NOTES, 1, rows, &BRING_UP_TO_DATE)
}

fn grant(name: &str) -> &'static Value {
    &NOTES["grants"][name]
}

fn request(name: &str) -> Value {
    NOTES["requests"][name].clone()
}

#[test]
fn every_read_and_cursor_gives_what_the_release_gave() {
    let (server, moved) = upgraded();
    for (route, recorded) in NOTES["reads"].as_object().unwrap() {
        let answer = server.get(&format!("/v1/{route}"), &[]).ok();
        assert_says(&answer, recorded, moved, route);
    }
    assert_values_are_whole(&server, &NOTES);
    let live = server.sql("SELECT name FROM live_leases ORDER BY name", &[]);
    assert_eq!(
        column(&live.into(), "name"),
        [
            "board",
            "part/1",
            "repo/Cargo.toml",
            "repo/src/",
            "team/job",
            "values"
        ]
    );
}

#[test]
fn live_grants_go_on_and_what_was_sent_before_is_a_replay() {
    let (server, _) = upgraded();
    for (route, sent, given) in [
        ("acquire", "acquire", "live"),
        ("acquire", "several", "several"),
        ("claim", "claim", "claimed"),
    ] {
        let expected = json!({"replayed": true, "token": grant(given)["token"]});
        assert_has(&server.call(route, request(sent)).ok(), expected);
        server.post("/v1/renew", grant(given)).ok();
    }
    assert_eq!(
        server.call("write", request("write")).ok()["replayed"],
        true
    );
    for key in ["plan", "gone"] {
        let delayed = server.set(grant("live"), json!({key: "delayed"}));
        assert_eq!(delayed.refused(409, "seq_used")["next_seq"], 6);
    }
    server
        .write(grant("live"), json!({"seq": 6, "set": {"plan": "newer"}}))
        .ok();
    server
        .try_hold("repo/src/main.rs", "other")
        .refused(409, "held");
    assert_eq!(server.release(grant("several")).ok()["released"], true);
    let next = server.hold("repo/", "other");
    assert!(number(&next["token"]) > number(&grant("overdue")["token"]));
}

#[test]
fn ended_grants_stay_fenced_and_their_leases_go_on() {
    let (server, _) = upgraded();
    for (name, code) in [
        ("stale", "stale_token"),
        ("overdue", "lease_expired"),
        ("released", "lease_released"),
        ("revoked", "lease_revoked"),
        ("completed", "lease_completed"),
    ] {
        server.mutate("write", grant(name)).refused(409, code);
    }
    server
        .try_hold("completed", "other")
        .refused(409, "lease_completed");
    server.call("reopen", naming(grant("completed"))).ok();
    for (name, ended) in [("overdue", "expired"), ("revoked", "revoked")] {
        let previous = json!({"token": grant(name)["token"], "ended": ended});
        assert_has(&server.hold(name, "other")["previous"], previous);
    }
    let resume = json!({"if_token": grant("released")["token"]});
    server
        .call("acquire", with(&one("released", "worker"), resume))
        .ok();
    server.hold("reopened", "other");
}

#[test]
fn reservations_and_places_in_the_queue_are_kept() {
    let (server, _) = upgraded();
    let refusal = |lease| server.try_hold(lease, "hasty").refused(409, "held")["reason"].take();
    assert_eq!(refusal("reserved"), "reserved");
    server.hold("reserved", "heir");

    server.release(grant("live")).ok();
    assert_eq!(refusal("board"), "queued");
    let first = server.call("acquire", request("waiter")).ok();
    server.release(&first).ok();
    assert_eq!(refusal("board"), "queued");
    assert_eq!(
        server.call("claim", request("claimer")).ok()["lease"],
        "board"
    );
}

#[test]
fn it_takes_tasks_and_a_lease_that_the_release_granted_becomes_one() {
    let (server, _) = upgraded();
    let queue = Queue::at(&server, "part/");
    let tasks = json!([{"id": "1"}, {"id": "next", "after": ["1"], "with": ["overdue"]}]);
    queue.add(tasks).ok();
    queue.assert_counts(json!({"running": 1, "blocked": 1}));
    server.complete(grant("claimed"));
    let next = queue.claim();
    let previous = json!({"token": grant("overdue")["token"], "ended": "expired"});
    assert_has(&next["also"][0]["previous"], previous);
    server.complete(&next);
    queue.assert_counts(json!({"completed": 2}));
}

#[test]
fn it_takes_shared_grants_and_commits_beside_the_releases_grants() {
    let (server, _) = upgraded();
    let share = |lease| server.call("acquire", reading(lease, "reader"));
    share("repo/").refused(409, "held");
    let readers = ["released", "released"].map(|lease| share(lease).ok());
    server.try_hold("released", "writer").refused(409, "held");
    let writes = [with(grant("live"), json!({"seq": 6, "set": {"plan": 1}}))];
    let holds = [&readers[0], &readers[1], grant("several")];
    server
        .call("commit", json!({"writes": writes, "holds": holds}))
        .ok();
    server.release(grant("live")).ok();
    assert_eq!(share("board").refused(409, "held")["reason"], "queued");
}

#[test]
fn scoped_keys_keep_their_roles_and_prefixes() {
    let (server, _) = upgraded();
    let [writer, reader, deleted] = ["writer", "reader", "deleted"]
        .map(|name| server.with_key(text(&NOTES["keys"][name]["key"])));
    writer.set(grant("scoped"), json!({"k": 1})).ok();
    writer.try_hold("elsewhere", "a").refused(403, "forbidden");
    assert_eq!(reader.read_key("team/job", "k").ok()["value"], 1);
    reader.try_hold("team/other", "a").refused(403, "forbidden");
    deleted.get("/v1/whoami", &[]).refused(401, "unauthorized");
}

#[test]
fn clean_up_goes_on_from_where_the_release_left_it() {
    let (server, _) = upgraded();
    let events = rows_in(&server, "events") - 1;
    server.cron();
    assert_eq!(server.event_types("overdue"), ["acquired", "expired"]);
    server.cron();
    let stats = server.get("/v1/stats", &[]).ok();
    let totals = stats["service"]["events_total"].as_object().unwrap();
    assert_eq!(totals.values().map(number).sum::<u64>(), events + 1);

    age(&server, 8 * DAY_MS);
    server.cron();
    server
        .get("/v1/lease", &[("lease", "overdue")])
        .refused(404, "not_found");
    assert_eq!(server.read_lease("released")["status"], "released");
    assert_eq!(server.read_key("released", "kept").ok()["value"], 1);
    assert_values_are_whole(&server, &NOTES);
}
