//! Clean-up with more to do than one run allows.

use fencepost_support::tables::{DAY_MS, HOUR_MS, age, copy_lease, rows_in, rows_kept};
use fencepost_support::*;

#[test]
#[ignore = "slow"]
fn a_hundred_thousand_one_off_names_go_in_bounded_steps_and_tokens_still_rise() {
    let server = metered();
    let when_new = rows_kept(&server);
    // With the counter ahead of the clock, only the counter can keep the next token higher.
    let floor = number(&server.get("/v1/stats", &[]).ok()["now"]) * 1000 + HOUR_MS * 1000;
    server
        .post("/v1/recover", json!({"token_floor": floor}))
        .ok();
    let grant = server.hold("job", "a");
    server
        .post(
            "/v1/write",
            with(&grant, json!({"delete": ["scratch"], "then": "release"})),
        )
        .ok();
    copy_lease(&server, "job", 100_000);
    assert_eq!(
        server.event_types("job-0100000"),
        ["acquired", "written", "released"]
    );
    age(&server, 8 * DAY_MS);

    let mut runs = 0;
    while rows_in(&server, "events") + rows_in(&server, "leases") > 1 {
        runs += 1;
        assert!(
            runs <= 2,
            "{} rows are left after two runs",
            rows_kept(&server)
        );
        server.probe().reset();
        server.cron();
        let steps = server.probe().trips_of("cron");
        assert!(
            (1..=50).contains(&steps.len()),
            "{} queries in one run",
            steps.len()
        );
        for step in steps {
            let (read, written) = (step.rows_read(), step.rows_written());
            assert!(
                read < 400_000 && written < 50_000,
                "a step read {read} rows and wrote {written}"
            );
        }
    }
    assert_eq!(rows_kept(&server), when_new);
    assert!(number(&server.hold("job", "b")["token"]) > number(&grant["token"]));
}

#[test]
fn the_sweep_finds_an_expiry_behind_more_live_leases_than_one_step_covers() {
    let server = Server::start();
    server.hold("busy", "a");
    copy_lease(&server, "busy", 25_000);
    server.expired_grant("last", "a");
    server.cron();
    assert_eq!(server.event_types("last"), ["acquired", "expired"]);
    assert_eq!(rows_in(&server, "live_leases"), 25_001);
}

#[test]
fn a_run_that_fails_midway_is_made_up_for_by_the_next() {
    let server = traced();
    server.release(&server.hold("job", "a")).ok();
    copy_lease(&server, "job", 9_000);
    age(&server, 8 * DAY_MS);
    server.probe().inject(
        Fault::d1()
            .tag("cron")
            .error("Network connection lost")
            .after_commit()
            .skip(1),
    );
    server.cron();
    server.cron();
    assert_eq!(rows_in(&server, "leases"), 0);
    let totals = server.get("/v1/stats", &[]).ok()["service"]["events_total"].clone();
    assert_has(&totals, json!({"acquired": 9_001, "released": 9_001}));
}
