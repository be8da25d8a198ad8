//! Holds the service to the model.
//!
//! When the clock moves inside a transaction, it may have done so between any two of a call's
//! readings. The referee tries each way, and keeps every state that would have given the answers
//! heard. The tables then say which of those the service is in.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::call::{Ask, Call, Name, Then};
use crate::guarantees::Observed;
use crate::matching::matches;
use crate::model::{Kept, Model, Moment, Shown};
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

    /// Checks the answers of one stage.
    pub fn hear(&mut self, step: &Observed) -> Result<(), String> {
        let answers = (step.answers.iter()).map(|answer| answer.as_ref().unwrap_or(&Value::Null));
        let mut heard: Vec<_> = step.calls.iter().zip(answers).collect();
        let ended: Vec<_> = (heard.iter())
            .flat_map(|(call, answer)| ended_by_name(&call.ask, answer))
            .collect();
        // Calls on tied leases that share statements take effect together, and the rest see that.
        if self.possible[0].has_ties() {
            heard.sort_by_key(|(_, answer)| answer["replayed"] != false);
        }
        let shown = Shown {
            answer: &Value::Null,
            tables: step.after,
            events: step.events,
            ended_beside: if heard.len() > 1 { &ended } else { &[] },
        };
        for (call, answer) in heard {
            self.hear_one(call, Shown { answer, ..shown }, step.instants)?;
        }
        let at = Moment::first(step.instants, shown);
        (self.possible.iter_mut()).for_each(|model| model.note_the_rest(&at));
        Ok(())
    }

    fn hear_one(&mut self, call: &Call, shown: Shown, instants: &[i64]) -> Result<(), String> {
        // A set, since a full batch under a restless clock can leave many thousands.
        let mut survivors = BTreeSet::new();
        let (answer, mut wanted) = (shown.answer, Vec::new());
        for model in std::mem::take(&mut self.possible) {
            let mut untried = vec![Moment::first(instants, shown)];
            let mut original = Some(model);
            while let Some(mut at) = untried.pop() {
                let is_last = untried.is_empty() && instants.len() == 1;
                let copy = if is_last {
                    original.take()
                } else {
                    original.clone()
                };
                let mut model = copy.expect("only the last try takes the original");
                let expected = model.apply(call, &mut at);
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

/// The grants that `ask` has ended, going by its answer.
fn ended_by_name(ask: &Ask, answer: &Value) -> Vec<(Name, i64)> {
    let is_effect = |part: &Value| part["replayed"] == false && part["released"] != false;
    match ask {
        Ask::Release { grant, .. } => (grant.leases.iter().enumerate())
            .filter(|(index, _)| is_effect(answer["results"].get(index).unwrap_or(answer)))
            .map(|(_, &name)| (name, grant.token.value))
            .collect(),
        Ask::Write(write)
            if is_effect(answer) && write.then.is_some_and(|it| it != Then::Renew) =>
        {
            vec![(write.lease, write.token.value)]
        }
        _ => Vec::new(),
    }
}

fn agree(model: &Model, tables: &Tables) -> Result<(), String> {
    let leases = model.leases.iter().map(|(&slot, l)| {
        (
            slot,
            l.token,
            l.expires_at,
            l.ended.map(|e| e.name()),
            l.reserved,
        )
    });
    let rows =
        (tables.leases.iter()).map(|(&slot, l)| (slot, l.token, l.expires_at, l.ended, l.reserved));
    same("leases", leases, rows)?;
    let live =
        (model.leases.iter()).filter(|(slot, l)| slot.1.is_none() && l.is_live(tables.read_at));
    same(
        "live_leases",
        live.map(|(slot, l)| (&slot.0, &l.token)),
        tables.live.iter(),
    )?;
    let rows = (tables.state.iter())
        .map(|(&(lease, key), row)| (lease, key, row.token, row.seq, row.value));
    same("state", model.state(), rows)?;
    let rows = (tables.versions.iter()).flat_map(|(&(lease, key), rows)| {
        (rows.iter()).map(move |row| (lease, key, row.token, row.seq, row.value))
    });
    same("kept values", model.kept_state(), rows)?;
    let rows = (tables.tasks.iter())
        .map(|(&name, row)| (name, row.status, row.attempt, row.due_at, &row.waits_for));
    same("tasks", model.tasks(), rows)?;
    same(
        "the queue",
        model.places(),
        tables.places.iter().map(|row| (row.since, row.lapses_at)),
    )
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
