//! Moving a prefix: a name never has two issuers.

use fencepost_support::tables::{copy_lease, rows_in};
use fencepost_support::*;

use super::{Backup, until_done};
use crate::tasks::Queue;

const TEAM: &str = "org/team/";

fn move_out(source: &Client) -> Backup {
    Backup::take(source, Some(TEAM), 2000, |_| {})
}

/// Every way to get a token for a name under the prefix, or to leave work there.
#[track_caller]
fn assert_closed(server: &Server) {
    let (name, queue) = ("org/team/new", Queue::at(server, "org/team/q/"));
    let outside = server.hold(&unique("outside"), "a");
    let follow_up =
        json!({"set": {"k": 1}, "enqueue": {"queue": queue.name, "tasks": [{"id": "new"}]}});
    let needy = Queue::at(server, &format!("{}/", unique("needy")));
    needy.add(json!([{"id": "a", "with": [name]}])).ok();
    needy.no_task();
    for answer in [
        server.try_hold(name, "a"),
        server.try_hold(TEAM, "a"),
        server.try_hold("org/", "a"),
        server.try_hold(&needy.lease("a"), "a"),
        server.call("acquire", with(&one(name, "a"), json!({"mode": "shared"}))),
        server.call("acquire", with(&one(name, "a"), json!({"wait_ms": 50_000}))),
        server.call("acquire", many(&["free", name], "a")),
        server.call("claim", many(&[name], "a")),
        queue.try_claim(json!({"wait_ms": 50_000})),
        queue.add(json!([{"id": "new"}])),
        server.write(&outside, follow_up),
    ] {
        answer.refused(409, "moved");
    }
    assert_eq!(server.state(&outside), json!({}));
    let stranger = server.scoped("write", &[&needy.name]);
    stranger
        .try_hold(&needy.lease("a"), "a")
        .refused(403, "forbidden");
    for name in ["org/team", "org/team-b/a", "org/other/"] {
        server.release(&server.hold(name, "a")).ok();
    }
}

#[test]
fn the_source_stops_before_the_target_starts_and_tokens_rise() {
    let (source, target) = (Server::start(), Server::start());
    source.sql("UPDATE counter SET last_token = 8000000000000000", &[]);
    let (inside, outside) = (
        source.hold("org/team/board", "a"),
        source.hold("board", "a"),
    );
    let theirs = target.hold("org/theirs", "b");
    Queue::at(&source, "org/team/q/")
        .add(json!([{"id": "a"}]))
        .ok();
    let keys = [TEAM, "org/"].map(|prefix| source.mint("write", &[prefix])["name"].clone());
    source.set(&outside, json!({"k": 1})).ok();

    let mut seq = 0;
    let backup = Backup::take(&source, Some(TEAM), 2000, |_| {
        seq += 1;
        source
            .write(&inside, json!({"seq": seq, "set": {"n": seq}}))
            .ok();
    });
    source.refuses_all(&inside, 409, "lease_revoked");
    source.check(&outside).ok();
    backup.restore(&target, "a", false);

    assert_eq!(target.state(&inside), json!({"n": seq}));
    assert_eq!(target.state(&outside), json!({}));
    assert_eq!(
        column(&target.get("/v1/keys", &[]).ok()["keys"], "name"),
        keys[..1]
    );
    target.check(&theirs).ok();
    target.refuses_all(&inside, 409, "lease_revoked");
    assert!(number(&target.successor(&inside)["token"]) > number(&inside["token"]));
    Queue::at(&target, "org/team/q/").claim();
    source.call("recover", json!({})).ok();
    assert_closed(&source);
}

#[test]
fn closing_ends_every_overlapping_grant_and_wait_before_the_backup_ends() {
    let source = Server::start();
    let shared = json!({"mode": "shared"});
    let above = source
        .call("acquire", with(&one("org/", "a"), shared.clone()))
        .ok();
    let below = source
        .call("acquire", with(&one("org/team/a", "a"), shared))
        .ok();
    let wait = with(&one("org/team/a", "b"), json!({"wait_ms": 50_000}));
    let waiting = source.begin("/v1/acquire", wait);
    eventually("it waits", || rows_in(&source, "waiters") == 1);
    move_out(&source);
    waiting.answer().refused(409, "moved");
    for grant in [above, below] {
        source.call("renew", grant).refused(409, "lease_revoked");
    }

    source.hold("many/a", "a");
    copy_lease(&source, "many/a", 2100);
    let close = || source.call("close", json!({"prefix": "many/"}));
    assert_eq!(close().ok()["more"], true);
    let mut was_held_back = false;
    Backup::take(&source, Some("many/"), 5000, |page| {
        was_held_back |= page["must_close"] == true;
    });
    assert!(was_held_back);
}

