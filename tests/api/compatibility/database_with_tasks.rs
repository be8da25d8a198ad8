//! A database that the release 0e07d2d wrote opens whole, through every migration, and goes on.
//!
//! `0e07d2d/database.sql` has its rows, and `0e07d2d/notes.json` what the release told its callers.

use std::sync::LazyLock;

use fencepost_support::tables::{DAY_MS, age};
use fencepost_support::*;

use super::recorded::{assert_says, assert_values_are_whole, upgrade};
use crate::holding::reading;
use crate::tasks::Queue;

pub static NOTES: LazyLock<Value> =
    LazyLock::new(|| include_str!("0e07d2d/notes.json").parse().unwrap());

/// Moves every instant of the release's schema by `?1`. Those who wait count as still calling.
const BRING_UP_TO_DATE: [&str; 13] = [
    "UPDATE counter SET cleaned_at = cleaned_at + ?1",
    "UPDATE leases SET acquired_at = acquired_at + ?1, expires_at = expires_at + ?1,
       reserved_until = reserved_until + ?1",
    "UPDATE grants SET acquired_at = acquired_at + ?1",
    "UPDATE state SET written_at = written_at + ?1",
    "UPDATE waiters SET since = since + ?1, lapses_at = lapses_at + ?1 + 3600000,
       called_at = called_at + ?1",
    "UPDATE wants SET roll_called_at = roll_called_at + ?1 WHERE roll_called_at > 0",
    "UPDATE watchers SET lapses_at = lapses_at + ?1",
    "UPDATE events SET at = at + ?1 WHERE type != 'anchor'",
    "UPDATE endings SET at = at + ?1",
    "UPDATE api_keys SET created_at = created_at + ?1, expires_at = expires_at + ?1
       WHERE id != 'root'",
    "UPDATE tasks SET due_at = due_at + ?1",
    "UPDATE idle_queues SET lapses_at = lapses_at + ?1",
    "UPDATE withdrawals SET lapses_at = lapses_at + ?1",
];

fn upgraded() -> (Server, i64) {
    let rows = include_str!("0e07d2d/database.sql");
    upgrade(&NOTES, 6, rows, &BRING_UP_TO_DATE)
}

pub fn grant(name: &str) -> &'static Value {
    &NOTES["grants"][name]
}

fn request(name: &str) -> Value {
    NOTES["requests"][name].clone()
}

/// The answer without the cursor of the newest event, and without the tasks that ran
/// apart from their leases, which an upgrade may have to end.
pub fn comparable(answer: &Value) -> Value {
    let is_parted = |item: &Value| {
        let name = item["lease"].as_str().or(item["queue"].as_str());
        name.is_some_and(|name| name.starts_with("parted"))
    };
    let mut answer = answer.clone();
    let fields = answer.as_object_mut().unwrap();
    fields.remove("cursor");
    if fields.contains_key("events") && fields["more"] == false {
        fields.remove("next");
    }
    for list in fields.values_mut().filter_map(Value::as_array_mut) {
        list.retain(|item| !is_parted(item));
    }
    answer
}

