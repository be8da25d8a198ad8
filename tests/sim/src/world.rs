//! Plays steps on the whole Worker, and has every transaction and every response judged.

use std::rc::Rc;

use fencepost_worker::store::{Op, Outcome};
use serde_json::{Value, json};

use crate::call::{Ask, Call, ROOT};
use crate::callers::{Callers, Keys, ROOT_KEY};
use crate::database::{Backup, Database};
use crate::exchange::Exchange;
use crate::guarantees::A_REFUSAL_IS_FINAL;
use crate::history::{Event, Failure, Fault, Step};
use crate::judge::{Checkers, Checkpoint, Judge, Objection};
use crate::link::{Link, RoundTrip};
use crate::mutant::Mutant;
use crate::native::{Config, Native, Pending, Response};
use crate::tally::Tally;

/// Longer than the longest wait, with the retries of its last attempt.
const LONGEST_REQUEST_MS: u64 = 60_000;

pub struct World<'a> {
    db: Rc<Database>,
    native: Native,
    link: Rc<Link>,
    mutant: Option<&'static Mutant>,
    pub tally: &'a mut Tally,
    /// Where every step, request and answer is written down, for a report.
    pub transcript: Option<Vec<String>>,
    /// The calls that have been answered since this was last emptied.
    pub answered: Vec<(Call, Value)>,
    callers: Callers,
    pub judge: Judge,
    /// The calls of each invocation.
    exchanges: Vec<Vec<Exchange>>,
    /// The invocations that are running, and whether each is a batch.
    running: Vec<(Pending, bool)>,
    stalled: Vec<RoundTrip>,
    /// What is left of this turn's faults.
    faults: std::vec::IntoIter<Fault>,
    highest_clock: i64,
    backup: Option<(Backup, Checkpoint, Keys)>,
    /// The history has more grants than an acquire looks through, and should end.
    pub has_outgrown_model: bool,
}

impl<'a> World<'a> {
    /// `db` must be empty.
    pub fn new(
        db: &Rc<Database>,
        mutant: Option<&'static Mutant>,
        checkers: Checkers,
        tally: &'a mut Tally,
    ) -> Self {
        let link = Rc::new(Link::default());
        Self {
            db: Rc::clone(db),
            native: Native::new(Config::new(ROOT_KEY), Rc::clone(db), link.clone()),
            link,
            mutant,
            tally,
            transcript: None,
            answered: Vec::new(),
            callers: Callers::new(),
            judge: Judge::new(db, checkers),
            exchanges: Vec::new(),
            running: Vec::new(),
            stalled: Vec::new(),
            faults: Vec::new().into_iter(),
            highest_clock: db.now(),
            backup: None,
            has_outgrown_model: false,
        }
    }

    pub fn play(&mut self, step: &Step) -> Result<(), Objection> {
        // Guarantee 1 outlasts a restore only if the clock has not run ahead of where it is. So it
        // does not step back while the counter is behind the tokens issued.
        let forward = self.judge.is_rewound().then(|| step.forward_only());
        let step = forward.as_ref().unwrap_or(step);
        self.note(|| step.to_string());
        match step {
            Step::Play(turn) => {
                self.faults = turn.faults.clone().into_iter();
                self.link.bell_fails.set(turn.bell_fails);
                self.happen(&turn.event)?;
                self.faults = Vec::new().into_iter();
            }
            Step::Backup => {
                let (checkpoint, keys) = (self.judge.checkpoint(), self.callers.keys.clone());
                self.backup = Some((self.db.backup()?, checkpoint, keys));
            }
            Step::Restore {
                token_floor,
                meanwhile,
            } => self.restore(*token_floor, meanwhile)?,
        }
        Ok(())
    }

    /// Ends a history: every request must get its response, then whatever has stalled lands, and then newcomers must get on.
    pub fn finish(&mut self) -> Result<(), Objection> {
        self.note(|| "the end: time passes, and what has stalled lands".into());
        self.pass_time(LONGEST_REQUEST_MS)?;
        if let Some((pending, _)) = self.running.first() {
            return Err(format!("request {} was never answered", pending.id).into());
        }
        while !self.stalled.is_empty() {
            self.happen(&Event::Land(0))?;
        }
        self.probe()
    }

    pub fn now(&self) -> i64 {
        self.db.now()
    }

    pub fn happen(&mut self, event: &Event) -> Result<(), Objection> {
        match *event {
            Event::Send { isolate, ref calls } => {
                calls
                    .chunks(1)
                    .for_each(|call| self.start(isolate, call, false));
            }
            Event::SendBatch { isolate, ref calls } => self.start(isolate, calls, true),
            Event::Clock(ms @ ..0) => {
                self.tally.fault("clock back");
                self.db.set_clock(self.db.now() + ms);
            }
            Event::Clock(ms) => {
                self.tally.fault("clock forward");
                self.pass_time(ms.unsigned_abs())?;
            }
            Event::Land(_) if self.stalled.is_empty() => {}
            Event::Land(index) => {
                let trip = self.stalled.remove(index % self.stalled.len());
                let is_running =
                    |(pending, _): &(Pending, _)| pending.id == trip.transaction.invocation;
                if !self.running.iter().any(is_running) {
                    self.tally.fault("landing after the response");
                }
                self.arrive(trip)?;
            }
        }
        self.settle()
    }

