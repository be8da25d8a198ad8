//! The cron trigger: what it removes and what it keeps.

use crate::prelude::*;
use crate::tables::{DAY_MS, HOUR_MS, age, rows_in, rows_kept};

fn clean_after(server: &Server, ms: u64) {
    age(server, ms);
    server.cron();
}

fn exists(server: &Server, lease: &str) -> bool {
    server.get("/v1/lease", &[("lease", lease)]).status == 200
}

#[test]
fn it_records_each_expiry_once() {
    let server = Server::start();
    expired_grant(&server, "dead", "a");
    hold(&server, "alive", "a");
    for _ in 0..2 {
        server.cron();
        assert_eq!(event_types(&server, "dead"), ["acquired", "expired"]);
        assert_eq!(event_types(&server, "alive"), ["acquired"]);
    }
}

#[test]
fn an_expiry_that_it_records_wakes_a_watcher() {
    let server = Server::builder().probe().start();
    assert_beats_the_poll(|| {
        let (lease, tag) = (unique("dead"), unique("watcher"));
        expired_grant(&server, &lease, "a");
        let query = [
            ("lease", lease.as_str()),
            ("after", "now"),
            ("wait_ms", "60000"),
        ];
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| server.tagged(&tag).get("/v1/events", &query).ok());
            until_parked(&server, &tag);
            server.cron();
            assert_eq!(
                column(&watcher.join().unwrap()["events"], "type"),
                ["expired"]
            );
        });
    });
}

#[test]
fn a_secret_is_remembered_for_a_day_after_its_grant_ends() {
    let server = Server::start();
    let request = one("task", "a");
    let grant = server.post("/v1/acquire", &request).ok();
    clean_after(&server, 3 * DAY_MS);
    release(&server, &grant);
    clean_after(&server, 23 * HOUR_MS);
    server
        .post("/v1/acquire", &request)
        .refused(409, "lease_released");
    assert_eq!(release(&server, &grant)["replayed"], true);

    clean_after(&server, 2 * HOUR_MS);
    assert!(!exists(&server, "task"));
    write(&server, &grant, json!({"k": 1})).refused(409, "unknown_token");
    assert_eq!(
        server.post("/v1/acquire", &request).ok()["previous"],
        Value::Null
    );
}

#[test]
fn it_never_touches_a_live_grant_a_completed_lease_or_a_value() {
    let server = Server::start();
    release(&server, &hold(&server, "live", "predecessor"));
    let request = one("live", "a");
    let live = server.post("/v1/acquire", &request).ok();
    let [done, ended] = ["done", "ended"].map(|lease| hold(&server, lease, "a"));
    for grant in [&live, &done, &ended] {
        write(&server, grant, json!({"k": null})).ok();
    }
    complete(&server, &done);
    release(&server, &ended);
    clean_after(&server, 400 * DAY_MS);

    assert!(!exists(&server, "ended"));
    assert_has(
        &server.post("/v1/acquire", &request).ok(),
        json!({"token": live["token"], "replayed": true}),
    );
    write(&server, &live, json!({"other": 1})).ok();
    try_hold(&server, "done", "b").refused(409, "lease_completed");
    for lease in ["live", "done", "ended"] {
        assert_has(
            &read_key(&server, lease, "k").ok(),
            json!({"value": null, "holder": "a"}),
        );
    }
}

#[test]
fn a_live_grants_delete_marker_stays_and_still_fences_its_delayed_write() {
    let server = Server::start();
    let grant = hold(&server, "task", "a");
    server
        .post(
            "/v1/write",
            with(&grant, json!({"seq": 2, "delete": ["k"]})),
        )
        .ok();
    clean_after(&server, 30 * DAY_MS);
    write(&server, &grant, json!({"k": "delayed"})).refused(409, "seq_used");

    release(&server, &grant);
    clean_after(&server, 2 * DAY_MS);
    assert_eq!(rows_in(&server, "state"), 0);
}

#[test]
fn a_value_written_over_a_delete_marker_stays() {
    let server = Server::start();
    let grant = hold(&server, "task", "a");
    server
        .post(
            "/v1/write",
            with(&grant, json!({"delete": ["own", "later"]})),
        )
        .ok();
    server
        .post(
            "/v1/write",
            with(
                &grant,
                json!({"seq": 2, "set": {"own": 1}, "then": "release"}),
            ),
        )
        .ok();
    write(&server, &hold(&server, "task", "b"), json!({"later": 2})).ok();
    clean_after(&server, 30 * DAY_MS);
    assert_eq!(
        ["own", "later"].map(|key| number(&read_key(&server, "task", key).ok()["value"])),
        [1, 2]
    );
}

