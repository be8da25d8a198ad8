//! Large requests take turns, and small ones go past them.

use fencepost_support::*;

use super::probed;

const FLOOD: usize = 12;

/// Sends a flood that the database is slow to answer, and checks what becomes of it and of a bystander.
fn assert_shed(server: &Server, request: impl Fn(&Client, usize) -> Answer + Sync) -> Vec<Answer> {
    let (bystander, probe) = (server.grant(), server.probe());
    probe.inject(Fault::d1().tag("flood").gate("database").always());
    let flood = || at_once(FLOOD, |number| request(&server.tagged("flood"), number));
    let (answers, ()) = alongside(flood, || {
        eventually("the excess has been turned away", || {
            let invocations = probe.invocations();
            invocations
                .iter()
                .filter(|it| it.status == Some(429))
                .count()
                == FLOOD - 4
        });
        assert_eq!(probe.trips_of("flood").len(), 4);
        server.call("renew", proof(&bystander)).ok();
        server.set(&bystander, json!({"k": 1})).ok();
        server.release(&bystander).ok();
        probe.open("database");
    });
    for answer in answers.iter().filter(|answer| answer.status != 200) {
        answer.refused(429, "rate_limited");
        assert_eq!(answer.header("retry-after"), Some("1"));
    }
    answers
}

#[test]
fn a_flood_of_large_writes_is_shed_and_changes_nothing() {
    let (server, _) = probed();
    let grant = server.grant();
    let value = "v".repeat(100_000);
    let write = |api: &Client, key: usize| api.set(&grant, json!({key.to_string(): value}));
    for (key, answer) in assert_shed(&server, write).iter().enumerate() {
        assert_eq!(
            server.entry(&grant, &key.to_string()).status == 200,
            answer.status == 200
        );
    }
    write(&server, FLOOD).ok();
}

#[test]
fn a_flood_of_pages_is_shed() {
    let (server, _) = probed();
    assert_shed(&server, |api, _| {
        api.get("/v1/state", &[("lease", "board")])
    });
}

#[test]
fn pages_that_the_database_keeps_up_with_are_all_served() {
    let (server, _) = probed();
    for answer in at_once(48, |_| server.get("/v1/leases", &[])) {
        answer.ok();
    }
}
