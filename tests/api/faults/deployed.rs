//! The limits of a deployed Worker and its D1 on the free plan, which workerd does not all enforce.

use std::collections::HashMap;

use fencepost_support::*;

const QUERIES_AN_INVOCATION: usize = 50;
/// Calls that await their headers. Cloudflare holds a further one back until one is answered.
const CONNECTIONS_AN_INVOCATION: usize = 6;
const PARAMETERS: usize = 100;
const SQL_BYTES: usize = 100_000;
const STRING_OR_ROW_BYTES: usize = 2_000_000;
const COMPOUND_TERMS: usize = 5;

/// Asserts the limits on everything that the probe has seen, and prints how near they came.
#[track_caller]
pub fn assert_within_limits(probe: &Probe) {
    let (trips, invocations) = (probe.trips(), probe.invocations());
    assert!(!trips.is_empty(), "the probe saw no query");
    println!("{:?}", peaks(&trips, &invocations));
    assert_eq!(broken_limits(&trips, &invocations), [""; 0]);
}

/// The name, the highest value seen and the limit, for each measure.
fn peaks(trips: &[Trip], invocations: &[Invocation]) -> [(&'static str, usize, usize); 8] {
    let statements = || trips.iter().flat_map(|trip| &trip.statements);
    let peak = |measure: fn(&Statement) -> usize| statements().map(measure).max().unwrap_or(0);
    [
        ("queries", most_queries(trips), QUERIES_AN_INVOCATION),
        (
            "connections",
            most_connections(invocations),
            CONNECTIONS_AN_INVOCATION,
        ),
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

fn broken_limits(trips: &[Trip], invocations: &[Invocation]) -> Vec<String> {
    let broken = peaks(trips, invocations)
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

fn most_connections(invocations: &[Invocation]) -> usize {
    let each = invocations.iter().map(|it| it.most_connections);
    each.max().unwrap_or(0)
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
    let broken = |over: usize| {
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
        let invocation = Invocation {
            most_connections: 6 + over,
            ..Invocation::default()
        };
        broken_limits(&trips, &[invocation])
    };
    assert_eq!(broken(0), [""; 0]);
    assert_eq!(broken(1).len(), peaks(&[], &[]).len());
}

#[test]
fn calls_to_d1_and_to_the_bell_count_as_connections_until_they_are_answered() {
    let (server, probe) = super::probed_with("GROUP_COMMIT", "off");
    server.acquire("board", "a", LONG_MS);
    probe.reset();
    for fault in [Fault::d1(), Fault::bell()] {
        probe.inject(fault.tag("waiter").gate("stalled"));
    }
    let request = json!({"lease": "board", "holder": "b", "wait_ms": 60_000});
    let _waiter = server.tagged("waiter").begin("/v1/acquire", request);
    let open = || probe.invocations().first().map_or(0, |it| it.connections);
    eventually("a poll joins the two calls that stalled", || {
        most_connections(&probe.invocations()) == 3
    });
    assert!(open() >= 2);
    probe.open("stalled");
    eventually("only the latest call to the bell is left", || open() == 1);
}