#[test]
fn every_read_and_cursor_gives_what_the_release_gave() {
    let (server, moved) = upgraded();
    let live = "SELECT name AS lease, token, holder FROM live_leases
                WHERE name NOT GLOB 'parted*' ORDER BY name";
    let listed = comparable(&NOTES["reads"]["leases"]);
    let held = (items(&listed["leases"]).iter())
        .filter(|it| it["status"] == "held")
        .map(|it| json!({"lease": it["lease"], "token": it["token"], "holder": it["holder"]}));
    assert_eq!(server.sql(live, &[]), held.collect::<Vec<_>>());

    for reads in [&NOTES["history"], &NOTES["reads"]] {
        for (route, recorded) in reads.as_object().unwrap() {
            let answer = comparable(&server.get(&format!("/v1/{route}"), &[]).ok());
            assert_says(&answer, &comparable(recorded), moved, route);
        }
    }
    assert_values_are_whole(&server, &NOTES);
    let jobs = Queue::at(&server, "jobs/");
    // This cursor holds an instant, which was not moved, so its own task may come again.
    let after = [
        ("status", "ready"),
        ("after", text(&NOTES["cursors"]["ready"])),
    ];
    let mut rest = text_column(&jobs.list(&after).ok()["tasks"], "id");
    rest.retain(|id| id != "held back");
    assert_eq!(rest, ["after completed", "ready", "reserved", "7"]);
    let page = jobs.list(&[("id", "7")]);
    assert!(page.text.contains(r#""payload":{"n":1.50}"#));
}

#[test]
fn names_that_the_release_had_forgotten_are_listed_if_they_have_values() {
    let rows = include_str!("0e07d2d/database.sql").to_owned()
        + "INSERT INTO state VALUES ('threads/1', 'a', 5, 1, '', 0, 'bot', 1798607553000, NULL),
             ('threads/1', 'b', 5, 1, '', 0, 'bot', 1798607553000, '1'), ('threads/2', 'a', 6, 1, '', 0, 'bot', 1798607553000, NULL);";
    let (server, _) = upgrade(&NOTES, 6, &rows, &BRING_UP_TO_DATE);
    let page = server.get("/v1/leases", &[("prefix", "threads/")]).ok();
    assert_eq!(column(&page["leases"], "lease"), ["threads/1"]);
    assert_has(
        &page["leases"][0],
        json!({"status": "released", "holder": "bot", "token": 5}),
    );
    assert_eq!(
        server.state(&server.hold("threads/1", "a")),
        json!({"b": 1})
    );
}

#[test]
fn live_grants_go_on_and_what_was_sent_before_is_a_replay() {
    let (server, _) = upgraded();
    for (route, sent, given) in [
        ("acquire", "acquire", "live"),
        ("acquire", "several", "several"),
        ("acquire", "shared", "shared"),
        ("claim", "claim", "claimed"),
        ("claim", "task running", "task running"),
        ("claim", "pair", "pair"),
    ] {
        let expected = json!({"replayed": true, "token": grant(given)["token"]});
        assert_has(&server.call(route, request(sent)).ok(), expected);
        server.post("/v1/renew", grant(given)).ok();
    }
    for route in ["write", "commit", "fail"] {
        assert_eq!(server.call(route, request(route)).ok()["replayed"], true);
    }
    for key in ["plan", "gone"] {
        let delayed = server.set(grant("live"), json!({key: "delayed"}));
        assert_eq!(delayed.refused(409, "seq_used")["next_seq"], 6);
    }
    let newer = json!({"seq": 6, "set": {"plan": "newer"}});
    server.write(grant("live"), newer).ok();
    for lease in ["repo/src/main.rs", "repo/", "assets/icon"] {
        server.try_hold(lease, "other").refused(409, "held");
    }
    assert_eq!(server.release(grant("several")).ok()["released"], true);
    let next = server.hold("repo/", "other");
    assert!(number(&next["token"]) > number(&grant("shared overdue")["token"]));
}

#[test]
fn shared_grants_keep_writers_out_until_the_last_has_ended() {
    let (server, _) = upgraded();
    let written = server.set(grant("shared"), json!({"k": 1}));
    written.refused(409, "lease_shared");
    let newcomer = server.call("acquire", reading("docs/guide", "new")).ok();
    for reader in [&newcomer, grant("shared"), grant("shared several")] {
        server.try_hold("docs/guide", "writer").refused(409, "held");
        server.post("/v1/renew", reader).ok();
        assert_eq!(server.release(reader).ok()["released"], true);
    }
    for (name, code) in [
        ("shared released", "lease_released"),
        ("shared overdue", "lease_expired"),
    ] {
        server.mutate("renew", grant(name)).refused(409, code);
    }
    for lease in ["docs/guide", "manual", "notes"] {
        server.hold(lease, "writer");
    }
}

#[test]
fn ended_grants_stay_fenced_and_their_leases_go_on() {
    let (server, _) = upgraded();
    for (name, code) in [
        ("stale", "stale_token"),
        ("overdue", "lease_expired"),
        ("released", "lease_released"),
        ("revoked", "lease_revoked"),
        ("recovered", "lease_revoked"),
        ("moved", "lease_revoked"),
        ("completed", "lease_completed"),
        ("task completed", "lease_completed"),
        ("task failed", "lease_released"),
    ] {
        server.mutate("write", grant(name)).refused(409, code);
    }
    let resume = |name| {
        let token = json!({"if_token": grant(name)["token"]});
        server.call(
            "acquire",
            with(&one(lease_of(grant(name)), "worker"), token),
        )
    };
    for name in ["overtaken", "revoked", "recovered"] {
        assert_eq!(resume(name).status, 409, "{name}");
    }
    resume("released").ok();
    let finished = server.try_hold("completed", "other");
    finished.refused(409, "lease_completed");
    server.call("reopen", naming(grant("completed"))).ok();
    for (name, ended) in [("overdue", "expired"), ("revoked", "revoked")] {
        let previous = json!({"token": grant(name)["token"], "ended": ended});
        assert_has(&server.hold(name, "other")["previous"], previous);
    }
    server.hold("reopened", "other");
}

#[test]
fn reservations_and_places_in_line_are_kept() {
    let (server, _) = upgraded();
    let refusal = |lease| server.try_hold(lease, "hasty").refused(409, "held")["reason"].take();
    for lease in ["reserved", "kept/file"] {
        assert_eq!(refusal(lease), "reserved");
        server.hold(lease, "heir");
    }

    server.release(grant("live")).ok();
    assert_eq!(refusal("board"), "queued");
    let first = server.call("acquire", request("waiter")).ok();
    server.release(&first).ok();
    assert_eq!(refusal("board"), "queued");
    let second = server.call("claim", request("claimer")).ok();
    assert_eq!(second["lease"], "board");

    server.release(grant("directory")).ok();
    assert_eq!(refusal("assets/"), "queued");
    let viewer = server.call("acquire", request("shared waiter")).ok();
    assert_eq!(viewer["mode"], "shared");
    let withdrawn = server.call("claim", request("withdrawn"));
    withdrawn.refused(409, "secret_reused");
}

#[test]
fn a_prefix_that_has_moved_stays_closed() {
    let (server, _) = upgraded();
    server.try_hold("moved/new", "a").refused(409, "moved");
    let queue = Queue::at(&server, "moved/jobs/");
    queue.try_claim(json!({})).refused(409, "moved");
    queue.add(json!([{"id": "new"}])).refused(409, "moved");
    assert_eq!(server.read_key("moved/board", "plan").ok()["value"], "go");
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

/// Claims the next task, which must be `id` with the leases `also`.
#[track_caller]
pub fn claim(queue: &Queue, holder: &str, id: &str, also: &[&str]) -> Value {
    let grant = queue.try_claim(json!({"holder": holder})).ok();
    let granted = grant.get("also").map(|it| text_column(it, "lease"));
    let mut granted = granted.unwrap_or_default();
    granted.sort();
    assert_eq!(grant["task"]["id"], id);
    assert_eq!(granted, also);
    grant
}

#[test]
fn a_queue_is_worked_to_its_end_in_order() {
    let (server, _) = upgraded();
    let jobs = Queue::at(&server, "jobs/");
    server.complete(&claim(&jobs, "heir", "reserved", &[]));
    server.complete(&claim(&jobs, "a", "after completed", &[]));
    let ready = claim(&jobs, "a", "ready", &["site/b"]);
    assert_eq!(ready["task"]["max_attempts"], 3);
    assert_eq!(jobs.fail(&ready, json!({})).ok()["status"], "delayed");
    server.complete(&claim(&jobs, "a", "7", &[]));
    jobs.no_task();

    for lease in ["site/a", "files/one"] {
        server.try_hold(lease, "other").refused(409, "held");
    }
    let running = grant("task running");
    server.set(&running["also"][0], json!({"k": 1})).ok();
    let result = json!({"seq": 2, "set": {"result": "ok"}, "then": "complete"});
    server.write(running, result).ok();
    server.hold("files/one", "other");
    server.complete(&claim(&jobs, "a", "after running", &[]));
    server.complete(&claim(&jobs, "a", "held back", &["site/a"]));
    jobs.no_task();

    assert_eq!(jobs.change("retry", json!({})).ok()["changed"], 1);
    server.complete(&claim(&jobs, "a", "failed", &[]));
    server.complete(&claim(&jobs, "a", "after failed", &[]));
    jobs.add(json!([{"id": "purged"}])).ok();
    server.complete(&claim(&jobs, "a", "purged", &[]));
    server.complete(&claim(&jobs, "a", "after purged", &[]));
    jobs.assert_counts(json!({"completed": 11, "cancelled": 1, "delayed": 1}));
}

#[test]
fn tasks_under_one_token_end_apart_each_with_its_own_leases() {
    let (server, _) = upgraded();
    let pair = &grant("pair")["grants"];
    server.complete(&pair[0]);
    server.hold("site/c", "other");
    server.try_hold("site/d", "other").refused(409, "held");
    server.revoke(&pair[1]["also"][0]);
    server
        .mutate("write", &pair[1])
        .refused(409, "lease_revoked");
    claim(&Queue::at(&server, "pair/"), "a", "b", &["site/d"]);
}

#[test]
fn delays_and_the_attempts_of_dead_workers_count() {
    let (server, _) = upgraded();
    let dead = Queue::at(&server, "dead/");
    assert_eq!(
        claim(&dead, "a", "again", &["site/e"])["task"]["attempt"],
        2
    );
    dead.no_task();
    dead.assert_counts(json!({"running": 1, "failed": 1, "delayed": 1}));

    let later = Queue::at(&server, "later/");
    later.no_task();
    age(&server, DAY_MS);
    claim(&later, "a", "delayed", &[]);
    later.no_task();
    age(&server, DAY_MS);
    let retried = json!({"attempt": 2, "last_error": "timed out"});
    assert_has(&claim(&later, "a", "retried", &[])["task"], retried);
}

/// Whether or not the upgrade ends their grants, nothing of these tasks is lost.
#[test]
fn tasks_that_ran_without_a_lease_that_they_need_run_again_with_it() {
    let (server, _) = upgraded();
    server.set(grant("taker"), json!({"k": 1})).ok();
    for name in ["task freed", "task taken", "task outer", "taker"] {
        let status = server.release(grant(name)).status;
        assert!([200, 409].contains(&status), "{name}: {status}");
    }
    for (id, payload, needs) in [
        ("freed", 1, "parted-x"),
        ("taken", 2, "parted-y"),
        ("inner", 3, "parted-z"),
    ] {
        let again = server.hold(&format!("parted/{id}"), "a");
        assert_has(&again["task"], json!({"payload": payload, "attempt": 1}));
        assert_eq!(column(&again["also"], "lease"), [needs]);
        server.complete(&again);
    }
    assert_eq!(server.state(grant("task taken"))["checkpoint"], "taken");
    Queue::at(&server, "parted/").assert_counts(json!({"completed": 3}));
    assert_eq!(
        Queue::at(&server, "parted-outer/").task("outer")["payload"],
        4
    );
}

#[test]
fn clean_up_goes_on_from_where_the_release_left_it() {
    let (server, _) = upgraded();
    server.cron();
    assert_eq!(server.event_types("overdue"), ["acquired", "expired"]);
    server.cron();
    let stats = server.get("/v1/stats", &[]).ok();
    let totals = stats["service"]["events_total"].as_object().unwrap();
    let events = server.history(("prefix", "")).len() as u64;
    assert_eq!(totals.values().map(number).sum::<u64>(), events);

    age(&server, 8 * DAY_MS);
    server.cron();
    let forgotten = server.get("/v1/lease", &[("lease", "revoked")]);
    forgotten.refused(404, "not_found");
    assert_eq!(server.read_key("released", "kept").ok()["value"], 1);
    assert_values_are_whole(&server, &NOTES);
    assert_eq!(
        Queue::at(&server, "jobs/").task("completed")["status"],
        "completed"
    );
    server.post("/v1/renew", grant("task running")).ok();
}
