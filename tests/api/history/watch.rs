//! Waiting for events.

use std::sync::atomic::{AtomicBool, Ordering};

use fencepost_support::*;

fn watch(client: &Client, filter: (&str, &str), after: &Value) -> Value {
    client
        .get(
            "/v1/events",
            &[
                filter,
                ("after", text(after)),
                ("wait_ms", "60000"),
                ("limit", "7"),
            ],
        )
        .ok()
}

/// Follows `next` until it has seen `count` events.
fn follow(client: &Client, filter: (&str, &str), mut after: Value, count: usize) -> Vec<Value> {
    let mut seen = Vec::new();
    while seen.len() < count {
        let start = now();
        let page = watch(client, filter, &after);
        assert!(
            page["events"] != json!([]) || (now() - start).as_secs() < 59,
            "events are missing"
        );
        seen.extend_from_slice(items(&page["events"]));
        after = page["next"].clone();
    }
    seen
}

fn cursor_now(client: &Client) -> Value {
    let page = client.get("/v1/events", &[("after", "now")]).ok();
    assert_eq!(page["events"], json!([]));
    page["next"].clone()
}

/// Asserts that a watcher that was already waiting is shown the next grant of `lease`.
fn assert_watcher_sees_a_grant(
    server: &Server,
    filter: (&str, &str),
    lease: &str,
    ready: impl Fn(&str),
) {
    let (tag, after) = (unique("watcher"), cursor_now(server));
    let (seen, grant) = alongside(
        || follow(&server.tagged(&tag), filter, after, 1),
        || {
            ready(&tag);
            server.hold(lease, "a")
        },
    );
    assert_has(&seen[0], naming(&grant));
}

#[test]
fn under_concurrent_writes_each_watcher_sees_each_event_once_and_in_order() {
    const WRITERS: usize = 8;
    const WRITES: usize = 25;
    let (server, dir) = (shared(), directory());
    let after = cursor_now(server);
    let watched = at_once(WRITERS + 3, |i| {
        if i >= WRITERS {
            return follow(
                server,
                ("prefix", &dir),
                after.clone(),
                WRITERS * (WRITES + 2),
            );
        }
        let grant = server.hold(&format!("{dir}{i}"), "writer");
        for seq in 1..=WRITES {
            server
                .set(&with(&grant, json!({"seq": seq})), json!({"k": seq}))
                .ok();
        }
        server.release(&grant).ok();
        Vec::new()
    });

    let recorded = server.history(("prefix", &dir));
    assert!(watched[WRITERS..].iter().all(|seen| *seen == recorded));
    for writer in 0..WRITERS {
        let own = recorded
            .iter()
            .filter(|event| event["lease"] == format!("{dir}{writer}"));
        let seqs: Vec<_> = own.filter_map(|event| event["seq"].as_u64()).collect();
        assert_eq!(seqs, (1..=WRITES as u64).collect::<Vec<_>>());
    }
}

#[test]
fn every_read_gives_a_cursor_that_is_followed_by_the_next_change() {
    let (server, lease) = (shared(), unique("lease"));
    let named = ("lease", lease.as_str());
    let cursors = || {
        let reads = [
            server.get("/v1/lease", &[named]),
            server.get("/v1/leases", &[("prefix", &lease)]),
            server.get("/v1/state", &[named, ("key", "k")]),
            server.get("/v1/state", &[named, ("prefix", "k")]),
        ];
        reads.map(|answer| answer.json["cursor"].clone())
    };
    let while_missing = cursors();
    let grant = server.hold(&lease, "a");
    server.set(&grant, json!({"k": 1})).ok();
    let while_present = cursors();
    server.release(&grant).ok();
    let types_after = |cursor: Value| column(&watch(server, named, &cursor)["events"], "type");
    assert_eq!(
        while_missing.map(types_after),
        [["acquired", "written", "released"]; 4]
    );
    assert_eq!(while_present.map(types_after), [["released"]; 4]);
}

#[test]
fn read_then_watch_neither_misses_nor_repeats_a_racing_write() {
    let (server, lease) = (shared(), unique("lease"));
    let (grant, done) = (server.hold(&lease, "a"), AtomicBool::new(false));
    let put = |seq: u64| {
        server
            .set(&with(&grant, json!({"seq": seq})), json!({"k": seq}))
            .ok()
    };
    put(1);
    let (_, pairs) = alongside(
        || {
            (2..2000)
                .take_while(|_| !done.load(Ordering::Relaxed))
                .map(put)
                .count()
        },
        || {
            let reads: Vec<_> = (0..30).map(|_| server.read_key(&lease, "k").ok()).collect();
            done.store(true, Ordering::Relaxed);
            reads
        },
    );
    put(number(&server.read_key(&lease, "k").ok()["seq"]) + 1);
    for read in pairs {
        let next = watch(server, ("lease", &lease), &read["cursor"]);
        assert_eq!(next["events"][0]["seq"], number(&read["value"]) + 1);
    }
}

#[test]
fn a_wait_that_times_out_gives_a_cursor_that_misses_nothing() {
    let (server, lease) = (shared(), unique("lease"));
    let grant = server.hold(&lease, "a");
    let idle = server
        .get(
            "/v1/events",
            &[("lease", &lease), ("after", "now"), ("wait_ms", "200")],
        )
        .ok();
    assert_has(&idle, json!({"events": [], "more": false}));
    server.release(&grant).ok();
    assert_eq!(
        column(
            &watch(server, ("lease", &lease), &idle["next"])["events"],
            "type"
        ),
        ["released"]
    );
}

#[test]
fn the_bell_wakes_watchers_of_a_name_of_a_prefix_and_of_everything() {
    let server = Server::builder().probe().start();
    for (parameter, length) in [("lease", None), ("prefix", Some(10)), ("prefix", Some(0))] {
        assert_beats_the_poll(|| {
            let lease = unique("lease");
            let filter = (parameter, &lease[..length.unwrap_or(lease.len())]);
            assert_watcher_sees_a_grant(&server, filter, &lease, |tag| until_parked(&server, tag));
        });
    }
}

#[test]
fn a_watcher_polls_when_the_bell_is_unbound() {
    let server = Server::builder()
        .probe()
        .no_bell()
        .var("GROUP_COMMIT", "off")
        .start();
    assert_watcher_sees_a_grant(&server, ("lease", "a"), "a", |tag| {
        eventually("the watcher has looked once", || {
            server
                .probe()
                .trips_of(tag)
                .iter()
                .any(|trip| trip.committed)
        });
    });
}

#[test]
fn a_watcher_is_not_woken_by_other_leases_and_polls_slowly_when_the_bell_fails() {
    let server = traced();
    for failing in [false, true] {
        if failing {
            server
                .probe()
                .inject(Fault::bell().error("Durable Object reset").always());
        }
        let (lease, start) = (unique("lease"), now());
        assert_watcher_sees_a_grant(&server, ("lease", &lease), &lease, |tag| {
            until_parked(&server, tag);
            for _ in 0..10 {
                server.hold(&unique("other"), "a");
                sleep_ms(100);
            }
            assert!(trips_of_tag(&server, tag) <= polls_since(start));
        });
    }
}
