//! The simulation on fixed seeds, and the mutants that show its checkers can fail.

mod histories;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use fencepost_sim::mutant::{self, MUTANTS, Mutant};
use fencepost_sim::{Checkers, Simulation, Tally, promises};

/// Seeds of each kind.
const SEEDS: u64 = 32;

/// The answers that each operation must reach, in the two kinds of seeds together.
#[rustfmt::skip]
const ANSWERS: &[(&str, &str)] = &[
    ("acquire", "ok replayed try_again held held:queued held:reserved secret_reused unauthorized forbidden moved not_ready unknown_token stale_token lease_expired lease_released lease_revoked lease_completed"),
    ("share", "ok replayed held held:queued held:reserved"),
    ("claim", "ok replayed held held:queued"),
    ("claim-task", "ok replayed try_again no_task secret_reused lease_expired"),
    ("poll", "try_again held no_task"),
    ("glance", "try_again held no_task"),
    ("roll-call", "try_again"),
    ("write", "ok replayed seq_used unauthorized unknown_token stale_token wrong_secret lease_shared lease_expired lease_released lease_revoked lease_completed"),
    ("follow-up", "ok replayed stale_token lease_expired"),
    ("commit", "ok replayed seq_used stale_token wrong_secret lease_shared lease_expired"),
    ("renew", "ok unknown_token stale_token wrong_secret lease_expired lease_released lease_revoked lease_completed"),
    ("release", "ok replayed unknown_token stale_token wrong_secret lease_shared lease_expired lease_revoked lease_completed"),
    ("fail", "ok replayed not_found stale_token lease_expired"),
    ("check", "ok unknown_token stale_token wrong_secret lease_expired lease_released lease_revoked lease_completed"),
    ("revoke", "ok replayed unknown_token stale_token lease_expired lease_released lease_completed"),
    ("reopen", "ok replayed unknown_token stale_token not_completed"),
    ("enqueue", "ok invalid_request task_exists"),
    ("suspend", "ok replayed stale_token lease_expired"),
    ("set-queue", "ok"),
    ("unreserve", "ok"),
    ("erase", "ok"),
    ("versions", "ok"),
    ("retry", "ok"),
    ("cancel", "ok"),
    ("purge", "ok"),
    ("tasks", "ok not_found"),
    ("queues", "ok"),
    ("holders", "ok"),
    ("leave", "ok"),
    ("lease", "ok not_found"),
    ("leases", "ok"),
    ("state", "ok not_found"),
    ("entries", "ok"),
    ("events", "ok"),
    ("stats", "ok"),
    ("whoami", "ok"),
    ("mint-key", "ok name_taken"),
    ("delete-key", "ok"),
    ("recover", "ok more"),
    ("close", "ok"),
    ("clean-up", "ok"),
];

/// Those that take the longer run to reach.
const RARE_ANSWERS: &[(&str, &str)] = &[
    ("claim", "held:reserved all_completed not_ready"),
    ("enqueue", "moved"),
    ("follow-up", "invalid_request moved"),
    ("events", "cursor_gone"),
];

const FAULTS: [&str; 14] = [
    "pause",
    "lost request",
    "repeated request",
    "reordered request",
    "failure before commit",
    "failure after commit",
    "stall",
    "landing after the response",
    "response of 5xx",
    "bell failure",
    "clock forward",
    "clock back",
    "clock inside a batch",
    "restore",
];

fn run(seeds: impl IntoIterator<Item = u64>) -> Result<Tally, String> {
    let mut simulation = Simulation::new(None, Checkers::Both);
    seeds
        .into_iter()
        .try_for_each(|seed| simulation.run(seed))
        .map_err(|failure| failure.to_string())?;
    let replanned = simulation.database().replanned.take();
    assert!(
        replanned.is_empty(),
        "planned again for new parameters: {replanned:?}"
    );
    Ok(simulation.tally)
}

/// Plays the fixed seeds of one kind, once for all the tests.
fn tally(joined: bool) -> &'static Tally {
    static RUNS: [OnceLock<Result<Tally, String>>; 2] = [OnceLock::new(), OnceLock::new()];
    let outcome = RUNS[usize::from(joined)]
        .get_or_init(|| run((0..SEEDS).map(|n| 2 * n + u64::from(joined))));
    outcome
        .as_ref()
        .unwrap_or_else(|failure| panic!("{failure}"))
}

#[test]
fn requests_sent_alone_obey_the_model_and_the_guarantees() {
    assert_eq!(tally(false).faults("joined batch"), 0);
}

#[test]
fn requests_joined_into_batches_obey_the_model_and_the_guarantees() {
    for way in [
        "joined batch",
        "batch request",
        "crowd of claims",
        "crowd under one grant",
    ] {
        assert!(tally(true).faults(way) > 0, "{way}");
    }
}

