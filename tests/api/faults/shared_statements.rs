//! Like operations in one transaction share statements, and come out as they would in turn.

use fencepost_support::*;

use super::probed_on;
use super::writers::{slow_down, until_shared};

fn grouping() -> (Server, Probe) {
    probed_on(Server::builder().var("GROUP_COMMIT", "on"))
}

/// The statuses and bodies of a batch, and how many statements it took.
fn batch(server: &Server, ops: &[Value]) -> (Vec<Value>, usize) {
    server.probe().reset();
    let results = server.call("batch", json!({"ops": ops})).ok()["results"].take();
    (
        column(&results, "body"),
        server.probe().trips()[0].statements.len(),
    )
}

fn fill(server: &Server, queue: &str, count: usize) {
    let tasks: Value = (0..count)
        .map(|id| json!({"id": id, "payload": id}))
        .collect();
    server
        .call("tasks", json!({"queue": queue, "tasks": tasks}))
        .ok();
}

fn claim(queue: &str, worker: usize) -> Value {
    let holder = format!("worker-{worker}");
    json!({"queue": queue, "holder": holder, "ttl_ms": LONG_MS + worker as u64, "meta": worker, "secret": fresh_secret()})
}

#[test]
fn writes_under_one_grant_share_statements_unless_they_share_a_key() {
    let (server, _) = grouping();
    let grant = server.grant();
    let write = |key: &str, seq: u64| {
        with(
            &grant,
            json!({"op": "write", "seq": seq, "set": {key: seq}}),
        )
    };
    let (_, alone) = batch(&server, &[write("a", 5)]);
    let (bodies, statements) = batch(&server, &[write("a", 4), write("b", 1), write("c", 1)]);
    assert_eq!(statements, alone);
    assert_eq!(
        column(&bodies.into(), "code"),
        [json!("seq_used"), Value::Null, Value::Null]
    );
    let (_, statements) = batch(&server, &[write("b", 3), write("b", 2)]);
    assert_eq!(statements, 2 * alone);
    assert_eq!(server.state(&grant), json!({"a": 5, "b": 3, "c": 1}));
}

#[test]
fn writes_that_find_their_grant_expired_record_that_once() {
    let (server, _) = grouping();
    let grant = server.lapsed_grant();
    let write = |key: &str| with(&grant, json!({"op": "write", "set": {key: 1}}));
    batch(&server, &[write("a"), write("b")]);
    assert_eq!(
        server.event_types(lease_of(&grant)),
        ["acquired", "expired", "fenced"]
    );
}

#[test]
fn releases_share_statements_and_each_has_its_own_answer() {
    let (server, _) = grouping();
    let release = |grant: &Value| with(grant, json!({"op": "release"}));
    let (_, alone) = batch(&server, &[release(&server.grant())]);
    let grants = [(); 3].map(|()| server.grant());
    let guess = with(&grants[1], json!({"secret": fresh_secret()}));
    let done = with(&grants[2], json!({"complete": true}));
    let (bodies, statements) = batch(&server, &[&grants[0], &guess, &done].map(release));
    assert_eq!(
        (statements, &bodies[1]["code"]),
        (alone, &json!("wrong_secret"))
    );
    let statuses = grants.map(|grant| server.lease(&grant)["status"].take());
    assert_eq!(statuses, ["released", "held", "completed"]);
}

#[test]
fn the_tasks_of_one_claim_are_completed_by_one_set_of_statements() {
    let (server, _) = grouping();
    fill(&server, "q/", 50);
    let claimed = server
        .call("claim", with(&claim("q/", 0), json!({"limit": 50})))
        .ok();
    let finish = json!({"op": "write", "set": {"result": 1}, "then": "complete"});
    let writes: Vec<_> = items(&claimed["grants"])
        .iter()
        .map(|it| with(it, finish.clone()))
        .collect();
    assert_eq!(
        batch(&server, &writes[1..]).1,
        batch(&server, &writes[..1]).1
    );
    assert_eq!(
        server.get("/v1/queues", &[]).ok()["queues"][0]["counts"]["completed"],
        50
    );
}

/// Eight workers claim at once. Gives their answers, and whether several were served by one statement.
fn claim_together(server: &Server, queue: &str) -> (Vec<Answer>, bool) {
    let probe = server.probe();
    probe.reset();
    slow_down(&probe);
    let answers = at_once(8, |worker| server.call("claim", claim(queue, worker)));
    let lists_two = |param: &Value| {
        param
            .as_str()
            .is_some_and(|it| it.matches("worker-").count() > 1)
    };
    let statements = probe.trips().into_iter().flat_map(|trip| trip.statements);
    (
        answers,
        statements.flat_map(|it| it.params).any(|it| lists_two(&it)),
    )
}

#[test]
fn workers_that_claim_together_each_get_a_task_and_a_token_of_their_own() {
    let (server, _) = grouping();
    until_shared(|| {
        let queue = directory();
        fill(&server, &queue, 6);
        let (answers, were_together) = claim_together(&server, &queue);
        let mut served = Vec::new();
        for (worker, answer) in answers.iter().enumerate() {
            if answer.status != 200 {
                answer.refused(409, "no_task");
                continue;
            }
            let terms = json!({"holder": format!("worker-{worker}"), "ttl_ms": LONG_MS + worker as u64, "meta": worker});
            assert_has(&server.lease(&answer.json), terms);
            server.set(&answer.json, json!({"k": 1})).ok();
            served.push((
                number(&answer.json["token"]),
                number(&answer.json["task"]["payload"]),
            ));
        }
        served.sort();
        assert!(served.is_sorted_by(|a, b| a.0 < b.0), "{served:?}");
        assert_eq!(
            served.iter().map(|it| it.1).collect::<Vec<_>>(),
            [0, 1, 2, 3, 4, 5]
        );
        assert!(number(&server.grant()["token"]) > served[5].0);
        were_together
    });
}

#[test]
fn a_reservation_is_honoured_among_workers_that_claim_together() {
    let (server, _) = grouping();
    until_shared(|| {
        let queue = directory();
        fill(&server, &queue, 20);
        let last = server.hold(&format!("{queue}19"), "first");
        let hand_over = json!({"reserve_for": "worker-5", "reserve_ms": LONG_MS});
        server.present("release", &last, hand_over).ok();
        let (answers, were_together) = claim_together(&server, &queue);
        assert_eq!(answers[5].ok()["lease"], last["lease"]);
        assert!(answers.iter().all(|answer| answer.status == 200));
        were_together
    });
}
