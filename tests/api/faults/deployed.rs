//! The limits of deployed D1 on the free plan, which local D1 does not all enforce.

use std::collections::HashMap;

use fencepost_support::*;

const QUERIES_AN_INVOCATION: usize = 50;
const PARAMETERS: usize = 100;
const SQL_BYTES: usize = 100_000;
const STRING_OR_ROW_BYTES: usize = 2_000_000;
const COMPOUND_TERMS: usize = 5;

/// Asserts the limits on everything that the probe has seen, and prints how near they came.
#[track_caller]
pub fn assert_within_limits(probe: &Probe) {
    let trips = probe.trips();
    assert!(!trips.is_empty(), "the probe saw no query");
    println!("{:?}", peaks(&trips));
    assert_eq!(broken_limits(&trips), [""; 0]);
}

/// The name, the highest value seen and the limit, for each measure.
fn peaks(trips: &[Trip]) -> [(&'static str, usize, usize); 7] {
    let statements = || trips.iter().flat_map(|trip| &trip.statements);
    let peak = |measure: fn(&Statement) -> usize| statements().map(measure).max().unwrap_or(0);
    [
        ("queries", most_queries(trips), QUERIES_AN_INVOCATION),
        ("parameters", peak(|s| s.params.len()), PARAMETERS),
        ("SQL bytes", peak(|s| s.sql.len()), SQL_BYTES),
        (
            "string bytes",
            peak(|s| s.param_bytes.iter().copied().max().unwrap_or(0)),
            STRING_OR_ROW_BYTES,
        ),
        (
            "row bytes",
            peak(|s| s.largest_row_bytes),
            STRING_OR_ROW_BYTES,
        ),
        (
            "compound terms",
            peak(|s| compound_terms(&s.sql)),
            COMPOUND_TERMS,
        ),
        ("pattern bytes", peak(|s| pattern_bytes(&s.sql)), 50),
    ]
}

fn broken_limits(trips: &[Trip]) -> Vec<String> {
    let broken = peaks(trips)
        .into_iter()
        .filter(|(_, peak, limit)| peak > limit);
    broken
        .map(|(name, peak, _)| format!("{peak} {name}"))
        .collect()
}

/// The most trips that any one invocation sent.
pub fn most_queries(trips: &[Trip]) -> usize {
    let mut counts = HashMap::new();
    for trip in trips {
        *counts.entry(trip.invocation).or_default() += 1;
    }
    counts.into_values().max().unwrap_or(0)
}

/// The longest pattern. One that is not written out could be a name, of 512 bytes.
fn pattern_bytes(sql: &str) -> usize {
    let sql = sql.to_ascii_uppercase().replace(" LIKE ", " GLOB ");
    let bytes = |rest: &str| {
        rest.strip_prefix('\'')
            .and_then(|it| it.find('\''))
            .unwrap_or(512)
    };
    sql.split(" GLOB ").skip(1).map(bytes).max().unwrap_or(0)
}

fn count_words(sql: &str, wanted: &[&str]) -> usize {
    let words = sql.split(|c: char| !c.is_alphanumeric() && c != '_');
    words
        .filter(|word| wanted.iter().any(|w| w.eq_ignore_ascii_case(word)))
        .count()
}

/// The most terms in any one compound SELECT. Each pair of brackets holds its own.
fn compound_terms(sql: &str) -> usize {
    let (mut open, mut most) = (vec![1], 1);
    for piece in sql.split_inclusive(['(', ')']) {
        let terms = open.last_mut().expect("balanced brackets");
        *terms += count_words(piece, &["UNION", "INTERSECT", "EXCEPT"]);
        most = most.max(*terms);
        match piece.chars().last() {
            Some('(') => open.push(1),
            Some(')') => drop(open.pop()),
            _ => {}
        }
    }
    most
}

#[test]
fn each_limit_is_noticed_one_step_past_its_edge() {
    let trips = |over: usize| {
        let terms = vec!["SELECT (SELECT 1 UNION SELECT 2)"; 5 + over].join(" UNION ALL ");
        let sql = terms + &" WHERE a like b".repeat(over);
        let statement = Statement {
            sql: sql.clone() + &" ".repeat(100_000 + over - sql.len()),
            params: vec![json!(1); 100 + over],
            param_bytes: vec![2_000_000 + over],
            meta: json!({}),
            rows: 1,
            largest_row_bytes: 2_000_000 + over,
        };
        let mut trips = vec![Trip::default(); 50 + over];
        trips[0].statements.push(statement);
        trips
    };
    assert_eq!(broken_limits(&trips(0)), [""; 0]);
    assert_eq!(broken_limits(&trips(1)).len(), peaks(&[]).len());
}
