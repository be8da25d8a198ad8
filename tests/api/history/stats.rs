//! `GET /v1/stats` and `GET /metrics`.

use std::collections::BTreeMap;

use fencepost_support::tables::{DAY_MS, age, copy_lease};
use fencepost_support::*;

fn stats(client: &Client) -> Value {
    client.get("/v1/stats", &[]).ok()
}

/// The samples of `/metrics`, after a strict check of Prometheus' text format.
fn metrics(client: &Client) -> BTreeMap<String, f64> {
    let answer = client.get("/metrics", &[]);
    assert_eq!(answer.status, 200);
    assert!(
        answer
            .header("content-type")
            .unwrap()
            .starts_with("text/plain; version=0.0.4")
    );
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    let (mut samples, mut families) = (BTreeMap::new(), Vec::new());
    for family in answer
        .text
        .strip_prefix("# HELP ")
        .unwrap()
        .strip_suffix('\n')
        .unwrap()
        .split("\n# HELP ")
    {
        let mut lines = family.split('\n');
        let (name, help) = lines.next().unwrap().split_once(' ').unwrap();
        assert!(
            is_name(name) && name.starts_with("fencepost_") && !help.is_empty(),
            "{family}"
        );
        assert!(!families.contains(&name), "{name} is declared twice");
        families.push(name);
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        assert_eq!(lines.next(), Some(&*format!("# TYPE {name} {kind}")));
        for line in lines {
            let (series, value) = line.rsplit_once(' ').unwrap();
            let labels = series
                .strip_prefix(name)
                .expect("a sample follows its own declaration");
            let is_label = |label: &str| {
                let parts = label.split_once("=\"");
                parts.is_some_and(|(name, value)| is_name(name) && !value.contains(['"', '\\']))
            };
            let well_formed = (labels.strip_prefix('{'))
                .and_then(|inner| inner.strip_suffix("\"}"))
                .is_some_and(|inner| inner.split("\",").all(is_label));
            assert!(labels.is_empty() || well_formed, "{line}");
            assert_eq!(
                samples.insert(series.to_owned(), value.parse().unwrap()),
                None,
                "{line}"
            );
        }
    }
    samples
}

/// Under `dir`: two leases held, one overdue, one waiter for both, and one fenced write.
fn set_scene(server: &Server, dir: &str) -> Waiter {
    server.expired_grant(&format!("{dir}overdue"), "a");
    let held = [format!("{dir}a"), format!("{dir}b")];
    server.post("/v1/acquire", many(&held, "a")).ok();
    let stale = server.hold(&format!("{dir}ended"), "a");
    server.release(&stale).ok();
    server
        .set(&stale, json!({"k": 1}))
        .refused(409, "lease_released");
    Waiter::acquiring(server, many(&held, "waiter"))
}

#[test]
fn stats_count_leases_waiters_and_fenced_writes() {
    let server = Server::start();
    let _waiter = set_scene(&server, "");
    let figures = stats(&server);
    assert_has(
        &figures,
        json!({"leases_held": 2, "leases_overdue": 1, "waiters": 1, "writes_fenced": 1}),
    );
    let now = number(&figures["now"]);
    let lease = server.read_lease("a");
    assert_eq!(
        figures["longest_hold_ms"],
        now - number(&lease["acquired_at"])
    );
    assert_eq!(
        figures["longest_wait_ms"],
        now - number(&lease["queue"][0]["since"])
    );
    assert_has(
        &figures["service"],
        json!({"events_kept": 6, "cleanup_backlog": 6, "cleaned_at": null}),
    );
    assert_has(
        &figures["service"]["events_total"],
        json!({"acquired": 4, "released": 1, "fenced": 1}),
    );
    assert!(number(&figures["service"]["database_bytes"]) > 0);
}

#[test]
fn metrics_are_valid_text_with_the_same_figures() {
    let server = Server::start();
    assert_eq!(metrics(&server)["fencepost_leases_held"], 0.0);
    let _waiter = set_scene(&server, "");
    let samples = metrics(&server);
    for (series, value) in [
        ("fencepost_leases_held", 2.0),
        ("fencepost_leases_overdue", 1.0),
        ("fencepost_waiters", 1.0),
        ("fencepost_writes_fenced_total", 1.0),
        ("fencepost_events_total{type=\"acquired\"}", 4.0),
    ] {
        assert_eq!(samples.get(series), Some(&value), "{series}");
    }
}

