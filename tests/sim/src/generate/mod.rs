//! Makes a history from a seed: clients, the network between them and the Worker, the database and the clock.
//!
//! Each seed draws its own mix of names and faults, so that some runs contend for one lease and others
//! spread over a tree, and a fault that would drown out the rest is absent from many.

mod client;
mod operator;
mod tasks;

use fastrand::Rng;
use serde_json::Value;

use crate::call::{Ask, Call, Name, ROOT, Secret};
use crate::history::{Error, Event, Failure, Fault, Slip, Step, Turn};
use crate::model::{MEMORY_MS, PLACE_MS, RETENTION_MS, scope};
use client::Client;

/// Directories, what they cover, and near misses that they must not. One is also a task.
const NAMES: [Name; 9] = [
    "a", "b", "r/", "r/s/", "r/s/x", "r/s/t/", "r/s2", "r/%", "r0",
];
const HOLDERS: [Name; 3] = ["ann", "ben", "cy"];
const KEYS: [Name; 3] = ["k", "l", "m"];
/// Names of scoped keys.
const PRINCIPALS: [Name; 2] = ["agent", "coder"];

/// Errors that leave open whether the transaction commits.
const AMBIGUOUS: [Error; 4] = [
    "Network connection lost.",
    "Network connection lost.",
    "D1 DB is overloaded. Requests queued for too long.",
    "An error that nobody has documented.",
];
/// Errors that come only with a rollback.
const DEFINITE: [Error; 2] = [
    "Exceeded maximum DB size.",
    "CHECK constraint failed: SQLITE_CONSTRAINT",
];
/// How many of a turn's round trips can meet a fault.
const FAULTS_PER_TURN: usize = 4;

/// The operations of a batch share a budget of rows, which more than this would often use up.
const LONGEST_BATCH: usize = 5;

/// Draws the parts of requests.
struct Dice {
    rng: Rng,
    names: Vec<Name>,
    queues: Vec<Name>,
    /// In percent: how much of the work is on queues, and how many acquires are shared.
    on_queues: u32,
    shared: u32,
    /// In percent: how many tasks need other leases, and how many of those leases are tasks.
    needy: u32,
    chained: u32,
    /// In percent: how many of a worker's requests suspend, and how many of an operator's set limits.
    suspending: u32,
    limiting: u32,
    /// In percent: how many writes keep earlier values.
    keeping: u32,
    /// A rate counts starts by the clock, so it is set only where that never steps back.
    has_steady_clock: bool,
    secrets: u32,
    values: u32,
}

impl Dice {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// One or more of `items`, in any order.
    fn some(&mut self, items: &[Name], most: usize) -> Vec<Name> {
        let mut chosen = items.to_vec();
        self.rng.shuffle(&mut chosen);
        chosen.truncate(self.rng.usize(1..=most));
        chosen
    }

    /// A lease, which may be a task.
    fn name(&mut self) -> Name {
        if self.chance(self.on_queues) {
            let queue = self.queue();
            return self.task(queue);
        }
        self.names[self.rng.usize(..self.names.len())]
    }

    fn fresh_secret(&mut self) -> Secret {
        self.secrets += 1;
        Secret(self.secrets)
    }

    fn fresh_value(&mut self) -> u32 {
        self.values += 1;
        self.values
    }

    /// Whole seconds, like the clock's steps, so that the clock often lands exactly on a deadline.
    fn duration(&mut self) -> i64 {
        self.pick(&[1000, 2000, 2000, 3000, 3000, 5000, 5000, 12_000, 30_000])
    }
}

/// How often each fault strikes in one run, in percent.
struct Mix {
    lose: u32,
    delay: u32,
    repeat: u32,
    fail: u32,
    stall: u32,
    land: u32,
    bell: u32,
    pause: u32,
    tick: u32,
    back: u32,
    leap: u32,
    slip: u32,
    restore: u32,
    close: u32,
}

pub struct Generator {
    dice: Dice,
    mix: Mix,
    joined: bool,
    clients: Vec<Client>,
    /// Requests still in the network, to arrive later and in any order.
    in_flight: Vec<Call>,
    /// Grants that have been seen, latest last: what an operator or an impostor would name.
    seen: Vec<(Name, Secret)>,
    /// Steps that must come next, last first.
    agenda: Vec<Step>,
    faults: Vec<&'static str>,
    /// How many calls have been sent.
    calls: usize,
}

