//! Puts each committed transaction to the model and to the guarantees.

use std::rc::Rc;

use serde_json::Value;

use crate::call::{Ask, Call};
use crate::database::Database;
use crate::guarantees::{Guarantees, Ledger, Observed, Verdict, ways_to_end};
use crate::link::Stage;
use crate::referee::Referee;
use crate::tables::Tables;
use crate::tally::Tally;

/// Which checkers may object. A mutant is put to each alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checkers {
    Both,
    Model,
    /// The invariant of this promise.
    Only(&'static str),
}

impl Checkers {
    /// Passes on the verdict about a promise, if that is among these checkers.
    pub(crate) fn uphold(self, promise: &str, verdict: Verdict) -> Verdict {
        match self {
            Self::Model => Ok(()),
            Self::Only(own) if own != promise => Ok(()),
            _ => verdict.map_err(|why| format!("guarantee \"{promise}\": {why}")),
        }
    }
}

/// A checker's objection, or an error from SQLite.
pub type Objection = Box<dyn std::error::Error>;

/// What the checkers knew when a backup was taken.
pub struct Checkpoint(Option<Referee>, Ledger);

pub struct Judge {
    pub referee: Option<Referee>,
    pub guarantees: Guarantees,
    pub checkers: Checkers,
    pub tables: Rc<Tables>,
}

impl Judge {
    pub fn new(db: &Database, checkers: Checkers) -> Self {
        Self {
            referee: (!matches!(checkers, Checkers::Only(_))).then(Referee::new),
            guarantees: Guarantees::default(),
            checkers,
            tables: Tables::read(db).expect("the tables can be read").into(),
        }
    }

    /// Whether a restore has left the counter behind the tokens issued.
    pub fn is_rewound(&self) -> bool {
        self.tables.last_token < self.guarantees.highest_token()
    }

    /// How many rows an acquire might have to look through.
    pub fn clutter(&self) -> usize {
        let rows = self.tables.leases.values();
        rows.filter(|row| row.ended.is_none() || row.reserved.is_some())
            .count()
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.referee.clone(), self.guarantees.ledger.clone())
    }

    /// Takes in that the database is back where it was at `earlier`.
    pub fn restored(&mut self, db: &Database, earlier: &Checkpoint) -> Result<(), Objection> {
        self.tables = Tables::read(db)?.into();
        if let (Some(current), Some(earlier)) = (&mut self.referee, &earlier.0) {
            current.restore(earlier);
        }
        self.guarantees.restored(earlier.1.clone());
        Ok(())
    }

    /// Takes in an answer that the Worker gave without the database.
    pub fn hear_aside(&mut self, call: &Call, answer: &Value, now: i64) -> Result<(), String> {
        let step = Observed {
            before: &self.tables,
            after: &self.tables,
            events: &[],
            calls: std::slice::from_ref(call),
            answers: &[Some(answer.clone())],
            instants: &[now],
        };
        (self.referee.as_mut()).map_or(Ok(()), |referee| referee.hear(&step))
    }

    /// `answers` has `None` where an attempt was undecided.
    pub fn stage(
        &mut self,
        db: &Database,
        calls: &[Call],
        answers: &[Option<Value>],
        stage: Stage,
        tally: &mut Tally,
    ) -> Result<(), Objection> {
        let before = std::mem::replace(&mut self.tables, Rc::clone(&stage.tables));
        let after = &*stage.tables;
        let kept = match (calls, answers) {
            ([call], [Some(answer)]) if call.ask == Ask::CleanUp => {
                Some(after.kept(db, answer["more"] == false)?)
            }
            _ => None,
        };

        let step = Observed {
            before: &before,
            after,
            events: &stage.events,
            calls,
            answers,
            instants: &stage.instants,
        };
        let checkers = self.checkers;
        (self.guarantees).check(&step, |promise, verdict| checkers.uphold(promise, verdict))?;
        ways_to_end(&step)
            .into_iter()
            .for_each(|way| tally.way(way));
        if let Some(kept) = &kept {
            self.guarantees.forget(kept);
        }
        let Some(referee) = &mut self.referee else {
            return Ok(());
        };
        referee.hear(&step)?;
        if let Some(kept) = &kept {
            referee.forget(kept)?;
        }
        Ok(referee.inspect(after)?)
    }
}
