//! Each error that D1 documents, thrown before and after the commit.

use fencepost_support::*;

use super::cases::{Case, REPEATABLE, TAG};
use super::{probed, probed_on};

pub const PASSING: [&str; 5] = [
    "D1_ERROR: Network connection lost.",
    "D1_ERROR: D1 DB reset because its code was updated.",
    "D1_ERROR: Internal error while starting up D1 DB storage caused object to be reset.",
    "D1_ERROR: Internal error in D1 DB storage caused object to be reset.",
    "D1_ERROR: Cannot resolve D1 DB due to transient issue on remote node.",
];

pub const OVERLOADED: [&str; 3] = [
    "D1_ERROR: D1 DB is overloaded. Requests queued for too long.",
    "D1_ERROR: D1 DB is overloaded. Too many requests queued.",
    "D1_ERROR: D1 DB storage operation exceeded timeout which caused object to be reset.",
];

const QUOTA: [&str; 3] = [
    "D1_ERROR: Your account has exceeded D1's free tier daily row read limit.",
    "D1_ERROR: Your account has exceeded D1's free tier daily row write limit.",
    "D1_ERROR: Exceeded maximum DB size.",
];

/// The fault before the commit and after it, with how often the request then has taken effect.
fn both_sides(error: &str) -> [(Fault, usize); 2] {
    let fault = Fault::d1().error(error);
    [(fault.clone(), 0), (fault.after_commit(), 1)]
}

/// The request meets the fault once, and still succeeds with a single effect.
fn is_ridden_out(server: &Server, probe: &Probe, name: &'static str, fault: Fault) {
    let case = Case::new(server, name);
    probe.reset();
    probe.inject(fault);
    case.succeeds(server);
    let failed: Vec<_> = probe
        .trips_of(TAG)
        .iter()
        .map(|trip| trip.error.is_some())
        .collect();
    // An acquire or a claim that finds its own grant takes another trip to give it again.
    let may_replay = ["acquire", "claim"].iter().any(|it| name.contains(it));
    let is_replay = may_replay && failed == [true, false, false];
    assert!(failed == [true, false] || is_replay, "{name}: {failed:?}");
    case.took_effect(server, 1);
}

#[test]
fn every_repeatable_request_rides_out_a_failure_before_the_commit() {
    let (server, probe) = probed();
    for name in REPEATABLE {
        is_ridden_out(&server, &probe, name, super::lost_connection());
    }
}

#[test]
fn every_repeatable_request_takes_effect_once_when_the_answer_to_its_commit_is_lost() {
    let (server, probe) = probed();
    for name in REPEATABLE {
        is_ridden_out(
            &server,
            &probe,
            name,
            super::lost_connection().after_commit(),
        );
    }
}

#[test]
fn each_passing_or_overload_error_is_retried_on_either_side_of_the_commit() {
    let (server, probe) = probed();
    for error in PASSING.into_iter().chain(OVERLOADED) {
        for (fault, _) in both_sides(error) {
            for name in ["acquire", "write"] {
                is_ridden_out(&server, &probe, name, fault.clone());
            }
        }
    }
}

#[test]
fn each_error_that_lasts_ends_in_503_after_five_tries_and_a_resend_is_safe() {
    let (server, probe) = probed();
    for (fault, effects) in [PASSING[0], OVERLOADED[0]].into_iter().flat_map(both_sides) {
        let case = Case::new(&server, "write then complete");
        probe.reset();
        probe.inject(fault.always());
        let answer = case.send(&server);
        assert_eq!(answer.refused(503, "unavailable")["safe_to_resend"], true);
        assert!(
            answer
                .header("retry-after")
                .unwrap()
                .parse::<u32>()
                .unwrap()
                >= 1
        );
        assert_eq!(probe.trips_of(TAG).len(), 5);
        case.took_effect(&server, effects);

        probe.reset();
        assert_eq!(case.succeeds(&server)["replayed"], effects == 1);
        case.took_effect(&server, 1);
    }
}

#[test]
fn each_quota_error_is_a_507_with_no_retry() {
    let (server, probe) = probed();
    for (fault, effects) in QUOTA.into_iter().flat_map(both_sides) {
        for name in ["acquire", "write", "read key"] {
            let case = Case::new(&server, name);
            probe.reset();
            probe.inject(fault.clone());
            case.send(&server).refused(507, "quota_exceeded");
            assert_eq!(probe.trips_of(TAG).len(), 1);
            case.took_effect(&server, effects);
        }
    }
}

#[test]
fn an_undocumented_error_is_a_503_with_no_retry_on_every_route() {
    let (server, probe) = probed_on(workerd::builder());
    for name in REPEATABLE {
        let case = Case::new(&server, name);
        probe.reset();
        probe.inject(Fault::d1().error("something new"));
        case.send(&server).refused(503, "unavailable");
        assert_eq!(probe.trips_of(TAG).len(), 1, "{name}");
        case.took_effect(&server, 0);
    }
    assert_eq!(probe.wasm_instances(), 1);
}

#[test]
fn a_failure_is_logged_once_without_the_errors_own_text() {
    let (server, probe) = probed();
    let case = Case::new(&server, "write");
    probe.inject(
        Fault::d1()
            .error("D1_ERROR: Network connection lost near 'a-users-value'")
            .always(),
    );
    let answer = case.send(&server);
    // Lines arrive in order, so the failure's have all come once this refusal's has.
    server
        .without_key()
        .get("/v1/whoami", &[])
        .refused(401, "unauthorized");
    let lines_with = |text| {
        server
            .logs()
            .iter()
            .filter(|line| line.contains(text))
            .count()
    };
    eventually("the refusal is logged", || lines_with("unauthorized") > 0);

    assert_eq!(lines_with("unavailable"), 1);
    assert_eq!(lines_with("a-users-value"), 0);
    assert!(!answer.text.contains("a-users-value"), "{}", answer.text);
}
