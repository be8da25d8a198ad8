//! Each operation, and each page of a list, reads the same rows however large the tables are.

use super::workload::Meter;
use fencepost_support::tables::{copy_api_key, copy_events, copy_keys, copy_lease, rows_in};
use fencepost_support::*;

/// Adds `count` rows of each kind: live and ended leases, one lease's keys and events, and API keys.
fn grow(server: &Server, round: &str, count: u64) {
    for (stem, ends) in [("crowd/live", false), ("other/ended", true)] {
        let lease = format!("{stem}-{round}");
        let grant = server.hold(&lease, "crowd");
        server.set(&grant, json!({"k": 1})).ok();
        if ends {
            server.release(&grant).ok();
        }
        copy_lease(server, &lease, count);
    }
    let name = format!("a-key-{round}");
    server
        .post(
            "/v1/keys",
            json!({"name": name, "role": "read", "prefixes": ["crowd/"]}),
        )
        .ok();
    copy_api_key(server, &name, count);
    if round == "a" {
        server
            .set(&server.hold("other/busy", "busy"), json!({"k": 1}))
            .ok();
    }
    // Copying multiplies what is there, so the later round takes fewer copies to get as far.
    let (keys, events) = if round == "a" {
        (count, count)
    } else {
        (count / 500, count / 500)
    };
    copy_keys(server, "other/busy", keys, round);
    copy_events(server, "other/busy", events);
}

fn lists(meter: &mut Meter) {
    let lists: [(&str, &[(&str, &str)]); 8] = [
        ("leases", &[]),
        ("leases", &[("prefix", "other/ended")]),
        ("leases", &[("status", "held")]),
        ("leases", &[("holder", "crowd")]),
        ("state", &[("lease", "other/busy")]),
        ("events", &[]),
        ("events", &[("lease", "other/busy")]),
        ("keys", &[]),
    ];
    for (route, filter) in lists {
        let mut after = String::new();
        for page in 1..=3 {
            let query = [filter, &[("after", &after)]].concat();
            let answer = meter.get(&format!("page {page} of {route} {filter:?}"), route, &query);
            after = text(&answer["next"]).to_owned();
        }
    }
    meter.get(
        "newest events",
        "events",
        &[("lease", "other/busy"), ("last", "100")],
    );
    meter.get("events from now", "events", &[("after", "now")]);
}

fn costs(server: &Server, dir: &str) -> Vec<(String, Cost)> {
    let mut meter = Meter::new(server, &["crowd/", "other/", "main/"]);
    meter.everyday(dir);
    meter.occasional(dir);
    meter.waiting(&format!("{dir}task"));
    for passing in ["waiters", "wants", "watchers"] {
        server.sql(&format!("DELETE FROM {passing}"), &[]);
    }
    meter.costs
}

fn list_costs(server: &Server) -> Vec<(String, Cost)> {
    let mut meter = Meter::new(server, &["crowd/", "other/"]);
    lists(&mut meter);
    meter.costs
}

#[test]
#[ignore = "slow"]
fn operations_and_pages_cost_the_same_with_100_000_rows_as_with_1_000() {
    let server = metered();
    grow(&server, "a", 500);
    let small = [list_costs(&server), costs(&server, "main/1/")].concat();
    grow(&server, "b", 50_000);
    for table in ["leases", "grants", "state", "events"] {
        assert!(rows_in(&server, table) > 100_000, "{table}");
    }
    let large = [list_costs(&server), costs(&server, "main/2/")].concat();
    let differing: Vec<_> = small
        .iter()
        .zip(&large)
        .filter(|(small, large)| small != large)
        .collect();
    assert!(differing.is_empty(), "{differing:#?}");
    for (label, cost) in large {
        let is_rare = ["replay", "inherit", "Join a queue"].contains(&&*label);
        assert_eq!(cost.trips, 1 + usize::from(is_rare), "{label}");
        assert!(cost.read > 0, "{label}");
    }
}
