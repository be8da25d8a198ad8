//! The link from the Worker to its database and its bell, on which the simulation holds every trip.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::ready;
use std::ops::Range;
use std::rc::Rc;

use fencepost_worker::store::{Op, Outcome, Results, Trip};
use futures_channel::oneshot;

use crate::history::{Error, Failure, Fault};
use crate::mutant::Mutant;
use crate::native::{BellCall, Hooks, Task, Transaction};
use crate::tables::{EventRow, Tables};

#[derive(Default)]
pub struct Link {
    /// The round trips that the Worker has sent, oldest first.
    pub sent: RefCell<VecDeque<RoundTrip>>,
    pub bell_fails: Cell<bool>,
}

impl Hooks for Link {
    fn transact(&self, transaction: Transaction) -> Task<'static, Result<Results, String>> {
        let (answer, answered) = oneshot::channel();
        self.sent.borrow_mut().push_back(RoundTrip {
            transaction,
            answer: Some(answer),
        });
        Box::pin(async { answered.await.expect("every round trip is answered") })
    }

    fn call_bell(&self, call: BellCall) -> Task<'static, Option<bool>> {
        if self.bell_fails.get() {
            return Box::pin(ready(None));
        }
        Box::pin(async { Some(call.deliver().await) })
    }
}

pub struct RoundTrip {
    pub transaction: Transaction,
    answer: Option<oneshot::Sender<Result<Results, String>>>,
}

/// What came of a transaction that committed, whether or not the Worker hears of it.
pub struct Ran {
    /// One for each operation.
    pub outcomes: Vec<Outcome>,
    pub stages: Vec<Stage>,
}

/// A part of a transaction: one operation, or several that share their statements.
pub struct Stage {
    pub ops: Range<usize>,
    /// What the clock showed, in order.
    pub instants: Vec<i64>,
    /// What it left, and the events that it wrote.
    pub tables: Rc<Tables>,
    pub events: Vec<EventRow>,
}

impl RoundTrip {
    /// Gives the Worker an error. The transaction can still be run.
    pub fn fail(&mut self, error: Error) {
        self.answer(Err(error.into()));
    }

    /// Gives a parameter of one statement another value.
    pub fn set_parameter(&mut self, statement: &str, parameter: &str, value: u64) {
        let mut statements = self.transaction.statements.iter_mut();
        let statement =
            (statements.find(|it| it.sql.name == statement)).expect("the statement is in the trip");
        let index = (statement.sql.parameters().iter()).position(|&name| name == parameter);
        statement.params[index.expect("the statement has the parameter")] = value.into();
    }

    /// Runs the transaction on `tables`, and answers the Worker. It gives nothing if that was rolled
    /// back, and an error is one of SQLite's own.
    pub fn run(
        &mut self,
        fault: &Fault,
        mutant: Option<&Mutant>,
        tables: &Rc<Tables>,
    ) -> Result<Option<Ran>, String> {
        let transaction = &self.transaction;
        let (db, last) = (&transaction.db, transaction.statements.len() - 1);
        if let Some(mutant) = mutant {
            let statements: Vec<_> = transaction.statements.iter().collect();
            (mutant.run_early(db, &statements)).map_err(|error| error.to_string())?;
        }
        let ops: Vec<&Op> = transaction.ops.iter().map(|(_, op)| op).collect();
        // The operations of each stage, and how many statements have run at its end.
        let ends = (transaction.steps.iter()).scan((0..0, 0), |stage, &(ops, statements)| {
            *stage = (stage.0.end..stage.0.end + ops, stage.1 + statements);
            Some(stage.clone())
        });
        let mut ends = ends.peekable();
        let (mut stages, mut instants) = (Vec::new(), Vec::new());
        let (mut tables, mut changes) = (Rc::clone(tables), db.changes());
        let committed = transaction.commit_with(|index, statement| {
            for slip in &fault.slips {
                if index > 0 && slip.gap % last == index - 1 {
                    db.set_clock(db.now() + slip.ms);
                }
            }
            instants.push(db.now());
            let rewritten = mutant.and_then(|mutant| mutant.rewrite(statement.sql));
            let sql = rewritten.as_deref().unwrap_or(statement.sql.text());
            let rows = transaction.run(sql, statement)?;
            if let Some((ops, _)) = ends.next_if(|(_, end)| *end == index + 1) {
                let mut events = Vec::new();
                if (changes, tables.read_at) != (db.changes(), db.now()) {
                    events = tables.events_since(db).map_err(|error| error.to_string())?;
                    tables = Tables::read(db).map_err(|error| error.to_string())?.into();
                    changes = db.changes();
                }
                instants.dedup();
                stages.push(Stage {
                    ops,
                    instants: std::mem::take(&mut instants),
                    tables: Rc::clone(&tables),
                    events,
                });
            }
            match fault.failure {
                Some(Failure::BeforeCommit(at, error)) if index == at.min(last) => {
                    Err(error.into())
                }
                _ => Ok(rows),
            }
        });
        // The Worker may have given up on this trip, so its outcomes are worked out here too.
        let ran = committed.as_ref().ok().map(|results| {
            let (outcomes, _) = Trip::plan(ops, &mut || 1).finish(results);
            Ran { outcomes, stages }
        });
        match (committed, fault.failure) {
            (Err(found), Some(Failure::BeforeCommit(_, error))) if found == error => {
                self.fail(error)
            }
            (Err(found), _) => return Err(found),
            (Ok(_), Some(Failure::AfterCommit(error))) => self.fail(error),
            (Ok(results), _) => self.answer(Ok(results)),
        }
        Ok(ran)
    }

    fn answer(&mut self, answer: Result<Results, String>) {
        if let Some(worker) = self.answer.take() {
            _ = worker.send(answer);
        }
    }
}
