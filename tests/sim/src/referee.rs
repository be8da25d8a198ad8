//! Holds the service to the model.
//!
//! When the clock moves inside a transaction, a call may take effect at any instant that the clock
//! showed. The referee tries each, and keeps every state that would have given the answers heard.
//! The tables then say which of those the service is in.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::call::Call;
use crate::matching::matches;
use crate::model::{Kept, Model, Moment};
use crate::tables::Tables;

#[derive(Clone)]
pub struct Referee {
    /// Never empty.
    possible: Vec<Model>,
}

impl Referee {
    pub fn new() -> Self {
        Self {
            possible: vec![Model::default()],
        }
    }

    /// Checks one answer. `None` is an undecided attempt, which needs the clock to have moved
    /// and may change nothing but the caller's own place in the queue.
    pub fn hear(
        &mut self,
        call: &Call,
        answer: Option<&Value>,
        instants: &[i64],
    ) -> Result<(), String> {
        let moments = Moment::among(instants);
        let may_be_undecided = answer.is_none() && moments.len() > 1;
        // A set, since a full batch under a restless clock can leave many thousands.
        let mut survivors = BTreeSet::new();
        if may_be_undecided {
            survivors.extend(self.possible.clone());
        }
        let (answer, mut wanted) = (answer.unwrap_or(&Value::Null), Vec::new());
        for model in std::mem::take(&mut self.possible) {
            for (mut model, &at) in std::iter::repeat_n(model, moments.len()).zip(&moments) {
                let expected = model.apply(call, at);
                if matches(&expected, answer) {
                    survivors.insert(model);
                } else {
                    wanted.push(expected);
                }
            }
        }
        self.keep(survivors.into_iter().collect(), || {
            let mut wanted: Vec<String> = wanted.iter().map(Value::to_string).collect();
            wanted.sort();
            wanted.dedup();
            format!(
                "{} was answered\n    {answer}\n  where the model expects\n    {}",
                call.ask.name(),
                wanted.join("\n  or ")
            )
        })
    }

    pub fn forget(&mut self, kept: &Kept) -> Result<(), String> {
        self.sift(|model| model.forget(kept))
    }

    /// Checks that the tables hold what the answers have implied.
    pub fn inspect(&mut self, tables: &Tables) -> Result<(), String> {
        self.sift(|model| agree(model, tables))
    }

    pub fn restore(&mut self, backup: &Self) {
        self.possible = backup
            .possible
            .iter()
            .map(|model| self.possible[0].restored(model))
            .collect();
    }

    fn sift(
        &mut self,
        mut test: impl FnMut(&mut Model) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut objection = String::new();
        let mut survivors = std::mem::take(&mut self.possible);
        survivors.retain_mut(|model| test(model).map_err(|why| objection = why).is_ok());
        self.keep(survivors, || objection)
    }

    fn keep(
        &mut self,
        survivors: Vec<Model>,
        objection: impl FnOnce() -> String,
    ) -> Result<(), String> {
        if survivors.is_empty() {
            return Err(format!("model: {}", objection()));
        }
        self.possible = survivors;
        Ok(())
    }
}

fn agree(model: &Model, tables: &Tables) -> Result<(), String> {
    let leases = model.leases.iter().map(|(&name, l)| {
        (
            name,
            l.token,
            l.expires_at,
            l.ended.map(|e| e.status()),
            l.reserved.map(|r| r.1),
        )
    });
    let rows = tables.leases.iter().map(|(name, l)| {
        (
            name.as_str(),
            l.token,
            l.expires_at,
            l.ended.as_deref(),
            l.reserved_until,
        )
    });
    same("leases", leases.collect(), rows.collect())?;
    let rows = tables
        .state
        .iter()
        .map(|((lease, key), row)| (lease.as_str(), key.as_str(), row.token, row.seq, row.value));
    same("state", model.state().collect(), rows.collect())?;
    same("the queue", model.places().collect(), tables.places.clone())
}

fn same<T: PartialEq + std::fmt::Debug>(
    what: &str,
    expected: Vec<T>,
    actual: Vec<T>,
) -> Result<(), String> {
    if expected == actual {
        return Ok(());
    }
    Err(format!(
        "the tables have {what} as\n    {actual:?}\n  where the model expects\n    {expected:?}"
    ))
}
