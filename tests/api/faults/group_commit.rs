//! What joining requests into one batch promises.

use fencepost_support::*;

use super::deployed::most_queries;
use super::writers::{Writers, slow_down, until_shared};
use super::{lost_connection, probed_on, probed_with};

fn grouping() -> (Server, Probe) {
    probed_on(Server::builder().var("GROUP_COMMIT", "on"))
}

/// Only workerd counts the timers that fire.
fn grouping_on_workerd() -> (Server, Probe) {
    probed_on(workerd::builder().var("GROUP_COMMIT", "on"))
}

/// How many writes or renewals a trip carried: its last statement answers each with a row.
fn operations(trip: &Trip) -> usize {
    trip.statements.last().unwrap().rows
}

#[track_caller]
fn all_succeed(answers: impl IntoIterator<Item = Answer>) {
    answers.into_iter().for_each(|answer| drop(answer.ok()));
}

#[test]
fn a_lone_request_waits_for_no_timer() {
    let (server, probe) = grouping_on_workerd();
    let writers = Writers::new(&server, 5, "v");
    all_succeed(
        writers
            .writes
            .iter()
            .map(|write| server.post("/v1/write", write)),
    );
    let timers: Vec<_> = probe.trips().iter().map(|trip| trip.timers_fired).collect();
    assert_eq!(timers, [Some(0); 10]);
}

#[test]
fn a_request_that_comes_alone_after_many_waits_for_no_timer() {
    let (server, probe) = grouping_on_workerd();
    until_shared(|| {
        let writers = Writers::new(&server, 8, "v");
        slow_down(&probe);
        all_succeed(writers.send());
        let last = probe.trips().pop().unwrap();
        probe.reset();
        // For 20 ms a request is taken for the first of those writers' next.
        sleep_ms(50);
        server.post("/v1/write", &writers.writes[0]).ok();
        assert_eq!(probe.trips()[0].timers_fired, Some(0));
        operations(&last) >= 4
    });
}

#[test]
fn callers_that_keep_writing_share_batches() {
    let (server, probe) = grouping();
    let writers = Writers::new(&server, 8, "v");
    until_shared(|| {
        slow_down(&probe);
        all_succeed(writers.send());
        all_succeed(writers.send());
        // Were the first of each wave sent at once, no trip could carry them all.
        probe.trips().iter().any(|trip| operations(trip) == 8)
    });
}

#[test]
fn requests_that_share_a_batch_each_keep_their_own_guard() {
    let (server, probe) = grouping();
    until_shared(|| {
        let mut writers = Writers::new(&server, 8, "v");
        let mut released = writers.writes[3].clone();
        released.as_object_mut().unwrap().remove("set");
        server.post("/v1/release", released).ok();
        writers.writes[5]["secret"] = writers.writes[4]["secret"].clone();
        slow_down(&probe);
        let answers = writers.send();
        let codes: Vec<_> = answers.iter().map(Answer::code).collect();
        assert_eq!(
            codes,
            ["", "", "", "lease_released", "", "wrong_secret", "", ""]
        );
        assert_eq!(answers[6].json["token"], writers.writes[6]["token"]);
        assert_eq!(writers.effects(), [1, 1, 1, 0, 1, 0, 1, 1]);
        let trips = probe.trips();
        probe.reset();
        let rode_together =
            |trip: &Trip| [3, 4, 5].iter().all(|&n| trip.mentions(&writers.leases[n]));
        trips.iter().any(rode_together)
    });
}

#[test]
fn one_write_sent_many_times_into_one_batch_applies_once() {
    let (server, probe) = grouping();
    until_shared(|| {
        let mut writers = Writers::new(&server, 6, "v");
        writers.writes = vec![writers.writes[0].clone(); 6];
        slow_down(&probe);
        // Keeps the first trip busy with something else.
        let other = server.begin("/v1/check", json!({"lease": "other", "token": 1}));
        let fresh = writers
            .send()
            .iter()
            .filter(|answer| answer.ok()["replayed"] == false)
            .count();
        other.answer().refused(409, "unknown_token");
        assert_eq!((fresh, writers.effects()[0]), (1, 1));
        probe.trips().len() == 2
    });
}

#[test]
fn a_batch_holds_at_most_64_operations() {
    let (server, probe) = grouping();
    let renewals = |request: usize| {
        let renew = |op| {
            with(
                &server.acquire(&format!("{request}.{op}"), "a", LONG_MS),
                json!({"op": "renew"}),
            )
        };
        json!({"ops": (0..20).map(renew).collect::<Vec<Value>>()})
    };
    let bodies: Vec<_> = (0..8).map(renewals).collect();
    until_shared(|| {
        slow_down(&probe);
        let requests: Vec<_> = bodies
            .iter()
            .map(|body| server.begin("/v1/batch", body))
            .collect();
        all_succeed(requests.into_iter().map(Pending::answer));
        let most = probe.trips().iter().map(operations).max().unwrap();
        assert!(most <= 64, "{most} operations");
        most == 60
    });
}

#[test]
fn a_batch_holds_about_256_kib_at_most() {
    let (server, probe) = grouping();
    // Each quote is escaped in the body, and again in the parameter.
    let writers = Writers::new(&server, 16, &"\"".repeat(12_000));
    until_shared(|| {
        slow_down(&probe);
        all_succeed(writers.send());
        let bytes = |trip: &Trip| {
            trip.statements
                .iter()
                .flat_map(|s| &s.param_bytes)
                .sum::<usize>()
        };
        let most = probe.trips().iter().map(bytes).max().unwrap();
        assert!(most <= 280 * 1024, "{most} bytes");
        most > 200_000
    });
}

