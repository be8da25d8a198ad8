//! The simulation on fixed seeds, and the mutants that show its checkers can fail.

use std::sync::OnceLock;

use fencepost_sim::call::{Acquire, Ask, Call, Form, Name, ROOT, Secret};
use fencepost_sim::history::{Event, Fault, Slip};
use fencepost_sim::mutant::MUTANTS;
use fencepost_sim::{Checkers, Simulation, Tally};

/// Seeds of each kind.
const SEEDS: u64 = 30;

/// The codes that each operation must reach, in the two kinds of seeds together.
const ANSWERS: [(&str, &str); 20] = [
    (
        "acquire",
        "ok replayed undecided held held:queued held:reserved secret_reused unauthorized forbidden unknown_token stale_token lease_expired lease_released lease_revoked lease_completed",
    ),
    (
        "claim",
        "ok replayed held held:queued held:reserved all_completed",
    ),
    (
        "write",
        "ok replayed seq_used unauthorized unknown_token stale_token wrong_secret lease_expired lease_released lease_revoked lease_completed",
    ),
    (
        "renew",
        "ok unknown_token stale_token wrong_secret lease_expired lease_released lease_revoked lease_completed",
    ),
    (
        "release",
        "ok replayed unknown_token stale_token wrong_secret lease_expired lease_revoked lease_completed",
    ),
    (
        "check",
        "ok unknown_token stale_token lease_expired lease_released lease_revoked lease_completed",
    ),
    (
        "revoke",
        "ok replayed unknown_token stale_token lease_expired lease_released lease_completed",
    ),
    (
        "reopen",
        "ok replayed unknown_token stale_token not_completed",
    ),
    ("leave", "ok"),
    ("lease", "ok not_found"),
    ("leases", "ok"),
    ("state", "ok not_found"),
    ("entries", "ok"),
    ("events", "ok cursor_gone"),
    ("stats", "ok"),
    ("whoami", "ok"),
    ("mint-key", "ok name_taken"),
    ("delete-key", "ok"),
    ("recover", "ok"),
    ("clean-up", "ok"),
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
    assert!(tally(true).faults("joined batch") > 0);
    assert!(tally(true).faults("batch request") > 0);
}

#[test]
fn every_operation_reaches_its_answers() {
    let (joined, alone) = (tally(true), tally(false));
    let mut missed: Vec<_> = ANSWERS
        .iter()
        .flat_map(|&(operation, codes)| codes.split(' ').map(move |code| (operation, code)))
        .collect();
    missed.retain(|(operation, code)| {
        alone.answers(operation, code) + joined.answers(operation, code) == 0
    });
    assert!(
        missed.is_empty(),
        "never reached: {missed:?}\n{alone}{joined}"
    );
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

#[test]
fn no_statement_is_planned_again_when_its_parameters_change() {
    let mut simulation = Simulation::new(None, Checkers::Both);
    (0..6).for_each(|seed| simulation.run(seed).unwrap());
    let replanned = simulation.database().replanned.take();
    assert!(replanned.is_empty(), "{replanned:?}");
}

#[test]
fn the_model_alone_catches_every_mutant() {
    for mutant in MUTANTS {
        assert!(mutant.find(Checkers::Model).is_some(), "{}", mutant.name);
    }
}

#[test]
fn the_guarantees_alone_catch_every_mutant() {
    for mutant in MUTANTS {
        assert!(
            mutant.find(Checkers::Guarantees).is_some(),
            "{}",
            mutant.name
        );
    }
}

#[test]
fn a_failure_prints_its_seed_and_a_shrunk_history() {
    let mutant = MUTANTS
        .iter()
        .find(|mutant| mutant.name == "no secret check")
        .unwrap();
    let caught = mutant.catch(Checkers::Both).unwrap();
    let report = caught.to_string();
    assert!(
        report.starts_with(&format!("Seed {} failed", caught.seed)),
        "{report}"
    );
    assert!(
        report.contains("acquire by") && report.contains("write by"),
        "{report}"
    );
    let (played, left) = caught.steps;
    assert!(left <= 4 && left < played, "{report}");
}

fn acquire(form: Form, leases: &[Name], secret: u32, ttl_ms: i64) -> Event {
    let ask = Ask::Acquire(Acquire {
        ttl_ms,
        wait_ms: 1,
        ..Acquire::plain(form, leases, "ann", Secret(secret))
    });
    Event::send(Call { by: ROOT, ask })
}

#[test]
fn a_claim_is_not_told_to_wait_for_one_lease_when_another_fell_free_during_its_batch() {
    let mut simulation = Simulation::new(None, Checkers::Both);
    for gap in 0..16 {
        let slips = vec![Slip { gap, ms: 1000 }];
        let history = [
            acquire(Form::One, &["a"], 1, 1000).with([]),
            acquire(Form::One, &["b"], 2, 60_000).with([]),
            acquire(Form::Claim, &["a", "b"], 3, 1000).with([Fault {
                slips,
                failure: None,
            }]),
        ];
        simulation
            .check(&history)
            .unwrap_or_else(|failure| panic!("{failure}"));
    }
}
