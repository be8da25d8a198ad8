//! Guarantee 6: neither what is stored nor how many wait or watch makes a request read more rows.

use fencepost_support::tables::{copy_events, copy_lease, copy_waiter, rows_in};
use fencepost_support::*;

fn rows_read(server: &Server, status: u16, request: impl FnOnce(&Client) -> Answer) -> u64 {
    let (cost, answer) = measure(server, server, request);
    assert_eq!(answer.status, status, "{}", answer.text);
    cost.read
}

/// Holds `count` leases under `directory`.
fn fill(server: &Server, directory: &str, count: u64) {
    let lease = format!("{directory}{}", unique("file"));
    server.hold(&lease, "crowd");
    copy_lease(server, &lease, count - 1);
}

#[test]
fn refusing_a_directory_reads_the_same_rows_over_1_000_and_100_000_live_leases() {
    let server = metered();
    let [few, many] = [1_000, 99_000].map(|more| {
        fill(&server, "src/", more);
        rows_read(&server, 409, |api| api.try_hold("src/", "sweeper"))
    });
    assert_eq!(few, many);
    assert!(many < 5_000, "{many}");
}

#[test]
fn real_paths_are_cheap_and_absurd_ones_are_refused_unread() {
    let server = metered();
    let deep = |levels: usize| -> Vec<_> {
        let names = (0..256).map(|number| format!("{number}/{}", "/".repeat(levels - 1)));
        names.collect()
    };
    let acquire = |levels| {
        let request = many(&deep(levels), "a");
        move |api: &Client| api.call("acquire", request)
    };
    let granted = rows_read(&server, 200, acquire(32));
    let refused = rows_read(&server, 409, acquire(32));
    assert!(granted.max(refused) < 300_000, "{granted} and {refused}");
    assert_eq!(rows_read(&server, 400, acquire(500)), 0);
}

#[test]
fn a_write_reads_the_same_rows_after_1_000_other_prefixes_were_watched() {
    let server = metered();
    let grant = server.hold("m/board", "a");
    server.set(&grant, json!({"k": 0})).ok();
    let watch = |prefix: &str| {
        let query = [("prefix", prefix), ("after", "now"), ("wait_ms", "1")];
        server.get("/v1/events", &query).ok();
    };
    let write = |seq: u64| {
        let write = json!({"seq": seq, "set": {"k": seq}});
        rows_read(&server, 200, |api| api.write(&grant, write))
    };
    watch("a/");
    watch("z/");
    let before = write(2);
    let copies = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
                  INSERT INTO watchers SELECT is_prefix, substr(name, 1, 1) || i || '/', lapses_at FROM watchers, n";
    server.sql(copies, &[]);
    assert_eq!(write(3), before);
    assert_eq!(rows_in(&server, "watchers"), 1_002);
}

#[test]
fn listing_256_leases_reads_at_most_twice_the_rows_while_500_claimers_wait() {
    let server = metered();
    let leases = names(256);
    server.call("acquire", many(&leases, "holder")).ok();
    let list = |api: &Client| api.get("/v1/leases", &[("limit", "256")]);
    let quiet = rows_read(&server, 200, list);
    let claim = with(&many(&leases, "claimer"), json!({"wait_ms": 1}));
    server.call("claim", claim).refused(409, "held");
    copy_waiter(&server, "claimer", 499);
    assert_eq!(list(&server).ok()["leases"][255]["waiters"], 500);
    let crowded = rows_read(&server, 200, list);
    assert!(crowded <= 2 * quiet, "{crowded} against {quiet}");
}

#[test]
fn a_page_of_leases_stays_cheap_when_every_waiter_wants_other_names() {
    let server = metered();
    let leases = names(256);
    server.call("acquire", many(&leases, "holder")).ok();
    for pair in leases.windows(2).take(100) {
        server.take_place(&many(pair, "pair"));
    }
    server.sql("UPDATE waiters SET lapses_at = lapses_at + 3600000", &[]);
    let rows = rows_read(&server, 200, |api| {
        api.get("/v1/leases", &[("limit", "256")])
    });
    assert!(rows < 10_000, "{rows}");
}