#[test]
fn the_operations_page_names_every_metric_and_no_other() {
    let server = Server::start();
    server.hold("a", "a");
    server
        .call("tasks", json!({"queue": "q/", "tasks": [{"id": "1"}]}))
        .ok();
    server.cron();
    let family = |text: &str| {
        text.split(|c: char| c != '_' && !c.is_ascii_lowercase())
            .next()
            .map(str::to_owned)
    };
    let served: std::collections::BTreeSet<_> = metrics(&server)
        .keys()
        .filter_map(|series| family(series))
        .collect();
    let page = std::fs::read_to_string(root().join("docs/guides/operations.md")).unwrap();
    let named = page
        .match_indices("fencepost_")
        .filter_map(|(at, _)| family(&page[at..]))
        .collect();
    assert_eq!(served, named);
}

#[test]
fn a_scoped_key_gets_figures_for_its_prefixes_only() {
    let (mine, theirs) = (directory(), directory());
    let _waiters = [&mine, &theirs].map(|dir| set_scene(shared(), dir));
    let agent = shared().scoped("read", &[&mine]);
    let expected = json!({"leases_held": 2, "leases_overdue": 1, "waiters": 1, "writes_fenced": 1, "service": null});
    assert_has(&stats(&agent), expected);
    let samples = metrics(&agent);
    assert_eq!(samples["fencepost_leases_held"], 2.0);
    assert!(
        !samples
            .keys()
            .any(|series| series.starts_with("fencepost_events"))
    );
}

#[test]
fn totals_do_not_fall_when_clean_up_trims_history() {
    let server = Server::start();
    drop(set_scene(&server, ""));
    server.cron();
    let before = stats(&server);
    age(&server, 8 * DAY_MS);
    server.cron();
    let after = stats(&server);
    assert_eq!(after["writes_fenced"], 1);
    let totals = &before["service"]["events_total"];
    assert_has(
        &after["service"],
        json!({"events_total": totals, "events_kept": 0, "cleanup_backlog": 0}),
    );
    assert!(number(&after["service"]["cleaned_at"]) >= number(&before["now"]));
}

#[test]
fn a_counter_ahead_of_the_clock_shows_as_token_lead() {
    let server = Server::start();
    let floor = (number(&stats(&server)["now"]) + DAY_MS) * 1000;
    server
        .post("/v1/recover", json!({"token_floor": floor}))
        .ok();
    // Each statement reads the clock anew, so the lead's instant lies between its neighbours'.
    let [before, figures, after] = [(); 3].map(|()| stats(&server));
    assert_eq!(figures["service"]["last_token"], floor);
    let at = floor / 1000 - number(&figures["service"]["token_lead_ms"]);
    assert!((number(&before["now"])..=number(&after["now"])).contains(&at));
}

#[test]
fn rows_read_do_not_grow_with_ended_leases_state_or_history() {
    let server = metered();
    server.hold("live", "a");
    let readers = [Client::clone(&server), server.scoped("read", &["live"])];
    let costs_after_growing = |lease: &str, count| {
        let grant = server.hold(lease, "a");
        server
            .post(
                "/v1/write",
                with(&grant, json!({"set": {"k": 1}, "then": "complete"})),
            )
            .ok();
        server
            .set(&grant, json!({"late": 1}))
            .refused(409, "lease_completed");
        copy_lease(&server, lease, count);
        eventually("clean-up has caught up", || {
            server.cron();
            stats(&server)["service"]["cleanup_backlog"] == 0
        });
        let cost = |reader, path| measure(&server, reader, |reader| reader.get(path, &[]).status).0;
        readers
            .each_ref()
            .map(|reader| ["/v1/stats", "/metrics"].map(|path| cost(reader, path)))
    };
    let small = costs_after_growing("small", 10);
    assert_eq!(costs_after_growing("wide", 10_000), small);
}
