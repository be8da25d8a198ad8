//! Puts each committed transaction to the model and to the guarantees.

use serde_json::Value;

use crate::call::{Ask, Call};
use crate::database::Database;
use crate::guarantees::{Guarantees, Ledger, Observed};
use crate::referee::Referee;
use crate::tables::Tables;

/// Which checkers may object. A mutant is put to each alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checkers {
    Both,
    Model,
    Guarantees,
}

/// A checker's objection, or an error from SQLite.
pub type Objection = Box<dyn std::error::Error>;

/// What the checkers knew when a backup was taken.
pub struct Checkpoint(Option<Referee>, Ledger);

pub struct Judge {
    pub referee: Option<Referee>,
    pub guarantees: Guarantees,
    checkers: Checkers,
    tables: Tables,
    /// The database's count of changes, and its clock, when `tables` were read.
    read_at: (u64, i64),
}

impl Judge {
    pub fn new(checkers: Checkers) -> Self {
        Self {
            referee: (checkers != Checkers::Guarantees).then(Referee::new),
            guarantees: Guarantees::default(),
            checkers,
            tables: Tables::default(),
            read_at: (0, 0),
        }
    }

    /// Whether a restore has left the counter behind the tokens issued.
    pub fn is_rewound(&self) -> bool {
        self.tables.last_token < self.guarantees.highest_token()
    }

    /// How many rows an acquire might have to look through.
    pub fn clutter(&self) -> usize {
        let rows = self.tables.leases.values();
        rows.filter(|row| row.ended.is_none() || row.reserved_until.is_some())
            .count()
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.referee.clone(), self.guarantees.tasks.clone())
    }

    /// Takes in that the database is back where it was at `earlier`.
    pub fn restored(&mut self, db: &Database, earlier: &Checkpoint) -> Result<(), Objection> {
        self.tables = Tables::read(db)?;
        if let (Some(current), Some(earlier)) = (&mut self.referee, &earlier.0) {
            current.restore(earlier);
        }
        self.guarantees.restored(earlier.1.clone());
        Ok(())
    }

    /// Passes on a guarantee's verdict, unless the model is to judge alone.
    pub fn uphold(&self, verdict: Result<(), String>) -> Result<(), String> {
        if self.checkers == Checkers::Model {
            return Ok(());
        }
        verdict
    }

    /// `answers` has `None` where an attempt was undecided.
    pub fn transaction(
        &mut self,
        db: &Database,
        calls: &[Call],
        answers: &[Option<Value>],
        instants: &[i64],
    ) -> Result<(), Objection> {
        let read_at = (db.changes(), db.now());
        let earlier = if read_at == self.read_at {
            None
        } else {
            Some(std::mem::replace(&mut self.tables, Tables::read(db)?))
        };
        self.read_at = read_at;
        let after = &self.tables;
        let kept = match (calls, answers) {
            ([call], [Some(answer)]) if call.ask == Ask::CleanUp => {
                Some(after.kept(db, answer["more"] == false)?)
            }
            _ => None,
        };

        let verdict = self.guarantees.check(&Observed {
            before: earlier.as_ref().unwrap_or(after),
            after,
            calls,
            answers,
            instants,
        });
        self.uphold(verdict)?;
        if let Some(kept) = &kept {
            self.guarantees.forget(kept);
        }
        let Some(referee) = &mut self.referee else {
            return Ok(());
        };
        for (call, answer) in calls.iter().zip(answers) {
            referee.hear(call, answer.as_ref(), instants, calls.len() > 1)?;
        }
        if let Some(kept) = &kept {
            referee.forget(kept)?;
        }
        Ok(referee.inspect(after)?)
    }
}
