//! Plays steps on the service, and has the checkers judge each.

use std::error::Error;

use fencepost_worker::protocol::answer::Reply;
use fencepost_worker::protocol::refusal::Code;
use serde_json::Value;

use crate::call::{Ask, Call, ROOT};
use crate::callers::{Callers, Keys};
use crate::database::Backup;
use crate::guarantees::{Guarantees, Observed};
use crate::history::{Batch, Failure, Step};
use crate::referee::Referee;
use crate::service::{Service, respond};
use crate::tables::Tables;
use crate::tally::Tally;

/// Which checkers may object. A mutant is put to each alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checkers {
    Both,
    Model,
    Guarantees,
}

/// A checker's objection, or an error from SQLite.
pub type Objection = Box<dyn Error>;

/// One for each call of a step, `None` where it was undecided. Empty if the step gave no answers.
pub type Answers = Vec<Option<Value>>;

pub struct World<'a> {
    service: &'a mut Service,
    tally: &'a mut Tally,
    /// Where every step, request and answer is written down, for a report.
    pub transcript: Option<Vec<String>>,
    callers: Callers,
    referee: Option<Referee>,
    guarantees: Guarantees,
    checkers: Checkers,
    tables: Tables,
    /// The database's count of changes, and its clock, when `tables` were read.
    read_at: (u64, i64),
    highest_clock: i64,
    backup: Option<(Backup, Option<Referee>, Keys)>,
}

impl<'a> World<'a> {
    /// `service` must have an empty database.
    pub fn new(service: &'a mut Service, checkers: Checkers, tally: &'a mut Tally) -> Self {
        Self {
            highest_clock: service.db.now(),
            service,
            tally,
            transcript: None,
            callers: Callers::new(),
            referee: (checkers != Checkers::Guarantees).then(Referee::new),
            guarantees: Guarantees::default(),
            checkers,
            tables: Tables::default(),
            read_at: (0, 0),
            backup: None,
        }
    }

    pub fn play(&mut self, step: &Step) -> Result<Answers, Objection> {
        // Guarantee 1 outlasts a restore only if the clock has not run ahead of where it is. So it
        // does not step back while the counter is behind the tokens issued.
        let rewound = self.tables.last_token < self.guarantees.highest_token();
        let forward = rewound.then(|| step.forward_only());
        let step = forward.as_ref().unwrap_or(step);
        self.note(|| step.to_string());
        let db = &self.service.db;
        match step {
            Step::Send(batch) => return self.send(batch),
            Step::Clock(ms) => {
                db.set_clock(db.now() + ms);
                self.highest_clock = self.highest_clock.max(db.now());
                self.tally.fault(if *ms < 0 {
                    "clock back"
                } else {
                    "clock forward"
                });
            }
            Step::Backup => {
                self.backup = Some((
                    db.backup()?,
                    self.referee.clone(),
                    self.callers.keys.clone(),
                ))
            }
            Step::Restore {
                token_floor,
                meanwhile,
            } => self.restore(*token_floor, meanwhile)?,
        }
        Ok(Vec::new())
    }

    fn restore(&mut self, token_floor: bool, meanwhile: &[Call]) -> Result<(), Objection> {
        let Some((rows, referee, keys)) = &self.backup else {
            return Ok(());
        };
        let db = &self.service.db;
        db.restore(rows)?;
        if !token_floor {
            self.highest_clock += 1000;
            db.set_clock(self.highest_clock);
        }
        self.tables = Tables::read(db)?;
        self.callers.keys.clone_from(keys);
        if let (Some(current), Some(earlier)) = (&mut self.referee, referee) {
            current.restore(earlier);
        }
        self.guarantees.restored();
        self.tally.fault("restore");

        let token_floor = token_floor.then(|| self.guarantees.highest_token());
        for call in meanwhile.iter().cloned().chain([Call {
            by: ROOT,
            ask: Ask::Recover { token_floor },
        }]) {
            self.send(&Batch::of(call))?;
        }
        Ok(())
    }