impl Generator {
    pub fn new(seed: u64, joined: bool) -> Self {
        let mut dice = Dice {
            rng: Rng::with_seed(seed),
            names: Vec::new(),
            queues: Vec::new(),
            on_queues: 0,
            shared: 0,
            needy: 0,
            chained: 0,
            suspending: 0,
            limiting: 0,
            keeping: 0,
            has_steady_clock: false,
            secrets: 0,
            values: 0,
        };
        let choices = [
            dice.some(&NAMES, NAMES.len()),
            dice.some(&NAMES, NAMES.len()),
        ];
        dice.names = choices.into_iter().max_by_key(Vec::len).unwrap_or_default();
        dice.queues = dice.some(&tasks::QUEUES, 2);
        dice.on_queues = dice.pick(&[0, 0, 40, 80, 80]);
        dice.shared = dice.pick(&[0, 15, 50]);
        dice.needy = dice.pick(&[25, 25, 75]);
        dice.chained = dice.pick(&[0, 0, 40]);
        dice.suspending = dice.pick(&[0, 5, 25]);
        dice.limiting = dice.pick(&[0, 0, 25]);
        dice.keeping = dice.pick(&[0, 40]);
        let mix = Mix {
            lose: dice.pick(&[0, 3, 10]),
            delay: dice.pick(&[0, 5, 15]),
            repeat: dice.pick(&[0, 10, 25]),
            fail: dice.pick(&[0, 3, 10]),
            stall: dice.pick(&[0, 3, 10]),
            land: dice.pick(&[2, 10, 20]),
            bell: dice.pick(&[0, 0, 20, 100]),
            pause: dice.pick(&[0, 2, 6]),
            tick: dice.pick(&[4, 10, 20]),
            back: dice.pick(&[0, 10, 30]),
            leap: dice.pick(&[0, 0, 3, 10]),
            slip: dice.pick(&[0, 0, 5, 20]),
            restore: dice.pick(&[0, 1, 2]),
            close: dice.pick(&[0, 0, 3]),
        };
        dice.has_steady_clock = mix.back == 0;
        let clients = (0..dice.rng.usize(2..=8))
            .map(|_| Client::new(&mut dice))
            .collect();
        let mint = |name| {
            let ask = Ask::MintKey {
                name,
                ttl_ms: None,
                is_repeat: false,
            };
            Event::send(Call { by: ROOT, ask }).with([])
        };
        let agenda = PRINCIPALS.map(mint).to_vec();
        Self {
            dice,
            mix,
            joined,
            clients,
            in_flight: Vec::new(),
            seen: Vec::new(),
            agenda,
            faults: Vec::new(),
            calls: 0,
        }
    }

    pub fn step(&mut self) -> Step {
        if let Some(step) = self.agenda.pop() {
            return step;
        }
        if self.dice.chance(self.mix.restore) {
            return self.backup_or_restore();
        }
        if self.mix.stall > 0 && self.dice.chance(1) {
            // A recovery whose second step is held up, so that clients meet fenced grants that have no recorded end.
            let ask = Ask::Recover {
                token_floor: None,
                step: Some(1),
            };
            let stall = Fault {
                failure: Some(Failure::Stall(None)),
                ..Fault::default()
            };
            return Event::send(Call { by: ROOT, ask }).with([Fault::default(), stall]);
        }
        Step::Play(Turn {
            event: self.event(),
            faults: (0..FAULTS_PER_TURN).map(|_| self.fault()).collect(),
            bell_fails: self.strikes("bell failure", self.mix.bell),
        })
    }

    /// Hands a response to the client that is waiting for it, if any still is.
    pub fn hear(&mut self, call: &Call, answer: &Value) {
        let awaits = |client: &&mut Client| client.awaited.as_ref() == Some(call);
        if let Some(client) = self.clients.iter_mut().find(awaits) {
            self.seen.extend(client.hear(call, answer, &mut self.dice));
        }
    }

    fn event(&mut self) -> Event {
        if self.dice.chance(self.mix.tick) {
            return Event::Clock(self.clock_step());
        }
        if self.mix.stall > 0 && self.dice.chance(self.mix.land) {
            return Event::Land(self.dice.rng.usize(..8));
        }
        if self.dice.chance(3) {
            self.calls += 1;
            return Event::send(operator::upkeep(&mut self.dice));
        }
        // Late in a history, since it is for good.
        if self.calls > 200 && self.dice.chance(self.mix.close) {
            let ask = Ask::Close { prefix: "r/s/" };
            return Event::send(Call { by: ROOT, ask });
        }
        if !self.joined {
            // An isolate of its own, so that it finds nobody to share a batch with.
            let calls = vec![self.arrival()];
            return Event::Send {
                isolate: self.calls,
                calls,
            };
        }
        let (isolate, count) = (self.dice.rng.usize(..2), self.dice.rng.usize(1..=8));
        let calls: Vec<_> = match self.dice.rng.u32(..100) {
            0..8 if self.dice.on_queues > 0 => self.crowd_of_claims(),
            8..24 => self.crowd_under_one_grant(count),
            _ => Vec::new(),
        };
        let calls = if calls.is_empty() {
            (0..count).map(|_| self.arrival()).collect()
        } else {
            calls
        };
        let by = calls[0].by;
        if fits_batch(&calls[0], by) && self.strikes("batch request", 20) {
            let (mut calls, mut others): (Vec<_>, Vec<_>) =
                calls.into_iter().partition(|call| fits_batch(call, by));
            others.extend(calls.drain(calls.len().min(LONGEST_BATCH)..));
            if !others.is_empty() {
                self.agenda.push(
                    Event::Send {
                        isolate,
                        calls: others,
                    }
                    .with([]),
                );
            }
            return Event::SendBatch { isolate, calls };
        }
        Event::Send { isolate, calls }
    }

