//! The product without its runtime: from a request's bytes to an answer's, over a [`Database`].

use std::cell::Cell;
use std::rc::Rc;

use fastrand::Rng;
use fencepost_worker::auth::Keyring;
use fencepost_worker::http::response::Response;
use fencepost_worker::protocol::access::{Caller, Claims};
use fencepost_worker::protocol::answer::Reply;
use fencepost_worker::protocol::body;
use fencepost_worker::protocol::fields::Fields;
use fencepost_worker::protocol::refusal::Refusal;
use fencepost_worker::protocol::request::{Kind, Mint, Request};
use fencepost_worker::store::{Op, Results, Trip};
use rusqlite::Result;

use crate::database::Database;
use crate::history::{Failure, Slip};
use crate::mutant::Mutant;

pub struct Service {
    pub db: Database,
    keyring: Keyring,
    mutant: Option<&'static Mutant>,
    nonces: Rng,
    minted: Cell<u64>,
}

/// What came of one transaction.
pub struct Transaction {
    /// One for each operation, or none at all if it was rolled back.
    pub replies: Option<Vec<Reply>>,
    /// What the clock showed, in order.
    pub instants: Vec<i64>,
}

impl Service {
    pub fn open(mutant: Option<&'static Mutant>) -> Result<Self> {
        let Ok(keyring) = Keyring::new("the root key of the simulation", "") else {
            unreachable!("the key is long enough")
        };
        Ok(Self {
            db: Database::open()?,
            keyring,
            mutant,
            nonces: Rng::with_seed(0),
            minted: Cell::new(0),
        })
    }

    /// Starts nonces and minted credentials over, so that a history plays the same every time.
    pub fn rewind(&mut self) {
        self.nonces.seed(0);
        self.minted.set(0);
    }

    pub fn caller(&self, key: &str) -> Option<Caller> {
        self.keyring
            .authenticate(Some(&format!("Bearer {key}")))
            .ok()
    }

    /// Parses a JSON body, or the fields of a query written as one.
    pub fn admit(&self, caller: &Rc<Caller>, kind: Kind, bytes: &[u8]) -> Result<Op, Refusal> {
        let text = body::decode(bytes)?;
        let request = Request::parse(kind, &Fields::from_json("The body", &text)?, caller, self)?;
        Ok(Op::new(caller, request))
    }

    /// Answers one request of the root key, with nothing going wrong.
    pub fn request(&mut self, kind: Kind, bytes: &[u8]) -> Result<Response> {
        let reply = match self.admit(&Rc::new(Caller::root()), kind, bytes) {
            Ok(op) => self
                .transact(&[op], &[], None)?
                .replies
                .and_then(|mut replies| replies.pop()),
            Err(refusal) => Some(Err(refusal)),
        };
        Ok(respond(
            &reply.expect("an operation that commits has a reply"),
        ))
    }

    pub(crate) fn transact(
        &mut self,
        ops: &[Op],
        slips: &[Slip],
        failure: Option<Failure>,
    ) -> Result<Transaction> {
        let trip = Trip::plan(ops, &mut || self.nonces.u64(1..1 << 53));
        let statements: Vec<_> = trip.statements().collect();
        if let Some(mutant) = self.mutant {
            mutant.run_early(&self.db, &statements)?;
        }
        let stop = match failure {
            Some(Failure::BeforeCommit(after)) => after,
            _ => statements.len(),
        };
        let mut instants = vec![self.db.now()];
        let mut run_all = || {
            let mut rows = Vec::new();
            for (index, statement) in statements.iter().enumerate().take(stop) {
                for slip in slips
                    .iter()
                    .filter(|slip| index > 0 && slip.gap % (statements.len() - 1) == index - 1)
                {
                    self.db.set_clock(self.db.now() + slip.ms);
                    instants.push(self.db.now());
                }
                let rewritten = self.mutant.and_then(|mutant| mutant.rewrite(statement.sql));
                rows.push(self.db.run(
                    rewritten.as_deref().unwrap_or(statement.sql.text()),
                    statement,
                )?);
            }
            Ok(rows)
        };
        self.db.execute("BEGIN")?;
        let rows: Result<_> = run_all();
        let commits = rows.is_ok() && !matches!(failure, Some(Failure::BeforeCommit(_)));
        self.db
            .execute(if commits { "COMMIT" } else { "ROLLBACK" })?;
        let results = Results {
            rows: rows?,
            database_bytes: None,
        };
        let replies = commits.then(|| {
            trip.finish(&results)
                .0
                .into_iter()
                .map(|outcome| outcome.reply)
                .collect()
        });
        Ok(Transaction { replies, instants })
    }
}

/// A reply as HTTP carries it.
pub fn respond(reply: &Reply) -> Response {
    reply
        .as_ref()
        .map_or_else(Response::from, |answer| Response::json(200, answer))
}

impl Mint for Service {
    fn secret(&self) -> String {
        format!("minted-{:012}", self.minted.replace(self.minted.get() + 1))
    }

    fn key(&self, claims: &Claims) -> String {
        self.keyring.sign(claims, &self.secret())
    }
}
