//! The link from the Worker to its database and its bell, on which the simulation holds every trip.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::ready;

use fencepost_worker::protocol::answer::Reply;
use fencepost_worker::store::{Results, Trip};
use futures_channel::oneshot;

use crate::history::{Error, Failure, Fault};
use crate::mutant::Mutant;
use crate::native::{BellCall, Hooks, Task, Transaction};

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

/// What came of one transaction.
pub struct Ran {
    /// One for each operation, whether or not the Worker hears of it. `None` if it was rolled back.
    pub replies: Option<Vec<Reply>>,
    /// What the clock showed, in order.
    pub instants: Vec<i64>,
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

    /// Runs the transaction and answers the Worker. An error is one of SQLite's own.
    pub fn run(&mut self, fault: &Fault, mutant: Option<&Mutant>) -> Result<Ran, String> {
        let transaction = &self.transaction;
        let (db, last) = (&transaction.db, transaction.statements.len() - 1);
        if let Some(mutant) = mutant {
            let statements: Vec<_> = transaction.statements.iter().collect();
            (mutant.run_early(db, &statements)).map_err(|error| error.to_string())?;
        }
        let mut instants = vec![db.now()];
        let committed = transaction.commit_with(|index, statement| {
            for slip in &fault.slips {
                if index > 0 && slip.gap % last == index - 1 {
                    db.set_clock(db.now() + slip.ms);
                    instants.push(db.now());
                }
            }
            let rewritten = mutant.and_then(|mutant| mutant.rewrite(statement.sql));
            let sql = rewritten.as_deref().unwrap_or(statement.sql.text());
            let rows = transaction.run(sql, statement)?;
            match fault.failure {
                Some(Failure::BeforeCommit(at, error)) if index == at.min(last) => {
                    Err(error.into())
                }
                _ => Ok(rows),
            }
        });
        // The Worker may have given up on this trip, so its outcomes are worked out here too.
        let replies = committed.as_ref().ok().map(|results| {
            let trip = Trip::plan(transaction.ops.iter().map(|(_, op)| op), &mut || 1);
            let (outcomes, _) = trip.finish(results);
            outcomes.into_iter().map(|outcome| outcome.reply).collect()
        });
        match (committed, fault.failure) {
            (Err(found), Some(Failure::BeforeCommit(_, error))) if found == error => {
                self.fail(error)
            }
            (Err(found), _) => return Err(found),
            (Ok(_), Some(Failure::AfterCommit(error))) => self.fail(error),
            (Ok(results), _) => self.answer(Ok(results)),
        }
        Ok(Ran { replies, instants })
    }

    fn answer(&mut self, answer: Result<Results, String>) {
        if let Some(worker) = self.answer.take() {
            _ = worker.send(answer);
        }
    }
}