    /// Every client that is free to claims from one queue.
    fn crowd_of_claims(&mut self) -> Vec<Call> {
        let (queue, is_alike) = (self.dice.queue(), self.dice.chance(70));
        let claim = |client: &mut Client| client.claim(queue, is_alike, &mut self.dice);
        let calls: Vec<_> = self.clients.iter_mut().filter_map(claim).collect();
        self.faults.extend(calls.get(2).map(|_| "crowd of claims"));
        calls
    }

    /// One client uses its grant from many threads.
    fn crowd_under_one_grant(&mut self, count: usize) -> Vec<Call> {
        let index = self.dice.rng.usize(..self.clients.len());
        let calls = self.clients[index].burst(count, &mut self.dice);
        self.faults
            .extend(calls.get(2).map(|_| "crowd under one grant"));
        calls
    }

    fn fault(&mut self) -> Fault {
        let mut slips = Vec::new();
        while self.dice.chance(self.mix.slip) && slips.len() < 2 {
            slips.push(Slip {
                gap: self.dice.rng.usize(..64),
                ms: self.clock_step(),
            });
        }
        let dice = &mut self.dice;
        let error = dice.pick(&AMBIGUOUS);
        let failure = if dice.chance(self.mix.fail) {
            let statement = dice.rng.usize(..12);
            Some(match dice.rng.u32(..100) {
                0..15 => Failure::BeforeCommit(statement, dice.pick(&DEFINITE)),
                15..50 => Failure::BeforeCommit(statement, error),
                _ => Failure::AfterCommit(error),
            })
        } else {
            (dice.chance(self.mix.stall)).then(|| Failure::Stall(dice.chance(50).then_some(error)))
        };
        Fault { slips, failure }
    }

    /// What has befallen clients and requests so far, which the steps themselves do not show.
    pub fn faults(&self) -> &[&'static str] {
        &self.faults
    }

    fn strikes(&mut self, fault: &'static str, percent: u32) -> bool {
        let struck = self.dice.chance(percent);
        self.faults.extend(struck.then_some(fault));
        struck
    }

    /// The next request to reach the Worker.
    fn arrival(&mut self) -> Call {
        self.calls += 1;
        loop {
            if !self.in_flight.is_empty() && self.dice.chance(12) {
                return self
                    .in_flight
                    .swap_remove(self.dice.rng.usize(..self.in_flight.len()));
            }
            let index = self.dice.rng.usize(..self.clients.len());
            let (call, sender) = if self.dice.chance(9) {
                (operator::request(&mut self.dice, &self.seen), None)
            } else if let Some(call) = self.clients[index].request(&mut self.dice) {
                if self.strikes("pause", self.mix.pause) {
                    self.clients[index].paused_turns = self.dice.rng.u32(5..40);
                }
                (call, Some(index))
            } else {
                continue;
            };
            if self.strikes("repeated request", self.mix.repeat) {
                self.in_flight.push(call.clone());
            }
            if self.strikes("reordered request", self.mix.delay) {
                self.in_flight.push(call);
            } else if !self.strikes("lost request", self.mix.lose) {
                if let Some(index) = sender {
                    self.clients[index].awaited = Some(call.clone());
                }
                return call;
            }
        }
    }

    fn clock_step(&mut self) -> i64 {
        let ms = if self.dice.chance(self.mix.leap) {
            let ask = Ask::CleanUp;
            self.agenda
                .push(Event::send(Call { by: ROOT, ask }).with([]));
            self.dice
                .pick(&[MEMORY_MS - 2000, MEMORY_MS, MEMORY_MS, RETENTION_MS])
        } else {
            self.dice.pick(&[
                1, 999, 1000, 1000, 1000, 1000, 1000, 2000, 2000, 3000, 5000, PLACE_MS,
            ])
        };
        if self.dice.chance(self.mix.back) {
            -ms
        } else {
            ms
        }
    }

    fn backup_or_restore(&mut self) -> Step {
        if self.dice.chance(50) {
            return Step::Backup;
        }
        let token_floor = self.dice.chance(30);
        let early = if token_floor {
            0
        } else {
            self.dice.rng.usize(..4)
        };
        let meanwhile = (0..early).map(|_| self.arrival()).collect();
        Step::Restore {
            token_floor,
            meanwhile,
        }
    }
}

/// Whether a batch sent by `by` can carry `call` to the database.
fn fits_batch(call: &Call, by: Name) -> bool {
    let is_batchable = match &call.ask {
        Ask::Acquire(acquire) => acquire.wait_ms == 0,
        Ask::Write(write) => write.follow_up.is_none(),
        Ask::Leave { .. } | Ask::Renew { .. } | Ask::Release { .. } | Ask::Fail(_) => true,
        Ask::Revoke { .. } | Ask::Reopen { .. } => true,
        Ask::Check { .. } | Ask::Lease { .. } | Ask::State { .. } => true,
        _ => false,
    };
    let in_scope = |lease: &Name| lease.starts_with(scope(by));
    is_batchable && call.by == by && call.ask.leases().iter().all(in_scope)
}