    fn pass_time(&mut self, mut ms: u64) -> Result<(), Objection> {
        while ms > 0 {
            let step = self.native.next_timer().map_or(ms, |due| due.min(ms));
            self.native.advance(step);
            self.highest_clock = self.highest_clock.max(self.db.now());
            self.settle()?;
            ms -= step;
        }
        Ok(())
    }

    fn restore(&mut self, token_floor: bool, meanwhile: &[Call]) -> Result<(), Objection> {
        let Some((rows, checkpoint, keys)) = &self.backup else {
            return Ok(());
        };
        self.db.restore(rows)?;
        if !token_floor {
            self.highest_clock += 1000;
            self.db.set_clock(self.highest_clock);
        }
        self.callers.keys.clone_from(keys);
        self.judge.restored(&self.db, checkpoint)?;
        for exchange in self.exchanges.iter_mut().flatten() {
            exchange.spans_restore = true;
        }
        self.tally.fault("restore");

        let token_floor = token_floor.then(|| self.judge.guarantees.highest_token());
        let recover = Call {
            by: ROOT,
            ask: Ask::Recover {
                token_floor,
                step: None,
            },
        };
        (meanwhile.iter().cloned().chain([recover]))
            .try_for_each(|call| self.happen(&Event::send(call)))
    }

    fn start(&mut self, isolate: usize, asked: &[Call], as_batch: bool) {
        let resolved = asked.iter().map(|call| self.callers.resolve(call));
        let Some(sent) = resolved.collect::<Option<Vec<_>>>() else {
            return;
        };
        // The model has one watcher, with one cursor.
        let is_running_watch =
            |(pending, _): &(Pending, _)| is_watch(&self.exchanges[pending.id][0].sent);
        if is_watch(&sent[0]) && self.running.iter().any(is_running_watch) {
            return;
        }
        let (id, by) = (self.exchanges.len(), sent[0].by);
        let pending = match self.callers.request(&sent, as_batch) {
            Some(request) => {
                self.note(|| {
                    let (target, body) = (
                        &request.url[url::Position::BeforePath..],
                        String::from_utf8_lossy(&request.body),
                    );
                    format!("  #{id} by {by}: {} {target} {body}", request.method)
                });
                self.native.start(isolate, request)
            }
            None => self.native.start_cron(isolate),
        };
        let exchanges = asked.iter().cloned().zip(sent);
        self.exchanges.push(
            exchanges
                .map(|(asked, sent)| Exchange::new(asked, sent))
                .collect(),
        );
        self.running.push((pending, as_batch));
    }

    /// Runs the Worker and the database in turn, until both have to wait.
    fn settle(&mut self) -> Result<(), Objection> {
        loop {
            self.native.run_until_idle();
            self.native.take_logs();
            while let Some(index) = self
                .running
                .iter()
                .position(|(pending, _)| pending.is_done())
            {
                let (pending, is_batch) = self.running.remove(index);
                if let Some(response) = pending.take_response() {
                    self.respond(pending.id, &response, is_batch)?;
                }
            }
            let Some(trip) = self.link.sent.borrow_mut().pop_front() else {
                return Ok(());
            };
            self.arrive(trip)?;
        }
    }