#[test]
fn a_reservation_outlasts_the_memory_of_the_grant_that_made_it() {
    let server = Server::start();
    let week = json!({"reserve_for": "heir", "reserve_ms": 7 * DAY_MS});
    release(&server, &with(&hold(&server, "task", "a"), week));
    clean_after(&server, 2 * DAY_MS);
    assert_eq!(
        try_hold(&server, "task", "other").refused(409, "held")["reason"],
        "reserved"
    );
    clean_after(&server, 6 * DAY_MS);
    server.cron();
    assert!(!exists(&server, "task"));
}

#[test]
fn a_place_in_the_queue_stays_while_it_is_kept() {
    let server = Server::start();
    hold(&server, "task", "a");
    let _waiter = Waiter::acquiring(&server, one("task", "patient"));
    server.cron();
    assert_eq!(take_place(&server, &one("task", "later")), 2);
}

#[test]
fn a_repeat_of_a_partly_forgotten_acquire_is_refused() {
    let server = Server::start();
    let request = many(&["kept", "forgotten"], "a");
    release(
        &server,
        &server.post("/v1/acquire", &request).ok()["grants"][1],
    );
    clean_after(&server, 2 * DAY_MS);
    let answer = server.post("/v1/acquire", &request);
    assert_eq!(answer.status, 409, "{}", answer.text);
    assert_eq!(column(&answer.json["lost"], "lease"), ["forgotten"]);
}

#[test]
fn in_time_nothing_is_left_of_any_kind_of_passing_use() {
    let server = Server::start();
    let when_new = rows_kept(&server);
    expired_grant(&server, "expired", "a");
    let revoked = hold(&server, "revoked/", "a");
    take_place(&server, &many(&["revoked/x", "never"], "gone"));
    server
        .post("/v1/write", with(&revoked, json!({"delete": ["k"]})))
        .ok();
    server
        .post(
            "/v1/revoke",
            with(&naming(&revoked), json!({"reserve_for": "heir"})),
        )
        .ok();
    write(&server, &revoked, json!({"late": 1})).refused(409, "lease_revoked");
    hold(&server, "taken over", "a");
    release(
        &server,
        &server
            .post(
                "/v1/acquire",
                with(&one("taken over", "a"), json!({"takeover": true})),
            )
            .ok(),
    );
    let reopened = hold(&server, "reopened", "a");
    complete(&server, &reopened);
    server
        .get("/v1/events", &[("lease", "watched"), ("wait_ms", "50")])
        .ok();
    server
        .post(
            "/v1/keys",
            json!({"name": "brief", "role": "read", "prefixes": [""], "ttl_ms": LONG_MS}),
        )
        .ok();

    clean_after(&server, 8 * DAY_MS);
    server.post("/v1/reopen", naming(&reopened)).ok();
    clean_after(&server, 8 * DAY_MS);
    assert_eq!(rows_kept(&server), when_new);
}

#[test]
fn events_go_after_seven_days_and_a_cursor_before_them_is_gone() {
    let server = Server::start();
    let grant = hold(&server, "task", "a");
    let behind = read_lease(&server, "task")["cursor"].clone();
    write(&server, &grant, json!({"k": 1})).ok();
    let up_to_date = read_lease(&server, "task")["cursor"].clone();
    let after = |cursor: &Value| server.get("/v1/events", &[("after", text(cursor))]);
    clean_after(&server, 7 * DAY_MS - HOUR_MS);
    release(&server, &grant);
    assert_eq!(
        column(&after(&behind).ok()["events"], "type"),
        ["written", "released"]
    );

    clean_after(&server, 2 * HOUR_MS);
    assert_eq!(event_types(&server, "task"), ["released"]);
    after(&behind).refused(410, "cursor_gone");
    assert_eq!(
        column(&after(&up_to_date).ok()["events"], "type"),
        ["released"]
    );
}

#[test]
fn a_short_retention_trims_events_and_still_remembers_grants_for_a_day() {
    let server = Server::builder()
        .var("EVENT_RETENTION_MS", "3600000")
        .start();
    let grant = hold(&server, "task", "a");
    release(&server, &grant);
    clean_after(&server, 2 * HOUR_MS);
    assert_eq!(history(&server, ("prefix", "")).len(), 0);
    assert_eq!(release(&server, &grant)["replayed"], true);
    clean_after(&server, DAY_MS);
    assert!(!exists(&server, "task"));
}
