//! Changes during a backup that its history shows only in part, or not at all.

use fencepost_support::tables::{DAY_MS, age, copy_api_key, copy_keys};
use fencepost_support::*;

use super::{Backup, assert_follows, assert_restores_to};
use crate::tasks::Queue;

/// The task "first" is completed, and "second" has yet to be told.
fn with_a_met_prerequisite(server: &Server) -> (Queue, Value) {
    let queue = Queue::at(server, "q/");
    let tasks = json!([{"id": "first"}, {"id": "second", "after": ["first"]}]);
    queue.add(tasks).ok();
    let first = queue.claim();
    server.set(&first, json!({"result": 1})).ok();
    server.complete(&first);
    (queue, first)
}

#[test]
fn a_prerequisite_that_is_met_and_then_purged_blocks_nothing() {
    let server = Server::start();
    let (queue, _) = with_a_met_prerequisite(&server);
    assert_follows(&server, 10, || {
        queue.change("cancel", json!({})).ok();
        assert_eq!(
            queue.change("purge", json!({"ids": ["first"]})).ok()["changed"],
            1
        );
        queue.change("retry", json!({"ids": ["second"]})).ok();
    });
}

#[test]
fn a_prerequisite_that_is_met_and_then_reopened_blocks_nothing() {
    let server = Server::start();
    let (queue, first) = with_a_met_prerequisite(&server);
    assert_follows(&server, 10, || {
        assert_eq!(queue.task("second")["status"], "ready");
        server.call("reopen", naming(&first)).ok();
    });
}

#[test]
fn a_purge_is_followed_step_by_step() {
    for steps in [1, 2] {
        let server = Server::start();
        let (queue, _) = with_a_met_prerequisite(&server);
        copy_keys(&server, "q/first", 4100, "");
        server.complete(&queue.claim());
        assert_follows(&server, 5000, || {
            for step in 1..=steps {
                let purged = queue.change("purge", json!({})).ok();
                assert_eq!(purged["more"], step == 1, "{purged}");
            }
        });
    }
}

#[test]
fn kept_values_are_copied_and_followed() {
    for limit in [1, 2000] {
        let server = Server::start();
        let grant = server.hold("config", "a");
        let write = |seq: u64, keys: &[&str], keep: u64| {
            let value = json!("é".repeat(if seq == 4 { 100_000 } else { 1 }));
            let set: Value = keys.iter().map(|key| (*key, value.clone())).collect();
            server
                .write(&grant, json!({"seq": seq, "set": set, "keep": keep}))
                .ok();
        };
        (1..=4).for_each(|seq| write(seq, &["grows", "shrinks", "stays", "unkept"], 3));
        assert_follows(&server, limit, || {
            (5..=7).for_each(|seq| write(seq, &["grows", "new"], 5));
            write(5, &["shrinks"], 1);
            write(5, &["unkept"], 0);
            server
                .write(&grant, json!({"seq": 8, "delete": ["new"], "keep": 2}))
                .ok();
        });
    }
}

#[test]
fn an_erasure_is_followed_step_by_step() {
    for steps in [1, 2] {
        let server = Server::start();
        let store = |lease, key: &str| {
            let write = json!({"set": {key: 1}, "keep": 1, "then": "release"});
            server.write(&server.hold(lease, "a"), write).ok();
        };
        for lease in ["again", "again", "gone", "wide"] {
            store(lease, "k");
        }
        copy_keys(&server, "wide", 2100, "");
        assert_follows(&server, 5000, || {
            for step in 1..=steps {
                assert_eq!(
                    server.call("erase", json!({"prefix": ""})).ok()["more"],
                    step == 1
                );
            }
            store("again", "other");
        });
    }
}

#[test]
fn values_whose_lease_a_file_lacks_are_listed_after_its_restore() {
    let server = Server::start();
    server
        .set(&server.hold("thread", "a"), json!({"k": 1}))
        .ok();
    let mut backup = Backup::of(&server);
    for part in &mut backup.parts {
        part["leases"] = json!([]);
    }
    assert_has(
        &backup.restored().read_lease("thread"),
        json!({"status": "released", "holder": "a"}),
    );
}

