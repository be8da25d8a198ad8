//! Where a test stands between the Worker and its database or its bell.

use std::future::ready;
use std::rc::Rc;

use fencepost_worker::protocol::request::Request;
use fencepost_worker::service::bell::{Bell, Interest};
use fencepost_worker::store::sql::Statement;
use fencepost_worker::store::{Op, Results, Ring};

use super::{Clock, InvocationId, Task};
use crate::database::Database;

/// Each task that a hook returns runs by itself, and goes on after the Worker has given up on it.
/// So a hook can wait before or after the commit, fail on either side of it, or never finish.
pub trait Hooks {
    /// The error is text, as D1's are.
    fn transact(&self, transaction: Transaction) -> Task<'static, Result<Results, String>> {
        Box::pin(ready(transaction.commit()))
    }

    /// Whether a sleeper was woken, or `None` if the call failed.
    fn call_bell(&self, call: BellCall) -> Task<'static, Option<bool>> {
        Box::pin(async { Some(call.deliver().await) })
    }

    /// The rate limit.
    fn admits(&self, _invocation: InvocationId, _principal: &str) -> bool {
        true
    }
}

pub struct NoFaults;

impl Hooks for NoFaults {}

/// A round trip on its way to the database.
pub struct Transaction {
    /// Who sent it.
    pub invocation: InvocationId,
    /// Its operations, each with the invocation that it belongs to.
    pub ops: Vec<(InvocationId, Op)>,
    pub statements: Vec<Statement>,
    /// How many of the operations share each set of statements, and how many statements that has.
    pub steps: Vec<(usize, usize)>,
    pub db: Rc<Database>,
    pub clock: Clock,
}

impl Transaction {
    pub fn commit(&self) -> Result<Results, String> {
        self.commit_with(|_, statement| self.run(statement.sql.text(), statement))
    }

    /// Has `run` give each statement's rows, and rolls back if it gives an error.
    pub fn commit_with(
        &self,
        mut run: impl FnMut(usize, &Statement) -> Result<String, String>,
    ) -> Result<Results, String> {
        self.db.execute("BEGIN").map_err(as_d1_error)?;
        let rows: Result<_, _> = (self.statements.iter().enumerate())
            .map(|(index, statement)| run(index, statement))
            .collect();
        let end = if rows.is_ok() { "COMMIT" } else { "ROLLBACK" };
        self.db.execute(end).map_err(as_d1_error)?;
        // Measuring takes time, and only the statistics show the size.
        let is_stats = |(_, op): &(_, Op)| matches!(op.request, Request::Stats);
        let bytes = self.ops.iter().any(is_stats).then(|| self.db.bytes());
        Ok(Results {
            rows: rows?,
            database_bytes: bytes.transpose().map_err(as_d1_error)?,
        })
    }

    /// Runs `sql` with the parameters of `statement`.
    pub fn run(&self, sql: &str, statement: &Statement) -> Result<String, String> {
        self.db.run(sql, statement).map_err(as_d1_error)
    }
}

fn as_d1_error(error: rusqlite::Error) -> String {
    format!("D1_ERROR: {error}: SQLITE_ERROR")
}

#[derive(Debug)]
pub enum BellMessage {
    Ring(Ring),
    Listen(Interest),
}

/// A call on its way to the bell.
pub struct BellCall {
    pub invocation: InvocationId,
    pub message: BellMessage,
    pub clock: Clock,
    pub(super) bell: Rc<Bell>,
}

impl BellCall {
    /// Whether the caller was woken.
    pub async fn deliver(self) -> bool {
        match self.message {
            BellMessage::Ring(ring) => {
                self.bell.ring(ring);
                false
            }
            BellMessage::Listen(interest) => {
                let timer = self.clock.sleep(interest.timeout_ms);
                self.bell.listen(interest, timer).await
            }
        }
    }
}
