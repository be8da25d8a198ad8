//! How often each answer was reached, so that an idle generator shows.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    /// Attempts whose answers were checked. Lost requests and rolled-back attempts do not count.
    pub operations: u64,
    /// By operation, then by answer.
    answers: BTreeMap<&'static str, BTreeMap<String, u64>>,
    faults: BTreeMap<&'static str, u64>,
    /// How tasks that need leases were started and ended.
    ways: BTreeMap<&'static str, u64>,
}

impl Tally {
    /// Counts an answer under its code, `ok` or `replayed`. No answer is `undecided`.
    pub fn answer(&mut self, operation: &'static str, answer: Option<&Value>) {
        let code = answer.map_or("undecided", |answer| match answer["code"].as_str() {
            Some("held") if answer["reason"] == "queued" => "held:queued",
            Some("held") if answer["reason"] == "reserved" => "held:reserved",
            Some(code) => code,
            None if answer["replayed"] == true => "replayed",
            None if answer["try_again"] == true => "try_again",
            None if answer["more"] == true => "more",
            None => "ok",
        });
        self.operations += 1;
        let codes = self.answers.entry(operation).or_default();
        match codes.get_mut(code) {
            Some(count) => *count += 1,
            None => drop(codes.insert(code.to_owned(), 1)),
        }
    }

    pub fn fault(&mut self, fault: &'static str) {
        *self.faults.entry(fault).or_default() += 1;
    }

    pub fn way(&mut self, way: &'static str) {
        *self.ways.entry(way).or_default() += 1;
    }

    pub fn ways(&self, way: &str) -> u64 {
        self.ways.get(way).copied().unwrap_or(0)
    }

    pub fn add(&mut self, other: Self) {
        self.operations += other.operations;
        for (operation, codes) in other.answers {
            for (code, count) in codes {
                *self
                    .answers
                    .entry(operation)
                    .or_default()
                    .entry(code)
                    .or_default() += count;
            }
        }
        for (way, count) in other.ways {
            *self.ways.entry(way).or_default() += count;
        }
        for (fault, count) in other.faults {
            *self.faults.entry(fault).or_default() += count;
        }
    }

    pub fn answers(&self, operation: &str, code: &str) -> u64 {
        self.answers
            .get(operation)
            .and_then(|codes| codes.get(code))
            .copied()
            .unwrap_or(0)
    }

    pub fn faults(&self, fault: &str) -> u64 {
        self.faults.get(fault).copied().unwrap_or(0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut totals = BTreeMap::<&str, u64>::new();
        for (operation, codes) in &self.answers {
            writeln!(f, "{operation:>10}  {}", list(codes))?;
            for (code, count) in codes {
                *totals.entry(code).or_default() += count;
            }
        }
        writeln!(f, "{:>10}  {}", "all", list(&totals))?;
        writeln!(f, "{:>10}  {}", "needs", list(&self.ways))?;
        writeln!(f, "{:>10}  {}", "faults", list(&self.faults))
    }
}

fn list(counts: &BTreeMap<impl fmt::Display, u64>) -> String {
    counts
        .iter()
        .map(|(name, count)| format!("{name} {count}"))
        .collect::<Vec<_>>()
        .join(", ")
}