#[test]
fn a_task_that_needs_a_lease_which_stays_stops_the_move() {
    let source = Server::start();
    let queue = Queue::at(&source, "org/team/q/");
    queue.add(json!([{"id": "a", "with": ["src/a.rs"]}])).ok();
    let mut after = String::new();
    let refusal = loop {
        let page = source.get("/v1/backup", &[("prefix", TEAM), ("after", &after)]);
        match page.json["next"].as_str() {
            Some(next) if page.json["must_close"] == false => after = next.into(),
            _ => break page,
        }
    };
    invalid(refusal, &["org/team/q/a", "src/a.rs"]);
    queue.change("cancel", json!({})).ok();
    let first_page = || source.get("/v1/backup", &[("prefix", TEAM)]);
    let refused = std::iter::successors(Some(first_page()), |page| {
        let next = page.json["next"]
            .as_str()
            .filter(|_| page.json["must_close"] == false)?;
        Some(source.get("/v1/backup", &[("prefix", TEAM), ("after", next)]))
    });
    invalid(refused.last().unwrap(), &["org/team/q/a"]);
    queue.change("purge", json!({})).ok();
    move_out(&source);
}

#[test]
fn a_moved_prefix_stays_closed_through_backups_and_restores() {
    let source = Server::start();
    source.hold("org/team/a", "a");
    let before = Backup::of(&source);
    move_out(&source);
    assert_closed(&Backup::of(&source).restored());
    before.restore(&source, "a", true);
    assert_closed(&source);
    assert_closed(&Backup::take(&source, Some("org/"), 2000, |_| {}).restored());

    let below = json!({"prefix": "org/team/q/"});
    source.call("close", below).refused(409, "moved");
    source
        .get("/v1/backup", &[("prefix", "org/team/q/")])
        .refused(409, "moved");
}

#[test]
fn discarding_deletes_only_what_has_moved_and_a_prefix_can_move_back() {
    let source = Server::start();
    let (inside, outside) = (source.hold("org/team/a", "a"), source.hold("org/b", "a"));
    source.set(&inside, json!({"k": 1})).ok();
    source.set(&outside, json!({"k": 1})).ok();
    let tasks = json!([{"id": "a"}, {"id": "b", "after": ["a"]}]);
    Queue::at(&source, "org/team/q/").add(tasks).ok();
    let discard = || source.call("close", json!({"prefix": TEAM, "discard": true}));
    discard().refused(404, "not_found");
    source.check(&inside).ok();

    let target = move_out(&source).restored();
    until_done(discard);
    let left =
        ["state", "leases", "tasks", "dependencies", "queues"].map(|it| rows_in(&source, it));
    assert_eq!(left, [1, 1, 0, 0, 0]);
    source
        .get("/v1/backup", &[("prefix", TEAM)])
        .refused(409, "moved");

    let there = target.successor(&inside);
    target.set(&there, json!({"k": 2})).ok();
    let back = move_out(&target);
    back.start(&source, "back", false).refused(409, "not_empty");
    back.restore(&source, "back", true);
    assert_eq!(source.state(&inside), json!({"k": 2}));
    assert!(number(&source.successor(&inside)["token"]) > number(&there["token"]));
    source.check(&outside).ok();
    assert_closed(&target);
}

#[test]
fn only_a_directory_moves_and_only_so_many() {
    let server = Server::start();
    let close = |prefix: &str| server.call("close", json!({"prefix": prefix}));
    invalid(close("team"), &["must end in `/`"]);
    invalid(close(""), &["empty"]);
    invalid(
        server.get("/v1/backup", &[("prefix", "team")]),
        &["must end in `/`"],
    );
    (0..100).for_each(|n| drop(close(&format!("{n}/")).ok()));
    invalid(close("more/"), &["at most 100"]);
    close("7/").ok();
}

#[test]
fn a_copy_of_a_prefix_leaves_it_open() {
    let source = Server::start();
    let grant = source.hold("org/team/board", "a");
    source.set(&grant, json!({"k": 1})).ok();
    let (mut after, mut parts) = (Some(String::new()), Vec::new());
    while let Some(cursor) = after {
        let query = [("prefix", TEAM), ("copy", "true"), ("after", &cursor)];
        let page = source.get("/v1/backup", &query).ok();
        assert_ne!(page["must_close"], true);
        parts.extend_from_slice(items(&page["parts"]));
        after = page["next"].as_str().map(String::from);
    }
    assert!(json!(parts).to_string().contains("org/team/board"));
    source.check(&grant).ok();
}

#[test]
fn a_copy_does_not_open_a_prefix_that_has_moved_away() {
    let source = Server::start();
    let start = |prefix: &str, id: &str| {
        let request =
            json!({"id": id, "prefix": prefix, "token_floor": 0, "replace": true, "copy": true});
        source.call("restore/start", request)
    };
    let grant = source.hold("org/team/board", "a");
    source.set(&grant, json!({"k": 1})).ok();
    move_out(&source);
    start(TEAM, "a").refused(409, "moved");
    assert_closed(&source);
    assert_eq!(source.state(&grant), json!({"k": 1}));

    // A prefix that is closed only for a restore has not moved.
    for id in ["b", "b", "c"] {
        assert_eq!(start("other/", id).ok()["done"], false);
    }
}