#[test]
fn an_event_may_name_more_than_a_page_holds() {
    let server = Server::start();
    let grant = server.hold("board", "a");
    assert_follows(&server, 3, || {
        let keys = (0..60).map(|n| (format!("k{n}"), json!(n)));
        server.set(&grant, Value::Object(keys.collect())).ok();
        let tasks: Vec<_> = (0..30)
            .rev()
            .map(|n| json!({"id": n.to_string()}))
            .collect();
        Queue::at(&server, "q/").add(tasks.into()).ok();
    });
    let order = |server: &Client| Queue::at(server, "q/").claim_ids(30);
    assert_eq!(order(&Backup::of(&server).restored()), order(&server));
}

#[test]
fn the_largest_values_and_tasks_come_back_whole() {
    let server = Server::start();
    let grant = server.hold("board", &"h".repeat(256));
    let write = |key: u8, unit: &str| {
        let value = format!("\"{}\"", unit.repeat(921_400 / unit.len()));
        let members = format!(r#""seq": {key}, "set": {{"{key}": {value}}}"#);
        server.write_text(&grant, &members).ok();
    };
    write(1, "\\\\");
    write(2, "😀a");
    let queue = Queue::at(&server, "q/");
    let ids: Vec<_> = (0..450).map(|n| format!("{n:\"<400}")).collect();
    queue
        .add(ids.iter().map(|id| json!({"id": id})).collect())
        .ok();
    let last = json!({"id": "last", "after": ids, "payload": "\\".repeat(32_000)});
    queue.add(json!([last])).ok();
    assert_follows(&server, 2000, || (3..9).for_each(|key| write(key, "x")));
}

#[test]
fn keys_that_fill_several_pages_leave_out_those_minted_since() {
    let server = Server::start();
    let name = server.mint("read", &["team/"])["name"].clone();
    copy_api_key(&server, text(&name), 7);
    let mut late = Value::Null;
    let backup = Backup::take(&server, None, 3, |page| {
        if page["behind"] == 0 {
            sleep_ms(5);
            let key = json!({"name": "zzz", "role": "read", "prefixes": [""]});
            late = server.call("keys", key).ok();
        }
    });
    server
        .delete(&format!("/v1/keys/{}", text(&late["id"])))
        .ok();
    assert_restores_to(&backup, &server);
}

#[test]
fn a_backup_leaves_holders_and_the_database_as_they_were() {
    let server = Server::start();
    let grant = server.hold("board", "a");
    server.set(&grant, json!({"plan": 1})).ok();
    let history = server.history(("prefix", ""));
    let backup = Backup::of(&server);
    assert_eq!(server.history(("prefix", "")), history);
    server.check(&grant).ok();
    assert!(
        !json!(backup.parts)
            .to_string()
            .contains(text(&grant["secret"]))
    );
}

#[test]
fn a_backup_that_cannot_see_every_change_is_refused() {
    let breaks: [fn(&Server); 3] = [
        |server| {
            server.release(&server.grant()).ok();
            age(server, 8 * DAY_MS);
            server.cron();
        },
        |server| {
            drop(server.sql(
                "DELETE FROM events WHERE id = (SELECT max(id) FROM events)",
                &[],
            ))
        },
        |server| Backup::of(&Server::start()).restore(server, "other", true),
    ];
    for spoil in breaks {
        let server = Server::start();
        server.release(&server.grant()).ok();
        let first = server.get("/v1/backup", &[]).ok();
        let next = || server.get("/v1/backup", &[("after", text(&first["next"]))]);
        next().ok();
        spoil(&server);
        next().refused(410, "cursor_gone");
    }
}

#[test]
fn the_history_does_not_show_the_lists_that_a_backup_reads() {
    let queue = Queue::numbered(2);
    let added = &shared().history(("lease", &queue.name))[0];
    assert_eq!((&added["count"], added.get("tasks")), (&json!(2), None));
}
