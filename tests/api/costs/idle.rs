//! What it costs to wait all day.

use fencepost_support::*;

use crate::tasks::Queue;

const CALL_MS: u64 = 60_000;
const DAY_MS: u64 = 86_400_000;

#[test]
#[ignore = "slow"]
fn a_standby_and_an_idle_worker_read_at_most_300_000_rows_a_day() {
    let server = metered();
    let agent = server.scoped("write", &["app/"]);
    server.hold("app/leader", "leader");
    let standbys = ["first", "second", "third"].map(|name| (name, one("app/leader", name)));
    for (_, request) in &standbys {
        server.take_place(request);
    }
    let busy = Queue::at(&server, "app/busy/");
    busy.add(json!([{"id": "running"}, {"id": "later", "delay_ms": DAY_MS}]))
        .ok();
    busy.try_claim(json!({"ttl_ms": 600_000})).ok();
    let claim =
        |queue| json!({"queue": queue, "holder": "worker", "secret": unique("secret-of-a-worker")});
    let workers = [("empty", claim("app/empty/")), ("busy", claim("app/busy/"))];

    let calls = (standbys.iter().map(|it| (it, "acquire", "held")))
        .chain(workers.iter().map(|it| (it, "claim", "no_task")));
    let calls: Vec<_> = calls.collect();
    at_once(calls.len(), |index| {
        let ((tag, request), route, code) = calls[index];
        let (call, started) = (with(request, json!({"wait_ms": CALL_MS})), now());
        agent.tagged(tag).call(route, call).refused(409, code);
        assert!((now() - started).as_millis() as u64 >= CALL_MS - 1000);
    });
    for ((tag, _), ..) in calls {
        let trips = server.probe().trips_of(tag);
        let rows: Vec<u64> = trips.iter().map(|trip| trip.rows_read()).collect();
        let a_day = rows.iter().sum::<u64>() * DAY_MS / CALL_MS;
        println!("{tag}: {a_day} rows a day, {rows:?}");
        assert!((1..=300_000).contains(&a_day), "{tag}: {rows:?}");
    }
}

#[test]
fn a_standby_makes_no_full_attempt_while_a_leader_with_a_short_ttl_renews() {
    let server = traced();
    let leader = server.acquire("leader", "leader", 4000);
    let standby = Waiter::acquiring(&server.tagged("standby"), one("leader", "standby"));
    until_parked(&server, "standby");
    server.probe().reset();
    for _ in 0..16 {
        server.present("renew", &leader, json!({})).ok();
        sleep_ms(500);
    }
    let trips = server.probe().trips_of("standby");
    let statements: Vec<_> = trips.iter().map(|trip| trip.statements.len()).collect();
    assert!(statements.len() >= 2, "{statements:?}");
    assert!(statements.iter().all(|count| *count == 1), "{statements:?}");
    assert_eq!(standby.grant()["previous"]["ended"], "expired");
}
