//! Erasing the values under a prefix.

use fencepost_support::tables::{DAY_MS, age, copy_keys, copy_lease, rows_in};
use fencepost_support::*;

use crate::holding::reading;
use crate::tasks::Queue;

/// Leaves a value under a name that is free.
fn store(api: &Client, lease: &str) -> Value {
    let grant = api.hold(lease, "a");
    api.write(&grant, json!({"set": {"k": 1}, "then": "release"}))
        .ok();
    grant
}

fn erase(api: &Client, prefix: &str) -> Value {
    api.call("erase", json!({"prefix": prefix})).ok()
}

/// Follows `next`. Gives the sums of `changed` and of `kept`, and the number of steps.
fn erase_all(api: &Client, mut request: Value) -> [u64; 3] {
    let (mut changed, mut kept, mut steps) = (0, 0, 0);
    loop {
        let step = api.call("erase", request.clone()).ok();
        changed += number(&step["changed"]);
        kept += number(&step["kept"]);
        steps += 1;
        if step["more"] == false {
            return [changed, kept, steps];
        }
        request["after"] = step["next"].clone();
    }
}

fn stored(server: &Server) -> Vec<Value> {
    column(
        &server
            .sql("SELECT DISTINCT lease FROM state ORDER BY 1", &[])
            .into(),
        "lease",
    )
}

#[test]
fn it_deletes_the_values_under_the_prefix_and_their_names() {
    let server = Server::start();
    for lease in ["t", "t/1", "t/2/x", "u/1"] {
        store(&server, lease);
    }
    assert_eq!(
        erase(&server, "t/"),
        json!({"changed": 2, "kept": 0, "more": false})
    );
    assert_eq!(stored(&server), ["t", "u/1"]);
    assert_eq!(
        column(&server.get("/v1/leases", &[]).ok()["leases"], "lease"),
        ["t", "u/1"]
    );
    assert_has(
        server.history(("lease", "t/1")).last().unwrap(),
        json!({"type": "erased", "principal": "root"}),
    );
    assert_eq!(
        erase(&server, "t/"),
        json!({"changed": 0, "kept": 0, "more": false})
    );
    server
        .call("erase", json!({}))
        .refused(400, "invalid_request");
}

#[test]
fn it_passes_over_tasks_and_all_that_overlaps_a_live_grant() {
    let server = Server::start();
    let kept = ["above/", "below/x/y", "held", "q/task", "shared"];
    for lease in kept.iter().chain(&["above/y", "held2"]) {
        store(&server, lease);
    }
    for lease in ["above/x", "below/", "held"] {
        server.hold(lease, "b");
    }
    server.call("acquire", reading("shared", "b")).ok();
    Queue::at(&server, "q/").add(json!([{"id": "task"}])).ok();
    assert_eq!(
        erase(&server, ""),
        json!({"changed": 2, "kept": 5, "more": false})
    );
    assert_eq!(stored(&server), kept);
}

#[test]
fn age_goes_by_the_last_write_to_any_key() {
    let server = Server::start();
    for lease in ["deleted from", "only read", "written to"] {
        store(&server, lease);
    }
    age(&server, 10 * DAY_MS);
    server.cron();
    server.release(&server.hold("only read", "b")).ok();
    for (lease, write) in [
        ("deleted from", json!({"delete": ["z"]})),
        ("written to", json!({"set": {"z": 1}})),
    ] {
        server
            .write(
                &server.hold(lease, "b"),
                with(&write, json!({"then": "release"})),
            )
            .ok();
    }
    let older_than = |days| json!({"prefix": "", "older_than_ms": days * DAY_MS});
    assert_eq!(erase_all(&server, older_than(11)), [0, 3, 1]);
    assert_eq!(erase_all(&server, older_than(9)), [1, 2, 1]);
    assert_eq!(stored(&server), ["deleted from", "written to"]);
}

#[test]
fn no_earlier_grant_writes_or_resumes_afterwards() {
    let server = Server::start();
    let grants = ["file", "directory/"].map(|lease| server.acquire(lease, "a", 3000));
    for grant in &grants {
        server.set(grant, json!({"k": 1})).ok();
    }
    grants.iter().for_each(|grant| server.await_expiry(grant));
    assert_eq!(erase(&server, "")["changed"], 2);
    // As if the clock had stepped back.
    server.sql("UPDATE leases SET expires_at = expires_at + 3600000", &[]);
    let codes = [
        ("unknown_token", "unknown_token"),
        ("lease_expired", "lease_revoked"),
    ];
    for (grant, (of_write, of_resume)) in grants.iter().zip(codes) {
        server.set(grant, json!({"k": 1})).refused(409, of_write);
        let resume = with(
            &one(lease_of(grant), "a"),
            json!({"if_token": grant["token"]}),
        );
        server.call("acquire", resume).refused(409, of_resume);
    }
    assert!(stored(&server).is_empty());
    age(&server, 2 * DAY_MS);
    server.cron();
    assert_eq!(rows_in(&server, "leases"), 0);
}

#[test]
fn a_completed_lease_stays_completed_and_a_reserved_one_reserved() {
    let server = Server::start();
    for (lease, ending) in [
        ("done", json!({"complete": true})),
        ("promised", json!({"reserve_for": "heir"})),
    ] {
        let grant = server.hold(lease, "a");
        server.set(&grant, json!({"k": 1})).ok();
        server.release(&with(&grant, ending)).ok();
    }
    assert_eq!(erase(&server, "")["changed"], 2);
    server.try_hold("done", "b").refused(409, "lease_completed");
    assert_eq!(server.read_lease("promised")["reserved_for"], "heir");
}

#[test]
fn a_large_job_goes_in_steps_past_any_number_of_names_that_stay() {
    let server = Server::start();
    store(&server, "old");
    copy_lease(&server, "old", 1500);
    store(&server, "wide");
    copy_keys(&server, "wide", 12_000, "");
    age(&server, 2 * DAY_MS);
    store(&server, "new");
    copy_lease(&server, "new", 17_000);
    store(&server, "young and wide");
    copy_keys(&server, "young and wide", 12_000, "");
    let [changed, kept, steps] = erase_all(&server, json!({"prefix": "", "older_than_ms": DAY_MS}));
    assert_eq!([changed, kept], [1502, 17_002]);
    assert!((7..12).contains(&steps), "{steps}");
    assert_eq!(rows_in(&server, "state"), 17_001 + 12_001);
}

#[test]
fn a_key_erases_only_a_prefix_that_is_wholly_its_own() {
    let server = Server::start();
    for lease in ["team/a", "team2"] {
        store(&server, lease);
    }
    let key = server.mint("admin", &["team/"]);
    let admin = server.with_key(text(&key["key"]));
    for prefix in ["", "team"] {
        admin
            .call("erase", json!({"prefix": prefix}))
            .refused(403, "forbidden");
    }
    server
        .delete(&format!("/v1/keys/{}", text(&key["id"])))
        .ok();
    admin
        .call("erase", json!({"prefix": "team/"}))
        .refused(401, "unauthorized");
    assert_eq!(stored(&server), ["team/a", "team2"]);
}