fn assert_reached(answers: &[(&str, &str)], tallies: &[&Tally]) {
    let mut missed: Vec<_> = answers
        .iter()
        .flat_map(|&(operation, codes)| codes.split(' ').map(move |code| (operation, code)))
        .collect();
    missed.retain(|(operation, code)| {
        tallies
            .iter()
            .all(|tally| tally.answers(operation, code) == 0)
    });
    assert!(missed.is_empty(), "never reached: {missed:?}");
}

#[test]
fn every_operation_reaches_its_answers() {
    assert_reached(ANSWERS, &[tally(true), tally(false)]);
}

#[test]
fn every_way_to_end_a_grant_is_played_on_a_task_and_on_a_lease_that_it_needs() {
    let mut simulation = Simulation::new(None, Checkers::Both);
    (simulation.run_scripts()).unwrap_or_else(|failure| panic!("{failure}"));
    let ways = "release complete fail suspend revoke takeover expiry cancel recover close hand-over if_token";
    let each =
        (ways.split(' ')).flat_map(|way| ["task", "need"].map(|role| format!("{way} of a {role}")));
    let ties = ["a task that needs a task", "two tasks with a common need"];
    for way in each.chain(ties.map(String::from)) {
        assert!(simulation.tally.ways(&way) > 0, "{way}");
    }
}

#[test]
#[ignore = "slow"]
fn many_more_seeds_pass_and_reach_the_rare_answers() {
    let tally = run(2 * SEEDS..300).unwrap_or_else(|failure| panic!("{failure}"));
    assert_reached(RARE_ANSWERS, &[&tally]);
}

#[test]
fn every_fault_strikes_both_kinds_of_seeds() {
    for fault in FAULTS {
        assert!(
            tally(false).faults(fault) > 0 && tally(true).faults(fault) > 0,
            "{fault}"
        );
    }
}

#[test]
fn a_seed_plays_the_same_every_time() {
    assert_eq!(run([1]).unwrap(), run([1]).unwrap());
}

fn named(name: &str) -> &'static Mutant {
    MUTANTS.iter().find(|mutant| mutant.name == name).unwrap()
}

fn assert_catches(
    checkers: fn(&Mutant) -> Checkers,
    mutants: impl IntoIterator<Item = &'static Mutant>,
) {
    let mut simulation = Simulation::new(None, Checkers::Both);
    for mutant in mutants {
        let finding = mutant.objection(&mut simulation, checkers(mutant));
        assert!(finding.is_some(), "{}", mutant.name);
    }
}

#[test]
fn mutants_of_acquire_commit_and_enqueue_are_caught() {
    let names = [
        "a held lease is granted",
        "a commit applies in part",
        "a stale worker's follow-up",
    ];
    assert_catches(|_| Checkers::Both, names.map(named));
}

#[test]
fn the_guard_keeps_to_one_holder_whatever_is_offered_to_it() {
    let checkers = Checkers::Only("one holder");
    let seed = named("a held lease is granted")
        .find(checkers)
        .unwrap()
        .seed;
    let mut simulation = Simulation::new(Some(&mutant::CARELESS_CHOICE), checkers);
    simulation.run(seed).unwrap();
}

#[test]
#[should_panic(expected = "has left the statement")]
fn a_mutant_whose_pattern_has_left_the_sql_fails_loudly() {
    const EDIT: (&str, &str, &str) = ("write/decide", "no such text", "");
    static OUTDATED: Mutant = mutant::mutant("", "outdated", &[EDIT]);
    OUTDATED.catch(Checkers::Both);
}

#[test]
fn every_promise_has_a_mutant() {
    let broken: BTreeSet<_> = MUTANTS.iter().map(|mutant| mutant.breaks).collect();
    assert_eq!(broken, promises().collect());
}

#[test]
#[ignore = "slow"]
fn the_model_alone_catches_every_mutant() {
    assert_catches(|_| Checkers::Model, MUTANTS);
}

#[test]
#[ignore = "slow"]
fn the_invariant_of_its_promise_alone_catches_each_mutant() {
    assert_catches(|mutant| Checkers::Only(mutant.breaks), MUTANTS);
}

#[test]
fn a_failure_prints_its_seed_and_a_shrunk_history() {
    let caught = named("no liveness check").catch(Checkers::Both).unwrap();
    let report = caught.to_string();
    assert!(
        report.starts_with(&format!("Seed {} failed", caught.seed)),
        "{report}"
    );
    assert!(
        report.contains("POST /v1/") && report.contains("no stale write"),
        "{report}"
    );
    let (played, left) = caught.steps;
    assert!(left <= 5 && left < played, "{report}");
}
