//! What a restore refuses, what it fences, and how it goes on.

use fencepost_support::tables::{DAY_MS, age, copy_lease, rows_in};
use fencepost_support::*;

use super::{Backup, assert_restores_to, contents};
use crate::tasks::Queue;

/// A live grant with a value, a completed lease and a running task. Its backup has several parts.
fn busy() -> (Server, Value, Backup) {
    let server = Server::start();
    let grant = server.hold("board", "a");
    server
        .set(&grant, json!({"plan": "x".repeat(300_000)}))
        .ok();
    server.complete(&server.hold("done", "a"));
    let queue = Queue::at(&server, "q/");
    queue.add(json!([{"id": "task"}])).ok();
    queue.claim();
    let backup = Backup::of(&server);
    assert!(backup.parts.len() > 3);
    (server, grant, backup)
}

#[test]
fn no_earlier_grant_can_write_and_tokens_go_on_rising() {
    let (source, grant, _) = busy();
    let ahead = number(&grant["token"]) + 1_000_000_000_000;
    source.sql("UPDATE counter SET last_token = ?1", &[json!(ahead)]);
    let target = Backup::of(&source).restored();

    target.refuses_all(&grant, 409, "lease_revoked");
    let resume = with(&one("board", "a"), json!({"if_token": grant["token"]}));
    target.call("acquire", resume).refused(409, "stale_token");
    target.try_hold("done", "b").refused(409, "lease_completed");
    let next = target.successor(&grant);
    assert!(number(&next["token"]) > ahead);
    assert_eq!(next["previous"]["ended"], "revoked");
    target.set(&next, json!({"plan": 2})).ok();
    assert_eq!(Queue::at(&target, "q/").claim()["task"]["attempt"], 1);
}

#[test]
fn clean_up_forgets_restored_grants_in_time() {
    let target = busy().2.restored();
    target.get("/v1/queues", &[]).ok();
    age(&target, 2 * DAY_MS);
    target.cron();
    let leases = target.get("/v1/leases", &[]).ok();
    assert_eq!(text_column(&leases["leases"], "lease"), ["board", "done"]);
}

#[test]
fn data_is_overwritten_only_when_that_is_asked_for() {
    let (source, _, backup) = busy();
    let occupants: [fn(&Server); 4] = [
        |target| drop(target.hold("mine", "b")),
        |target| {
            drop(
                target
                    .call(
                        "acquire",
                        with(&one("mine", "b"), json!({"mode": "shared"})),
                    )
                    .ok(),
            )
        },
        |target| drop(Queue::at(target, "mine/").add(json!([{"id": "a"}])).ok()),
        |target| {
            target.set(&target.hold("mine", "b"), json!({"k": 1})).ok();
            target.sql("DELETE FROM leases", &[]);
        },
    ];
    source.call("recover", json!({})).ok();
    for occupy in occupants {
        let target = Server::start();
        occupy(&target);
        let before = contents(&target);
        let refusal = backup.start(&target, "a", false).refused(409, "not_empty");
        assert!(text(&refusal["detail"]).contains("\"mine"), "{refusal}");
        backup.send(&target, "a", 0).refused(404, "not_found");
        assert_eq!(contents(&target), before);
        target.hold("still-open", "b");

        backup.restore(&target, "a", true);
        assert_eq!(contents(&target), contents(&source));
        assert_eq!(target.get("/v1/stats", &[]).ok()["leases_held"], 0);
    }
}

#[test]
fn replacing_goes_in_steps_and_fences_the_grants_since_the_backup() {
    let (server, grant, backup) = busy();
    let target = backup.restored();
    let later = server.hold("later", "b");
    server.set(&later, json!({"k": 1})).ok();
    copy_lease(&server, "later", 2100);
    assert_eq!(backup.start(&server, "a", true).ok()["more"], true);
    assert_eq!(backup.send(&server, "a", 0).ok()["position"], 0);
    backup.restore(&server, "a", true);

    assert_eq!(contents(&server), contents(&target));
    server.refuses_all(&grant, 409, "lease_revoked");
    server
        .set(&later, json!({"k": 2}))
        .refused(409, "unknown_token");
    assert!(number(&server.hold("later", "c")["token"]) > number(&later["token"]));
}

#[test]
fn an_interrupted_restore_keeps_the_names_closed_and_goes_on() {
    let (source, _, backup) = busy();
    let target = Server::start();
    backup.start(&target, "a", false).ok();
    for position in 0..=backup.parts.len() {
        target.try_hold("any", "b").refused(409, "restoring");
        let queue = Queue::at(&target, "q/");
        queue.add(json!([{"id": "new"}])).refused(409, "restoring");
        queue.try_claim(json!({})).refused(409, "restoring");
        target.get("/v1/backup", &[]).refused(409, "restoring");
        backup.start(&target, "b", false).refused(409, "not_empty");

        assert_eq!(backup.start(&target, "a", false).ok()["position"], position);
        let sent = backup.send(&target, "a", position).ok();
        // A repeat, a late copy and a part out of turn all change nothing.
        for stray in [position, position / 2, position + 2] {
            assert_eq!(backup.send(&target, "a", stray).ok(), sent);
        }
    }
    source.call("recover", json!({})).ok();
    assert_eq!(contents(&target), contents(&source));
}

