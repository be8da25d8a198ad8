//! The table of costs on the operations page is what D1 reports.

use super::workload::Meter;
use fencepost_support::tables::{DAY_MS, age, copy_lease};
use fencepost_support::*;

const LEASES: u64 = 1_000;

fn cron_cost(server: &Server) -> Cost {
    server.probe().reset();
    server.cron();
    cost_of_tag(server, "cron")
}

/// Clean-up when it has nothing to do, when it has only live leases to look at, and over the life
/// of one-off leases that were each acquired, written once and released.
fn cleanup_costs(server: &Server) -> Vec<(String, Cost)> {
    let idle = cron_cost(server);
    let grant = server.hold("task", "a");
    server
        .post(
            "/v1/write",
            with(&grant, json!({"set": {"k": 1}, "then": "release"})),
        )
        .ok();
    copy_lease(server, "task", LEASES - 1);
    let mut leases = Cost {
        trips: 0,
        read: 0,
        written: 0,
    };
    for days in [0, 2, 6] {
        age(server, days * DAY_MS);
        let run = cron_cost(server);
        leases.read += run.read;
        leases.written += run.written;
    }
    server.hold("live", "a");
    copy_lease(server, "live", 99);
    server.cron();
    vec![
        ("Clean-up run, idle".to_owned(), idle),
        (
            "Clean-up run, 100 leases held".to_owned(),
            cron_cost(server),
        ),
        (
            "Clean-up of 1,000 one-off leases, in all".to_owned(),
            leases,
        ),
    ]
}

#[test]
fn the_operations_page_shows_the_measured_rows() {
    let server = metered();
    let cleanup = cleanup_costs(&server);
    let mut meter = Meter::new(&server, &["jobs/"]);
    meter.everyday("jobs/");
    meter.waiting("jobs/task");
    meter.task_life("jobs/queue/", "1");

    let row = |(label, cost): &(String, Cost)| {
        format!("| {label} | {} | {} |\n", cost.read, cost.written)
    };
    let table: String = meter.costs.iter().chain(&cleanup).map(row).collect();
    let page = std::fs::read_to_string(root().join("docs/guides/operations.md")).unwrap();
    assert!(
        page.contains(&table),
        "docs/guides/operations.md should show, and reckon with:\n{table}"
    );
}
