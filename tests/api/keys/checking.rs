//! How keys are checked, stored, rotated and limited.

use fencepost_support::tables::table_names;
use fencepost_support::*;

use crate::tasks::Queue;

const NEW_ROOT: &str = "a-new-root-key-for-this-test";

fn delete(server: &Server, key: &Value) {
    server
        .delete(&format!("/v1/keys/{}", text(&key["id"])))
        .ok();
}

#[test]
fn a_made_up_or_altered_key_is_refused_without_a_query() {
    let server = traced();
    let key = text(&server.mint("read", &["mine/"])["key"]).to_owned();
    let altered = (0..key.len()).map(|at| {
        let other = if &key[at..=at] == "A" { "Q" } else { "A" };
        format!("{}{other}{}", &key[..at], &key[at + 1..])
    });
    let others = [
        unique("made-up"),
        format!("{key}A"),
        key[..key.len() - 1].to_owned(),
        format!("{}x", server.key()),
    ];
    server.probe().reset();
    for forged in altered.chain(others) {
        server
            .with_key(&forged)
            .get("/v1/leases", &[])
            .refused(401, "unauthorized");
    }
    assert_eq!(server.probe().trips().len(), 0);
    server.with_key(&key).get("/v1/leases", &[]).ok();
    assert_eq!(server.probe().trips().len(), 1);
}

#[test]
fn a_deleted_key_fails_on_its_next_request_and_the_check_adds_no_round_trip() {
    let server = metered();
    let key = server.mint("write", &["mine/"]);
    let agent = server.with_key(text(&key["key"]));
    let grant = agent.hold("mine/a", "a");
    let attempt = |name: &str| {
        let (cost, answer) = measure(&server, &agent, |agent| agent.set(&grant, json!({name: 1})));
        (answer.status, cost.trips)
    };
    assert_eq!(attempt("before"), (200, 1));
    delete(&server, &key);
    assert_eq!(attempt("after"), (401, 1));
    server.read_key("mine/a", "after").refused(404, "not_found");
}

#[test]
fn a_key_deleted_while_it_waits_is_not_granted_the_lease() {
    let (server, lease) = (shared(), unique("lease"));
    let (key, grant) = (
        server.mint("write", &[&lease]),
        server.hold(&lease, "first"),
    );
    let waiter = Waiter::acquiring(
        &server.with_key(text(&key["key"])),
        one(&lease, "dismissed"),
    );
    delete(server, &key);
    server.release(&grant).ok();
    waiter.answer().refused(401, "unauthorized");
    assert_eq!(server.read_lease(&lease)["holder"], "first");
}

#[test]
fn a_key_deleted_while_it_waits_for_a_task_is_not_given_one() {
    let (server, queue) = (shared(), Queue::empty());
    let key = server.mint("write", &[&queue.name]);
    let agent = server.with_key(text(&key["key"]));
    let worker = Waiter::start(&agent, "/v1/claim", queue.request(json!({})));
    sleep_ms(100);
    delete(server, &key);
    queue.add(json!([{"id": "a"}])).ok();
    worker.answer().refused(401, "unauthorized");
    queue.assert_counts(json!({"ready": 1}));
}

#[test]
fn no_key_or_secret_is_in_the_database_its_queries_the_bell_or_the_log() {
    let server = traced();
    let key = server.mint("write", &["mine/"]);
    let agent = server.with_key(text(&key["key"]));
    let (grant, waiting) = (agent.hold("mine/a", "a"), one("mine/a", "b"));
    agent.set(&grant, json!({"k": 1})).ok();
    let _waiter = Waiter::acquiring(&agent.tagged("waiter"), waiting.clone());
    until_parked(&server, "waiter");
    agent.try_hold("theirs/a", "a").refused(403, "forbidden");
    eventually("the refusal is logged", || {
        server.logs().concat().contains("forbidden")
    });

    let rows: Vec<_> = table_names(&server)
        .iter()
        .map(|table| server.sql(&format!("SELECT * FROM {table}"), &[]))
        .collect();
    let probe = server.probe();
    let seen = format!(
        "{rows:?}{:?}{:?}{:?}",
        probe.trips(),
        probe.bells(),
        server.logs()
    );
    assert!(seen.contains(text(&key["name"])));
    let scoped_key = text(&key["key"]);
    let signature = &scoped_key[scoped_key.len() - 20..];
    for secret in [
        server.key(),
        signature,
        text(&grant["secret"]),
        text(&waiting["secret"]),
    ] {
        assert!(!seen.contains(secret), "{secret} is kept in the clear");
    }
}

#[test]
fn a_routine_rotation_keeps_scoped_keys_and_retires_the_old_root() {
    let server = Server::start();
    let old_agent = server.scoped("write", &["mine/"]);
    let grant = old_agent.hold("mine/a", "a");
    let previous = format!("an-even-older-root-key {}", server.key());
    server.restart_with(&[("ADMIN_KEY", NEW_ROOT), ("PREVIOUS_ADMIN_KEYS", &previous)]);
    server.get("/v1/whoami", &[]).refused(401, "unauthorized");
    old_agent.set(&grant, json!({"k": 1})).ok();

    let new_agent = server.with_key(NEW_ROOT).scoped("write", &["mine/"]);
    server.restart_with(&[("PREVIOUS_ADMIN_KEYS", "")]);
    old_agent
        .get("/v1/whoami", &[])
        .refused(401, "unauthorized");
    new_agent.set(&grant, json!({"other": 1})).ok();
}

#[test]
fn a_rotation_after_a_leak_ends_every_scoped_key_and_leaves_them_listed() {
    let server = Server::start();
    let key = server.mint("admin", &[""]);
    server.restart_with(&[("ADMIN_KEY", NEW_ROOT)]);
    server
        .with_key(text(&key["key"]))
        .get("/v1/whoami", &[])
        .refused(401, "unauthorized");
    let listed = server.with_key(NEW_ROOT).get("/v1/keys", &[]).ok();
    assert_eq!(column(&listed["keys"], "id"), [text(&key["id"])]);
}

#[test]
fn a_principal_over_its_rate_gets_429_without_a_query_and_others_go_on() {
    let server = workerd::builder().probe().rate_limit(5).start();
    let [greedy, modest] = [(); 2].map(|()| server.scoped("read", &[""]));
    let mut tries =
        (0..100).map(|_| measure(&server, &greedy, |agent| agent.get("/v1/leases", &[])));
    assert!(
        tries
            .by_ref()
            .take(5)
            .all(|(_, answer)| answer.status == 200)
    );
    let (cost, limited) = tries
        .find(|(_, answer)| answer.status != 200)
        .expect("a limit");
    assert!(
        limited
            .header("retry-after")
            .unwrap()
            .parse::<u32>()
            .unwrap()
            > 0
    );
    limited.refused(429, "rate_limited");
    assert_eq!(cost.trips, 0);
    modest.get("/v1/leases", &[]).ok();
}