    fn send(&mut self, batch: &Batch) -> Result<Answers, Objection> {
        let calls: Vec<Call> = batch
            .calls
            .iter()
            .filter_map(|call| self.callers.resolve(call))
            .collect();
        let (mut bodies, mut ops, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        for call in &calls {
            let (body, op) = self.callers.submit(call, self.service);
            bodies.push(body);
            refusals.push(op.map(|op| ops.push(op)).err());
        }
        let transaction = self.service.transact(&ops, &batch.slips, batch.failure)?;
        let instants = &transaction.instants;
        self.highest_clock = instants.iter().copied().fold(self.highest_clock, i64::max);
        self.count_faults(batch, instants);
        let Some(replies) = transaction.replies else {
            return Ok(Vec::new());
        };

        let mut replies = replies.into_iter();
        let mut answers = Vec::new();
        for ((call, body), refusal) in calls.iter().zip(bodies).zip(refusals) {
            let answer = read(
                &refusal
                    .map(Err)
                    .or_else(|| replies.next())
                    .ok_or("an operation has no outcome")?,
            )?;
            self.note(|| {
                format!(
                    "  {} by {} {body}\n    -> {}",
                    call.ask.name(),
                    call.by,
                    brief(answer.as_ref())
                )
            });
            self.tally.answer(call.ask.name(), answer.as_ref());
            if let Some(answer) = &answer {
                self.callers.learn(call, answer, self.service);
            }
            answers.push(answer);
        }
        self.judge(&calls, &answers, instants)?;
        Ok(answers)
    }

    fn judge(
        &mut self,
        calls: &[Call],
        answers: &[Option<Value>],
        instants: &[i64],
    ) -> Result<(), Objection> {
        let db = &self.service.db;
        let read_at = (db.changes(), db.now());
        let earlier = if read_at == self.read_at {
            None
        } else {
            Some(std::mem::replace(&mut self.tables, Tables::read(db)?))
        };
        self.read_at = read_at;
        let after = &self.tables;
        let kept = match (calls, answers) {
            (
                [
                    Call {
                        ask: Ask::CleanUp, ..
                    },
                ],
                [Some(answer)],
            ) => Some(after.kept(db, answer["more"] == false)?),
            _ => None,
        };

        let verdict = self.guarantees.check(&Observed {
            before: earlier.as_ref().unwrap_or(after),
            after,
            calls,
            answers,
            instants,
        });
        if self.checkers != Checkers::Model {
            verdict?;
        }
        if let Some(kept) = &kept {
            self.guarantees.forget(kept);
        }
        let Some(referee) = &mut self.referee else {
            return Ok(());
        };
        for (call, answer) in calls.iter().zip(answers) {
            referee.hear(call, answer.as_ref(), instants)?;
        }
        if let Some(kept) = &kept {
            referee.forget(kept)?;
        }
        Ok(referee.inspect(after)?)
    }

    fn count_faults(&mut self, batch: &Batch, instants: &[i64]) {
        if instants.len() > 1 {
            self.tally.fault("clock inside a batch");
        }
        if batch.calls.len() > 1 {
            self.tally.fault("joined batch");
        }
        match batch.failure {
            Some(Failure::BeforeCommit(_)) => self.tally.fault("failure before commit"),
            Some(Failure::AfterCommit) => self.tally.fault("failure after commit"),
            None => {}
        }
    }

    fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(transcript) = &mut self.transcript {
            transcript.push(line());
        }
    }
}

/// A reply as a client would parse it, or nothing if the attempt was undecided.
fn read(reply: &Reply) -> serde_json::Result<Option<Value>> {
    match reply {
        Err(refusal) if refusal.code == Code::Unavailable && refusal.facts.cause.is_none() => {
            Ok(None)
        }
        _ => serde_json::from_str(&respond(reply).body),
    }
}

/// An answer without the prose of a refusal.
fn brief(answer: Option<&Value>) -> String {
    let Some(Value::Object(mut fields)) = answer.cloned() else {
        return "undecided".into();
    };
    fields.retain(|name, _| !["type", "title", "detail"].contains(&name.as_str()));
    Value::Object(fields).to_string()
}