    /// A round trip meets the turn's next fault, and unless it stalls, the database.
    fn arrive(&mut self, mut trip: RoundTrip) -> Result<(), Objection> {
        let mut fault = self.faults.next().unwrap_or_default();
        // Which invocation each operation belongs to, and which of its calls it is.
        let ops = &trip.transaction.ops;
        // A later trip of a batch has only its last call.
        let owners: Vec<(usize, usize)> = (ops.iter().enumerate())
            .map(|(index, &(id, _))| {
                let to_come = ops[index..]
                    .iter()
                    .filter(|(other, _)| *other == id)
                    .count();
                (id, self.exchanges[id].len() - to_come)
            })
            .collect();
        let calls: Vec<Call> = (owners.iter().zip(ops))
            .map(|(&(id, index), (_, op))| {
                self.callers.attempt(&self.exchanges[id][index].sent, op)
            })
            .collect();
        self.respect_bounds(&calls, ops.iter().map(|(_, op)| op));
        if let Ask::Recover {
            step: Some(step), ..
        } = calls[0].ask
        {
            trip.set_parameter("recover/record_dead", "step", step as u64);
        }
        // The model's watcher moves on with every page, so it must hear each.
        fault.failure.take_if(|_| is_watch(&calls[0]));
        self.note(|| format!("  transaction of #{}{fault}", trip.transaction.invocation));
        self.count(&fault, &owners);
        if let Some(Failure::Stall(error)) = fault.failure {
            error.into_iter().for_each(|error| trip.fail(error));
            self.stalled.push(trip);
            return Ok(());
        }

        let Some(ran) = trip.run(&fault, self.mutant, &self.judge.tables)? else {
            self.highest_clock = self.highest_clock.max(self.db.now());
            return Ok(());
        };
        let instants = ran.stages.iter().flat_map(|stage| &stage.instants);
        self.highest_clock = instants.copied().fold(self.highest_clock, i64::max);
        if ran.stages.iter().any(|stage| stage.instants.len() > 1) {
            self.tally.fault("clock inside a batch");
        }
        if ran.outcomes.len() != calls.len() {
            return Err("an operation has no outcome".into());
        }
        let answers = ran
            .outcomes
            .iter()
            .map(read)
            .collect::<Result<Vec<_>, _>>()?;
        let mut verdict = Ok(());
        for ((call, answer), &(id, index)) in calls.iter().zip(&answers).zip(&owners) {
            let name = call.ask.name();
            self.note(|| {
                format!(
                    "    #{id} {name} by {} -> {}",
                    call.by,
                    brief(answer.as_ref())
                )
            });
            self.tally.answer(name, answer.as_ref());
            if let Some(answer) = answer {
                self.callers.learn(call, answer);
                verdict = verdict.and(self.exchanges[id][index].attempted(&call.ask, answer));
            }
        }
        for stage in ran.stages {
            let ops = stage.ops.clone();
            (self.judge).stage(
                &self.db,
                &calls[ops.clone()],
                &answers[ops],
                stage,
                self.tally,
            )?;
        }
        Ok(self.judge.checkers.uphold(A_REFUSAL_IS_FINAL, verdict)?)
    }

    /// The model knows no bound on work. So where an acquire of three names might stop at its share
    /// of 256 rows, the guarantees judge the rest of the history alone.
    fn respect_bounds<'o>(&mut self, calls: &[Call], ops: impl Iterator<Item = &'o Op>) {
        let bound = 256 / (3 * ops.map(|op| op.batch_size).max().unwrap_or(1) as usize);
        let added = calls.iter().map(|call| match &call.ask {
            Ask::Acquire(acquire) if acquire.shared => acquire.leases.len(),
            _ => 0,
        });
        if !self.has_outgrown_model && self.judge.clutter() + added.sum::<usize>() > bound {
            self.tally.fault("history cut short");
            (self.has_outgrown_model, self.judge.referee) = (true, None);
        }
    }

    fn respond(&mut self, id: usize, response: &Response, is_batch: bool) -> Result<(), Objection> {
        let body: Value = serde_json::from_str(&response.body)?;
        for index in 0..self.exchanges[id].len() {
            let answer = match response.status {
                200 if is_batch => &body["results"][index]["body"],
                _ => &body,
            };
            self.note(|| format!("  #{id} is told {}", brief(Some(answer))));
            let exchange = &mut self.exchanges[id][index];
            self.judge
                .checkers
                .uphold(A_REFUSAL_IS_FINAL, exchange.answered(answer))?;
            if answer["status"].as_u64() >= Some(500) {
                self.tally.fault("response of 5xx");
            } else if answer["code"] == "rate_limited" {
                self.tally.fault("request shed");
            } else if !exchange.was_given(answer) {
                // The Worker answered by itself, which the model allows only for a refusal of scope.
                self.tally.answer(exchange.sent.ask.name(), Some(answer));
                self.judge
                    .hear_aside(&exchange.sent, answer, self.db.now())?;
            }
            self.answered.push((exchange.asked.clone(), answer.clone()));
        }
        Ok(())
    }

    fn count(&mut self, fault: &Fault, owners: &[(usize, usize)]) {
        if owners.iter().any(|owner| owner.0 != owners[0].0) {
            self.tally.fault("joined batch");
        }
        match fault.failure {
            Some(Failure::BeforeCommit(..)) => self.tally.fault("failure before commit"),
            Some(Failure::AfterCommit(_)) => self.tally.fault("failure after commit"),
            Some(Failure::Stall(_)) => self.tally.fault("stall"),
            None => {}
        }
    }

    fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(transcript) = &mut self.transcript {
            transcript.push(line());
        }
    }
}

fn is_watch(call: &Call) -> bool {
    matches!(call.ask, Ask::Watch { .. })
}

/// An attempt's reply as a client would parse it, or nothing if it was undecided.
fn read(outcome: &Outcome) -> serde_json::Result<Option<Value>> {
    let response = match &outcome.reply {
        Ok(answer) => Response::json(200, answer),
        Err(refusal) if refusal.facts.changed_nothing => {
            return Ok(outcome.next.map(|_| json!({"try_again": true})));
        }
        Err(refusal) => refusal.into(),
    };
    serde_json::from_str(&response.body)
}

/// An answer without the prose of a refusal.
fn brief(answer: Option<&Value>) -> String {
    let Some(Value::Object(mut fields)) = answer.cloned() else {
        return "undecided".into();
    };
    fields.retain(|name, _| !["type", "title", "detail"].contains(&name.as_str()));
    Value::Object(fields).to_string()
}