#[test]
fn nobody_is_answered_before_the_commit() {
    let (server, probe) = grouping();
    until_shared(|| {
        let writers = Writers::new(&server, 4, "v");
        let requests = writers.begin_held(&probe, Fault::d1().gate("commit"));
        assert_eq!(writers.effects(), [0; 4]);
        assert!(
            probe
                .invocations()
                .iter()
                .all(|invocation| !invocation.done)
        );
        probe.open("commit");
        all_succeed(requests.into_iter().map(Pending::answer));
        assert_eq!(writers.effects(), [1; 4]);
        writers.shared_trip(&probe).is_some()
    });
}

#[test]
fn a_shared_batch_whose_answer_is_lost_applies_each_write_once() {
    let (server, probe) = grouping();
    until_shared(|| {
        let writers = Writers::new(&server, 4, "v");
        let requests = writers.begin_held(&probe, lost_connection().after_commit().gate("lost"));
        let was_shared = writers.shared_trip(&probe).is_some();
        probe.reset();
        all_succeed(requests.into_iter().map(Pending::answer));
        assert_eq!(writers.effects(), [1; 4]);
        was_shared
    });
}

#[test]
fn a_leader_whose_client_hangs_up_does_not_strand_the_others() {
    let (server, probe) = grouping();
    until_shared(|| {
        let writers = Writers::new(&server, 4, "v");
        let requests = writers.begin_held(&probe, Fault::d1().gate("commit"));
        let leader = writers.shared_trip(&probe).and_then(|trip| trip.tag);
        let each = requests.into_iter().zip(&writers.leases);
        let others: Vec<_> = each
            .filter(|(_, lease)| Some(*lease) != leader.as_ref())
            .collect();
        // A round trip through workerd, by which time it has seen the connection reset.
        server.get("/healthz", &[]).ok();
        probe.open("commit");
        all_succeed(others.into_iter().map(|(request, _)| request.answer()));
        leader.is_some()
    });
}

#[test]
fn a_stalled_batch_does_not_hold_up_later_requests() {
    let (server, probe) = grouping();
    let (stalled, later) = (Writers::new(&server, 1, "v"), Writers::new(&server, 4, "v"));
    probe.inject(Fault::d1().gate("never").tag(&stalled.leases[0]));
    let _waiting = stalled.begin();
    eventually("the batch is out", || {
        !probe.trips_of(&stalled.leases[0]).is_empty()
    });

    let start = now();
    all_succeed(later.send());
    assert_eq!(stalled.effects(), [0]);
    // On a busy machine D1 seems far away, and they may go at once in a batch of their own.
    let has_queued = (now() - start).as_millis() >= 250;
    assert!(has_queued || !is_in_process(), "nobody queued behind it");
}

#[test]
fn those_in_a_stalled_batch_send_their_own_statements() {
    let (server, probe) = probed_with("GROUP_COMMIT", "on");
    until_shared(|| {
        let writers = Writers::new(&server, 4, "v");
        let requests = writers.begin_held(&probe, Fault::d1().gate("never"));
        let was_shared = writers.shared_trip(&probe).is_some();
        probe.spare_later_calls();
        all_succeed(requests.into_iter().map(Pending::answer));
        assert_eq!(writers.effects(), [1; 4]);
        was_shared
    });
}

#[test]
fn one_bad_operation_does_not_fail_its_neighbours() {
    let (server, probe) = grouping();
    until_shared(|| {
        let writers = Writers::new(&server, 5, "v");
        probe.reset();
        let rejection = Fault::d1().error("D1_ERROR: string or blob too big: SQLITE_TOOBIG");
        probe.inject(rejection.matching(&writers.leases[2]).always());
        probe.inject(Fault::d1().stall_ms(100).always());
        let statuses: Vec<_> = writers.send().iter().map(|answer| answer.status).collect();
        assert_eq!(statuses, [200, 200, 503, 200, 200]);
        assert_eq!(writers.effects(), [1, 1, 0, 1, 1]);
        let trips = probe.trips();
        probe.reset();
        trips
            .iter()
            .any(|trip| trip.error.is_some() && writers.carried_by(trip).len() > 1)
    });
}

#[test]
fn under_steady_load_no_request_sends_more_than_one_batch() {
    let (server, probe) = grouping();
    let writers = Writers::new(&server, 16, "v");
    until_shared(|| {
        probe.reset();
        probe.inject(Fault::d1().stall_ms(10).always());
        at_once(16, |client| {
            all_succeed((0..20).map(|_| server.post("/v1/write", &writers.writes[client])))
        });
        let trips = probe.trips();
        assert_eq!(most_queries(&trips), 1);
        trips.len() < 16 * 20 / 2
    });
}

#[test]
fn the_variable_turns_it_off() {
    let (server, probe) = grouping();
    for off in ["off", "false", "0"] {
        server.restart_with(&[("GROUP_COMMIT", off)]);
        let writers = Writers::new(&server, 8, "v");
        slow_down(&probe);
        all_succeed(writers.send());
        for lease in &writers.leases {
            let trips = probe.trips_of(lease);
            let carried: Vec<_> = trips.iter().map(|trip| writers.carried_by(trip)).collect();
            assert_eq!(carried, [[lease]]);
        }
    }
}

#[test]
fn where_d1_is_far_away_a_few_callers_do_not_wait_for_each_others_trips() {
    let (server, probe) = grouping();
    slow_down(&probe);
    let writers = Writers::new(&server, 4, "v");
    slow_down(&probe);
    all_succeed(writers.send());
    let carried: Vec<_> = probe.trips().iter().map(operations).collect();
    assert_eq!(carried, [1; 4]);
}
