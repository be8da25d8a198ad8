//! A deploy uploads the Worker before it migrates, and callers must be able to ride that out.

use fencepost_support::tables::{migrations, table_names};
use fencepost_support::*;

fn every_row(server: &Server) -> Vec<Vec<Value>> {
    let rows = |table: &String| server.sql(&format!("SELECT * FROM {table}"), &[]);
    table_names(server).iter().map(rows).collect()
}

#[test]
fn on_each_earlier_schema_a_request_changes_nothing_and_may_be_resent() {
    let under_a_grant = |mut more: Value| {
        (more["lease"], more["token"]) = (json!("q/1"), json!(1));
        more["secret"] = json!("the-secret-of-a-grant");
        more
    };
    let acquire = json!({"lease": "a", "holder": "a", "secret": "a-secret-of-its-own"});
    let claim = json!({"queue": "q/", "holder": "a", "secret": "another-secret-of-its-own", "wait_ms": 1000});
    let requests = [
        ("acquire", acquire.clone()),
        ("claim", claim),
        ("tasks", json!({"queue": "q/", "tasks": [{"id": "1"}]})),
        ("renew", under_a_grant(json!({}))),
        ("write", under_a_grant(json!({"set": {"k": 1}}))),
        (
            "commit",
            json!({"writes": [under_a_grant(json!({"set": {"k": 1}}))]}),
        ),
        ("fail", under_a_grant(json!({"error": "no"}))),
        ("suspend", under_a_grant(json!({}))),
        ("release", under_a_grant(json!({}))),
        ("leave", json!({"secret": "a-secret-that-waits"})),
        ("queues", json!({"queue": "q/", "paused": true})),
        ("tasks/purge", json!({"queue": "q/"})),
    ];

    let server = Server::builder().no_migrate().start();
    let migrations = migrations();
    let ((last, last_sql), earlier) = migrations.split_last().unwrap();
    for (name, sql) in earlier {
        server.apply(name, sql);
        let before = every_row(&server);
        for (route, request) in &requests {
            let answer = server.call(route, request.clone());
            let problem = answer.refused(503, "unavailable");
            assert_eq!(problem["safe_to_resend"], true, "{route} on {name}");
            assert_eq!(answer.header("retry-after").unwrap(), "1");
        }
        assert_eq!(every_row(&server), before, "on {name}");
    }
    server.apply(last, last_sql);
    assert_eq!(server.call("acquire", acquire).ok()["replayed"], false);
}
