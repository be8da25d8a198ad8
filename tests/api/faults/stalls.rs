//! D1 takes a query and does not answer.

use fencepost_support::*;

use super::cases::{Case, TAG};
use super::{probed, probed_with};

#[test]
fn a_stalled_try_is_given_up_and_the_request_takes_effect_once() {
    let (server, probe) = probed_with("GROUP_COMMIT", "off");
    for stall in [Fault::d1(), Fault::d1().after_commit()] {
        let cases = ["acquire", "write", "release"].map(|name| Case::new(&server, name));
        probe.reset();
        probe.inject(stall.gate("never").times(3));
        at_once(3, |index| cases[index].succeeds(&server));
        assert_eq!(
            probe.trips_of(TAG).iter().filter(|trip| !trip.done).count(),
            3
        );
        cases.iter().for_each(|case| case.took_effect(&server, 1));
    }
}

#[test]
fn a_database_that_never_answers_ends_in_503() {
    let (server, probe) = probed();
    let case = Case::new(&server, "write");
    server.restart_with(&[("D1_DEADLINE_MS", "500")]);
    probe.inject(Fault::d1().gate("never").always());
    assert_eq!(
        case.send(&server).refused(503, "unavailable")["safe_to_resend"],
        true
    );
    case.took_effect(&server, 0);
}

#[test]
fn a_slow_answer_within_the_deadline_is_waited_for() {
    let (server, probe) = probed();
    let case = Case::new(&server, "write");
    probe.inject(Fault::d1().stall_ms(1500));
    assert_eq!(case.succeeds(&server)["replayed"], false);
    assert_eq!(probe.trips_of(TAG).len(), 1);
}

#[test]
fn a_write_that_stalls_on_its_way_to_d1_until_a_successor_holds_is_fenced() {
    let (server, probe) = probed();
    let grant = server.acquire("board", "a", 1000);
    probe.inject(Fault::d1().gate("slow").tag(TAG));
    let write = server
        .tagged(TAG)
        .begin("/v1/write", with(&grant, json!({"set": {"k": 1}})));
    eventually("the write is on its way", || {
        !probe.trips_of(TAG).is_empty()
    });
    server
        .post(
            "/v1/acquire",
            json!({"lease": "board", "holder": "b", "wait_ms": 60_000}),
        )
        .ok();
    probe.open("slow");

    write.answer().refused(409, "stale_token");
    server
        .get("/v1/state", &[("lease", "board"), ("key", "k")])
        .refused(404, "not_found");
}