/// The requests that look at more than a page. Each must stop at its own bound.
fn wide_requests(server: &Server, cursor: &str) -> Vec<(&'static str, u64)> {
    let get = |path, query: &[(&str, &str)]| rows_read(server, 200, |api| api.get(path, query));
    let post = |status, operation, body| rows_read(server, status, |api| api.call(operation, body));
    let late = with(&one("lock", "late"), json!({"wait_ms": 1}));
    let quiet = [("prefix", "quiet/"), ("after", cursor), ("limit", "10")];
    vec![
        ("stats", get("/v1/stats", &[])),
        ("metrics", get("/metrics", &[])),
        ("a filter", get("/v1/leases", &[("holder", "nobody")])),
        (
            "holders of a directory",
            get("/v1/holders", &[("lease", "src/")]),
        ),
        (
            "holders by holder",
            get("/v1/holders", &[("holder", "crowd")]),
        ),
        (
            "holders and waiters",
            get("/v1/holders", &[("lease", "lock")]),
        ),
        (
            "a lease and its queue",
            get("/v1/lease", &[("lease", "lock")]),
        ),
        ("a quiet prefix", get("/v1/events", &quiet)),
        ("a refusal", post(409, "acquire", one("lock", "late"))),
        (
            "a refusal of the crowd's holder",
            post(409, "acquire", one("lock", "crowd")),
        ),
        ("joining the queue", post(409, "acquire", late.clone())),
        (
            "leaving it",
            post(200, "leave", json!({"secret": late["secret"]})),
        ),
    ]
}

#[test]
fn wide_requests_read_the_same_rows_among_12_000_and_36_000_of_everything() {
    let server = metered();
    server.hold("lock", "first");
    server.release(&server.hold("quiet/old", "a")).ok();
    let [few, many] = [12_000, 24_000].map(|more| {
        let waiter = unique("waiter");
        server.take_place(&one("lock", &waiter));
        copy_waiter(&server, &waiter, more);
        server.sql("UPDATE waiters SET lapses_at = lapses_at + 3600000", &[]);
        copy_events(&server, "quiet/old", if more > 12_000 { 1 } else { more });
        let cursor = server.get("/v1/events", &[("after", "now")]).ok()["next"].take();
        fill(&server, "src/", more);
        wide_requests(&server, text(&cursor))
    });
    assert_eq!(few, many);
    assert!(many.iter().all(|(_, rows)| *rows < 100_000), "{many:?}");
}

#[test]
fn recover_fences_every_grant_in_its_first_step_and_records_them_in_later_ones() {
    let server = metered();
    fill(&server, "src/", 10_000);
    let last = server.hold("zebra", "a");
    let rest = Fault::d1().tag("recover").skip(1).gate("rest");
    server.probe().inject(rest);
    let recovering = server.tagged("recover").begin("/v1/recover", json!({}));
    eventually("the second step is on its way", || {
        trips_of_tag(&server, "recover") == 2
    });
    assert_eq!(rows_in(&server, "live_leases"), 0);
    server
        .set(&last, json!({"k": 1}))
        .refused(409, "lease_revoked");
    server.probe().open("rest");
    assert_eq!(recovering.answer().ok()["revoked"], 10_001);
    for step in server.probe().trips_of("recover") {
        assert!(step.rows_read() < 100_000, "{}", step.rows_read());
    }
}

#[test]
fn a_standby_writes_at_most_two_rows_for_each_further_call() {
    let server = metered();
    server.hold("leader", "first");
    let standby = one("leader", "standby");
    server.take_place(&standby);
    // Long enough for a poll in the middle of the call.
    let call = with(&standby, json!({"wait_ms": 5_000}));
    let (cost, answer) = measure(&server, &server, |api| api.call("acquire", call));
    answer.refused(409, "held");
    assert!(cost.trips >= 3 && cost.written <= 2, "{cost:?}");
}
