//! No step reads more as the database grows.

use fencepost_support::tables::{copy_keys, copy_lease, copy_task};
use fencepost_support::*;

use super::Backup;
use crate::tasks::Queue;

/// The most rows that each kind of step reads, under a prefix with `count` of everything.
fn rows_read(server: &Server, prefix: &str, count: u64) -> Vec<(&'static str, u64)> {
    let name = |rest: &str| format!("{prefix}{rest}");
    let done = server.hold(&name("done"), "a");
    server.set(&done, json!({"k": 1})).ok();
    server.complete(&done);
    copy_lease(server, &name("done"), count);
    copy_keys(server, &name("done"), count, "");
    let tasks = json!([{"id": "a"}, {"id": "b", "after": ["a"]}]);
    Queue::at(server, &name("q/")).add(tasks).ok();
    copy_task(server, &name("q/b"), count);

    let mut costs = Vec::new();
    let mut step = |what, call: &dyn Fn(&Client) -> Answer| {
        let (cost, answer) = measure(server, server, call);
        costs.push((what, cost.read));
        answer.json
    };
    let first = step("first page", &|api| {
        api.get("/v1/backup", &[("prefix", prefix), ("limit", "50")])
    });
    let mut cursors = vec![first["next"].clone()];
    let backup = Backup::take(server, Some(prefix), 5000, |page| {
        cursors.push(page["next"].clone());
    });
    let page = |api: &Client, after: &Value| {
        let query = [("prefix", prefix), ("limit", "50"), ("after", text(after))];
        api.get("/v1/backup", &query)
    };
    let later = cursors
        .iter()
        .map(|after| measure(server, server, |api| page(api, after).ok()));
    let most = later.map(|(cost, _)| cost.read).max().unwrap();
    step("close", &|api| api.call("close", json!({"prefix": prefix})));
    step("refused start", &|api| backup.start(api, prefix, false));
    step("start", &|api| backup.start(api, prefix, true));
    while backup.start(server, prefix, true).ok()["more"] == true {}
    step("part", &|api| backup.send(api, prefix, 0));
    costs.push(("later page", most));
    costs
}

#[test]
fn each_step_costs_the_same_with_three_times_the_data() {
    let server = metered();
    let (small, large) = (
        rows_read(&server, "a/", 2100),
        rows_read(&server, "b/", 6300),
    );
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        assert!(large <= small + 200, "{what}: {small} rows, then {large}");
    }
}
