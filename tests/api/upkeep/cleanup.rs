//! The cron trigger: what it removes and what it keeps.

use fencepost_support::tables::{DAY_MS, HOUR_MS, age, rows_in, rows_kept};
use fencepost_support::*;

fn clean_after(server: &Server, ms: u64) {
    age(server, ms);
    server.cron();
}

fn exists(server: &Server, lease: &str) -> bool {
    server.get("/v1/lease", &[("lease", lease)]).status == 200
}

fn listed(server: &Server) -> Vec<Value> {
    column(&server.get("/v1/leases", &[]).ok()["leases"], "lease")
}

#[test]
fn it_records_each_expiry_once() {
    let server = Server::start();
    server.expired_grant("dead", "a");
    server.hold("alive", "a");
    for _ in 0..2 {
        server.cron();
        assert_eq!(server.event_types("dead"), ["acquired", "expired"]);
        assert_eq!(server.event_types("alive"), ["acquired"]);
    }
}

#[test]
fn an_expiry_that_it_records_wakes_a_watcher() {
    let server = Server::builder().probe().start();
    assert_beats_the_poll(|| {
        let (lease, tag) = (unique("dead"), unique("watcher"));
        server.expired_grant(&lease, "a");
        let query = [
            ("lease", lease.as_str()),
            ("after", "now"),
            ("wait_ms", "60000"),
        ];
        let (page, ()) = alongside(
            || server.tagged(&tag).get("/v1/events", &query).ok(),
            || {
                until_parked(&server, &tag);
                server.cron();
            },
        );
        assert_eq!(column(&page["events"], "type"), ["expired"]);
    });
}

#[test]
fn a_secret_is_remembered_for_a_day_after_its_grant_ends() {
    let server = Server::start();
    let request = one("task", "a");
    let grant = server.post("/v1/acquire", &request).ok();
    clean_after(&server, 3 * DAY_MS);
    server.release(&grant).ok();
    clean_after(&server, 23 * HOUR_MS);
    server
        .post("/v1/acquire", &request)
        .refused(409, "lease_released");
    assert_eq!(server.release(&grant).ok()["replayed"], true);

    clean_after(&server, 2 * HOUR_MS);
    assert!(!exists(&server, "task"));
    server
        .set(&grant, json!({"k": 1}))
        .refused(409, "unknown_token");
    assert_eq!(
        server.post("/v1/acquire", &request).ok()["previous"],
        Value::Null
    );
}

#[test]
fn it_never_touches_a_live_grant_a_completed_lease_or_a_value() {
    let server = Server::start();
    server.release(&server.hold("live", "predecessor")).ok();
    let request = one("live", "a");
    let live = server.post("/v1/acquire", &request).ok();
    let [done, ended] = ["done", "ended"].map(|lease| server.hold(lease, "a"));
    for grant in [&live, &done, &ended] {
        server.set(grant, json!({"k": null})).ok();
    }
    server.complete(&done);
    server.release(&ended).ok();
    clean_after(&server, 400 * DAY_MS);

    assert!(exists(&server, "ended"));
    assert_has(
        &server.post("/v1/acquire", &request).ok(),
        json!({"token": live["token"], "replayed": true}),
    );
    server.set(&live, json!({"other": 1})).ok();
    server.try_hold("done", "b").refused(409, "lease_completed");
    for lease in ["live", "done", "ended"] {
        assert_has(
            &server.read_key(lease, "k").ok(),
            json!({"value": null, "holder": "a"}),
        );
    }
}

#[test]
fn a_name_is_listed_for_as_long_as_it_has_values_or_kept_ones() {
    let server = Server::start();
    let write = |lease, fields| {
        let fields = with(&fields, json!({"then": "release"}));
        server.write(&server.hold(lease, "a"), fields).ok();
    };
    for lease in ["deleted", "kept", "stored"] {
        write(lease, json!({"set": {"k": 1}}));
    }
    write("deleted", json!({"delete": ["k"]}));
    write("kept", json!({"delete": ["k"], "keep": 1}));
    clean_after(&server, 30 * DAY_MS);
    assert_eq!(listed(&server), ["kept", "stored"]);
    assert_eq!(rows_in(&server, "endings"), 0, "none is looked at again");

    write("kept", json!({"delete": ["k"], "keep": 0}));
    write("stored", json!({"delete": ["k"]}));
    clean_after(&server, 2 * DAY_MS);
    assert!(listed(&server).is_empty());
}

#[test]
fn a_grant_is_forgotten_although_values_keep_its_name() {
    let server = Server::start();
    let grant = server.acquire("thread", "a", 1000);
    server.set(&grant, json!({"k": 1})).ok();
    server.await_expiry(&grant);
    server.cron();
    let expired = || items(&server.get("/v1/holders", &[("holder", "a")]).ok()["expired"]).len();
    assert_eq!(expired(), 1);
    clean_after(&server, 2 * DAY_MS);
    assert_eq!(expired(), 0);
    let resume = with(&one("thread", "a"), json!({"if_token": grant["token"]}));
    server.call("acquire", resume).refused(409, "unknown_token");
}

