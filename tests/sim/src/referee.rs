//! Holds the service to the model.
//!
//! When the clock moves inside a transaction, it may have done so between any two of a call's
//! readings. The referee tries each way, and keeps every state that would have given the answers
//! heard. The tables then say which of those the service is in.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::call::{Ask, Call};
use crate::matching::matches;
use crate::model::{Kept, Model, Moment, Sharing};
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

    /// Checks one answer. `None` is an undecided attempt. `is_joined` says that the transaction
    /// holds other calls too.
    pub fn hear(
        &mut self,
        call: &Call,
        answer: Option<&Value>,
        instants: &[i64],
        is_joined: bool,
    ) -> Result<(), String> {
        // A set, since a full batch under a restless clock can leave many thousands.
        let mut survivors = BTreeSet::new();
        let (answer, mut wanted) = (answer.unwrap_or(&Value::Null), Vec::new());
        for model in std::mem::take(&mut self.possible) {
            let mut untried = Moment::first(
                instants,
                if is_joined {
                    model.sharings(call, instants)
                } else {
                    &[Sharing::None]
                },
            );
            let mut original = Some(model);
            while let Some(mut at) = untried.pop() {
                let is_last = untried.is_empty() && instants.len() == 1;
                let copy = if is_last {
                    original.take()
                } else {
                    original.clone()
                };
                let mut model = copy.expect("only the last try takes the original");
                let expected = match &call.ask {
                    Ask::Acquire(ask) if ask.is_brief && answer["try_again"] == true => {
                        model.put_off(call.by, ask, &mut at)
                    }
                    _ => model.apply(call, &mut at),
                };
                untried.extend(at.variants());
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
    let leases = model.leases.iter().map(|(&slot, l)| {
        (
            slot,
            l.token,
            l.expires_at,
            l.ended.map(|e| e.name()),
            l.reserved.map(|r| r.1),
        )
    });
    let rows = (tables.leases.iter())
        .map(|(&slot, l)| (slot, l.token, l.expires_at, l.ended, l.reserved_until));
    same("leases", leases, rows)?;
    let rows = (tables.state.iter())
        .map(|(&(lease, key), row)| (lease, key, row.token, row.seq, row.value));
    same("state", model.state(), rows)?;
    let rows =
        (tables.tasks.iter()).map(|(&name, row)| (name, row.status, row.attempt, row.due_at));
    same("tasks", model.tasks(), rows)?;
    same("the queue", model.places(), tables.places.iter().copied())
}

fn same<T: PartialEq + std::fmt::Debug>(
    what: &str,
    expected: impl Iterator<Item = T> + Clone,
    actual: impl Iterator<Item = T> + Clone,
) -> Result<(), String> {
    if expected.clone().eq(actual.clone()) {
        return Ok(());
    }
    let (expected, actual): (Vec<T>, Vec<T>) = (expected.collect(), actual.collect());
    Err(format!(
        "the tables have {what} as\n    {actual:?}\n  where the model expects\n    {expected:?}"
    ))
}