#[test]
fn a_finished_restore_is_not_repeated() {
    let (_, _, backup) = busy();
    let target = Server::start();
    backup.restore(&target, "a", true);
    assert_eq!(backup.start(&target, "a", false).ok()["done"], true);
    let grant = target.hold("board", "b");
    backup.start(&target, "a", false).refused(409, "not_empty");
    assert_eq!(backup.start(&target, "a", true).ok()["done"], true);
    target.check(&grant).ok();
}

#[test]
fn a_replaced_restore_can_send_no_more() {
    let (source, _, backup) = busy();
    let target = Server::start();
    backup.start(&target, "a", false).ok();
    backup.send(&target, "a", 0).ok();
    Backup::of(&Server::start()).restore(&target, "b", true);
    backup.send(&target, "a", 1).refused(404, "not_found");
    assert_eq!(rows_in(&target, "leases"), 0);
    assert_restores_to(&backup, &source);
}

#[test]
fn scoped_keys_work_where_their_root_key_is_known_and_displace_none() {
    let source = Server::start();
    let mint = |server: &Server, name| {
        let key = json!({"name": name, "role": "write", "prefixes": [""]});
        server.call("keys", key).ok()
    };
    let (kept, shadowed) = (mint(&source, "kept"), mint(&source, "both"));
    let backup = Backup::of(&source);
    let target = Server::builder().var("ADMIN_KEY", &"k".repeat(32)).start();
    let own = mint(&target, "both");
    backup.start(&target, "a", false).ok();
    assert_eq!(
        backup.send(&target, "a", 0).ok()["keys_skipped"],
        json!(["both"])
    );
    backup.restore(&target, "a", false);

    let status = |key: &Value| {
        target
            .with_key(text(&key["key"]))
            .get("/v1/whoami", &[])
            .status
    };
    assert_eq!([&kept, &shadowed, &own].map(status), [401, 401, 200]);
    target.restart_with(&[("PREVIOUS_ADMIN_KEYS", source.key())]);
    assert_eq!([&kept, &shadowed, &own].map(status), [200, 401, 200]);
}

#[test]
fn only_the_root_key_may_back_up_close_or_restore() {
    let (server, grant, backup) = busy();
    for role in ["read", "write", "admin"] {
        let scoped = server.scoped(role, &[""]);
        for answer in [
            scoped.get("/v1/backup", &[]),
            scoped.get("/v1/backup", &[("prefix", "q/")]),
            scoped.call("close", json!({"prefix": "q/"})),
            backup.start(&scoped, "a", true),
            backup.send(&scoped, "a", 0),
        ] {
            answer.refused(403, "forbidden");
        }
    }
    server.check(&grant).ok();
}

#[test]
fn a_part_that_no_backup_could_hold_is_refused() {
    let (_, _, backup) = busy();
    let send = |prefix: Option<&str>, part: &Value| {
        let request = json!({"id": "a", "prefix": prefix, "position": 0, "part": part});
        shared().call("restore", request)
    };
    let first = &backup.parts[0];
    invalid(send(Some("q/"), first), &["`leases`", "outside"]);
    for (field, value) in [
        ("ended", json!(null)),
        ("ended", json!("held")),
        ("lease", json!("\u{1}board\u{1}1")),
        ("token", json!(1_u64 << 53)),
    ] {
        let lease = with(&first["leases"][0], json!({field: value}));
        invalid(send(None, &json!({"leases": [lease]})), &["`part`"]);
    }
    invalid(send(None, &json!({"grants": []})), &["unknown field"]);
    invalid(send(None, &json!({"moved": vec!["a/"; 2001]})), &["rows"]);
    invalid(send(None, &Value::Null), &["finish"]);
    invalid(shared().get("/v1/backup", &[("after", "bAA")]), &["cursor"]);
}

#[test]
fn a_key_that_was_deleted_does_not_come_back() {
    let server = Server::start();
    let key = server.mint("write", &[""]);
    let backup = Backup::of(&server);
    server
        .delete(&format!("/v1/keys/{}", text(&key["id"])))
        .ok();
    backup.restore(&server, "a", true);
    let leaked = server.with_key(text(&key["key"]));
    leaked.get("/v1/whoami", &[]).refused(401, "unauthorized");
}

#[test]
fn nothing_is_purged_from_a_queue_that_is_half_restored() {
    let source = Server::start();
    let queue = Queue::at(&source, "q/");
    queue.add(json!([{"id": "a"}])).ok();
    source.complete(&queue.claim());
    let (backup, target) = (Backup::of(&source), Server::start());
    backup.start(&target, "a", false).ok();
    for position in 0..backup.parts.len() {
        backup.send(&target, "a", position).ok();
    }
    let purge = Queue::at(&target, "q/").change("purge", json!({}));
    purge.refused(409, "restoring");
    assert_eq!(rows_in(&target, "tasks"), 1);
}