#[test]
fn a_live_grants_delete_marker_stays_and_still_fences_its_delayed_write() {
    let server = Server::start();
    let grant = server.hold("task", "a");
    server
        .post(
            "/v1/write",
            with(&grant, json!({"seq": 2, "delete": ["k"]})),
        )
        .ok();
    clean_after(&server, 30 * DAY_MS);
    server
        .set(&grant, json!({"k": "delayed"}))
        .refused(409, "seq_used");

    server.release(&grant).ok();
    clean_after(&server, 2 * DAY_MS);
    assert_eq!(rows_in(&server, "state"), 0);
}

#[test]
fn a_value_written_over_a_delete_marker_stays() {
    let server = Server::start();
    let grant = server.hold("task", "a");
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
    server
        .set(&server.hold("task", "b"), json!({"later": 2}))
        .ok();
    clean_after(&server, 30 * DAY_MS);
    assert_eq!(
        ["own", "later"].map(|key| number(&server.read_key("task", key).ok()["value"])),
        [1, 2]
    );
}

#[test]
fn a_reservation_outlasts_the_memory_of_the_grant_that_made_it() {
    let server = Server::start();
    let week = json!({"reserve_for": "heir", "reserve_ms": 7 * DAY_MS});
    server.release(&with(&server.hold("task", "a"), week)).ok();
    clean_after(&server, 2 * DAY_MS);
    assert_eq!(
        server.try_hold("task", "other").refused(409, "held")["reason"],
        "reserved"
    );
    clean_after(&server, 6 * DAY_MS);
    server.cron();
    assert!(!exists(&server, "task"));
}

#[test]
fn an_erased_name_goes_after_its_reservation_whenever_that_was_made() {
    let server = Server::start();
    let week = json!({"reserve_for": "heir", "reserve_ms": 7 * DAY_MS});
    let [early, late] = ["early", "late"].map(|lease| server.hold(lease, "a"));
    for (grant, ending) in [(&early, &week), (&late, &json!({}))] {
        server.set(grant, json!({"k": 1})).ok();
        server.release(&with(grant, ending.clone())).ok();
    }
    clean_after(&server, 2 * DAY_MS);
    server.post("/v1/revoke", with(&naming(&late), week)).ok();
    server.call("erase", json!({"prefix": ""})).ok();

    clean_after(&server, 2 * DAY_MS);
    assert_eq!(listed(&server), ["early", "late"]);
    clean_after(&server, 6 * DAY_MS);
    assert!(listed(&server).is_empty(), "{:?}", listed(&server));
}

#[test]
fn a_place_in_the_queue_stays_while_it_is_kept() {
    let server = Server::start();
    server.hold("task", "a");
    let _waiter = Waiter::acquiring(&server, one("task", "patient"));
    server.cron();
    assert_eq!(server.take_place(&one("task", "later")), 2);
}

#[test]
fn a_repeat_of_a_partly_forgotten_acquire_is_refused() {
    let server = Server::start();
    let request = many(&["kept", "forgotten"], "a");
    server
        .release(&server.post("/v1/acquire", &request).ok()["grants"][1])
        .ok();
    clean_after(&server, 2 * DAY_MS);
    let answer = server.post("/v1/acquire", &request);
    assert_eq!(answer.status, 409, "{}", answer.text);
    assert_eq!(column(&answer.json["lost"], "lease"), ["forgotten"]);
}

#[test]
fn in_time_nothing_is_left_of_any_kind_of_passing_use() {
    let server = Server::start();
    let when_new = rows_kept(&server);
    server.expired_grant("expired", "a");
    let revoked = server.hold("revoked/", "a");
    server.take_place(&many(&["revoked/x", "never"], "gone"));
    server
        .post("/v1/write", with(&revoked, json!({"delete": ["k"]})))
        .ok();
    server
        .post(
            "/v1/revoke",
            with(&naming(&revoked), json!({"reserve_for": "heir"})),
        )
        .ok();
    server
        .set(&revoked, json!({"late": 1}))
        .refused(409, "lease_revoked");
    server.hold("taken over", "a");
    server
        .release(
            &server
                .post(
                    "/v1/acquire",
                    with(&one("taken over", "a"), json!({"takeover": true})),
                )
                .ok(),
        )
        .ok();
    let reopened = server.hold("reopened", "a");
    server.complete(&reopened);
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
    let grant = server.hold("task", "a");
    let behind = server.read_lease("task")["cursor"].clone();
    server.set(&grant, json!({"k": 1})).ok();
    let up_to_date = server.read_lease("task")["cursor"].clone();
    let after = |cursor: &Value| server.get("/v1/events", &[("after", text(cursor))]);
    clean_after(&server, 7 * DAY_MS - HOUR_MS);
    server.release(&grant).ok();
    assert_eq!(
        column(&after(&behind).ok()["events"], "type"),
        ["written", "released"]
    );

    clean_after(&server, 2 * HOUR_MS);
    assert_eq!(server.event_types("task"), ["released"]);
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
    let grant = server.hold("task", "a");
    server.release(&grant).ok();
    clean_after(&server, 2 * HOUR_MS);
    assert_eq!(server.history(("prefix", "")).len(), 0);
    assert_eq!(server.release(&grant).ok()["replayed"], true);
    clean_after(&server, DAY_MS);
    assert!(!exists(&server, "task"));
}

#[test]
fn a_retention_that_cannot_be_read_costs_no_history() {
    let server = Server::builder()
        .var("EVENT_RETENTION_MS", "30 days")
        .start();
    server.release(&server.hold("task", "a")).ok();
    clean_after(&server, 8 * DAY_MS);
    assert_eq!(server.history(("prefix", "")).len(), 2);
}
