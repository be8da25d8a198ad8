//! A client. It knows only what its answers told it, so it goes on using a grant that it has lost.

use serde_json::Value;

use super::{Dice, HOLDERS, KEYS, NAMES, PRINCIPALS, tasks};
use crate::call::{
    Acquire, Ask, Call, Fail, Form, Name, Presented, ROOT, Reserve, Secret, Then, Token, Write,
    covers, intern,
};
use crate::model::scope;

pub struct Client {
    principal: Name,
    holder: Name,
    /// The grant that it believes it holds.
    grant: Option<(Vec<Name>, Secret)>,
    /// Whether that is a claim of tasks.
    is_working: bool,
    is_sharing: bool,
    /// A grant that it kept when it went on to acquire more.
    kept: Option<(Vec<Name>, Secret)>,
    /// The grant that it held before, to resume from.
    former: Option<(Name, Secret)>,
    /// The one before that, which it may still believe it has read under.
    older: Option<(Name, Secret)>,
    seq: i64,
    /// A request to send again: its outcome is unknown, or it is waiting in the queue.
    pending: Option<Ask>,
    /// The request whose response it is waiting for.
    pub awaited: Option<Call>,
    pub paused_turns: u32,
}

impl Client {
    pub fn new(dice: &mut Dice) -> Self {
        let principal = if dice.chance(60) {
            ROOT
        } else {
            dice.pick(&PRINCIPALS)
        };
        Self {
            principal,
            holder: dice.pick(&HOLDERS),
            grant: None,
            is_working: false,
            is_sharing: false,
            kept: None,
            former: None,
            older: None,
            seq: 0,
            pending: None,
            awaited: None,
            paused_turns: 0,
        }
    }

    /// Its next request, unless it is paused or has patience left for its last.
    pub fn request(&mut self, dice: &mut Dice) -> Option<Call> {
        if self.paused_turns > 0 {
            self.paused_turns -= 1;
            return None;
        }
        // Those who have a grant are the busier, or nearly every request would be refused as held.
        let is_idle =
            self.grant.is_none() && !matches!(self.pending, Some(Ask::Enqueue(_) | Ask::Change(_)));
        if (self.awaited.is_some() && dice.chance(60)) || (is_idle && dice.chance(70)) {
            return None;
        }
        self.awaited = None;
        let ask = match (self.pending.take(), self.grant.clone()) {
            (Some(ask), _) if dice.chance(65) => ask,
            (Some(Ask::Acquire(waiting)), _) if dice.chance(60) => self.stop_waiting(waiting, dice),
            (_, Some((leases, secret))) if self.is_working && dice.chance(8) => {
                Ask::Acquire(self.come_back(&leases, secret, dice))
            }
            (_, Some((leases, secret))) if dice.chance(94) => self.use_grant(&leases, secret, dice),
            _ if dice.chance(dice.on_queues * 3 / 4) => {
                Ask::Acquire(self.claim_of(dice.queue(), dice))
            }
            _ => Ask::Acquire(self.acquire(dice)),
        };
        Some(self.send(ask))
    }

    /// A claim from `queue`, unless it is paused. If `is_alike` it has none of the options.
    pub fn claim(&mut self, queue: Name, is_alike: bool, dice: &mut Dice) -> Option<Call> {
        let claim = match self.claim_of(queue, dice) {
            claim if is_alike => Acquire::plain(Form::Queue, &[queue], self.holder, claim.secret),
            claim => claim,
        };
        self.awaited = (self.paused_turns == 0).then(|| self.send(Ask::Acquire(claim)));
        self.awaited.clone()
    }

    /// Many uses of its grant at once, if it has one. Most are writes, and it waits for none.
    pub fn burst(&mut self, count: usize, dice: &mut Dice) -> Vec<Call> {
        let Some((leases, secret)) = self.grant.clone() else {
            return Vec::new();
        };
        let call = |_| {
            let ask = if dice.chance(70) {
                Ask::Write(self.write(&present(&leases, secret, dice), dice))
            } else {
                self.use_grant(&leases, secret, dice)
            };
            Call {
                by: self.principal,
                ask,
            }
        };
        (0..count).map(call).collect()
    }

    fn send(&mut self, ask: Ask) -> Call {
        self.pending = Some(ask.clone());
        Call {
            by: self.principal,
            ask,
        }
    }

    /// Takes in an answer, and gives the grants that it brought.
    pub fn hear(&mut self, call: &Call, answer: &Value, dice: &mut Dice) -> Vec<(Name, Secret)> {
        let code = answer["code"].as_str();
        self.awaited = None;
        if answer["status"].as_u64() >= Some(500) || code == Some("rate_limited") {
            return Vec::new();
        }
        self.pending = None;
        match (&call.ask, code) {
            (Ask::Acquire(ask), None) => {
                let leases = granted(answer);
                self.older = self.former.replace((dice.pick(&leases), ask.secret));
                self.kept = self
                    .grant
                    .replace((leases.clone(), ask.secret))
                    .or(self.kept.take());
                self.is_sharing = ask.shared;
                self.is_working = ask.form == Form::Queue || answer["task"].is_object();
                return leases.into_iter().map(|name| (name, ask.secret)).collect();
            }
            (Ask::Acquire(ask), Some("no_task")) if dice.chance(50) => {
                self.pending = Some(tasks::replenish(ask.leases[0], &answer["counts"], dice));
            }
            (Ask::Acquire(ask), Some("held")) if ask.wait_ms > 0 => {
                self.pending = Some(call.ask.clone())
            }
            (Ask::Acquire(_) | Ask::Leave { .. } | Ask::Check { .. }, _) => {}
            (Ask::Enqueue(_) | Ask::Change(_), _) | (_, Some("seq_used" | "lease_shared")) => {}
            (Ask::Release { .. } | Ask::Fail(_) | Ask::Suspend(_), _) | (_, Some(_))
                if dice.chance(80) =>
            {
                self.let_go(&call.ask.leases())
            }
            _ if answer["live"] == false && dice.chance(80) => self.let_go(&call.ask.leases()),
            _ => {}
        }
        Vec::new()
    }

    /// Once it has none of its grant left, it goes back to the one that it kept.
    fn let_go(&mut self, names: &[Name]) {
        if let Some((leases, _)) = &mut self.grant {
            leases.retain(|name| !names.contains(name));
            if leases.is_empty() {
                self.grant = self.kept.take();
            }
        }
    }

    fn acquire(&self, dice: &mut Dice) -> Acquire {
        let form = dice.pick(&[Form::One, Form::One, Form::One, Form::Several, Form::Claim]);
        let mut names = dice.names.clone();
        if dice.chance(95)
            && names
                .iter()
                .any(|name| name.starts_with(scope(self.principal)))
        {
            names.retain(|name| name.starts_with(scope(self.principal)));
        }
        let resumed = self.former.filter(|_| form == Form::One && dice.chance(25));
        let mut leases = dice.some(&names, if form == Form::One { 1 } else { 3 });
        if dice.chance(dice.on_queues) {
            let queue = dice.queue();
            let tasks = dice.tasks(queue, if form == Form::One { 1 } else { 2 });
            leases.retain(|name| !tasks.contains(name));
            leases.truncate(if form == Form::One {
                0
            } else {
                3 - tasks.len()
            });
            for task in tasks {
                leases.insert(dice.rng.usize(..=leases.len()), task);
            }
        }
        Acquire {
            leases: resumed.map_or(leases, |(name, _)| vec![name]),
            takeover: form != Form::Claim && dice.chance(15),
            shared: form != Form::Claim && dice.chance(dice.shared),
            if_token: resumed.map(|(_, secret)| token(secret, dice)),
            ..self.terms(form, dice)
        }
    }

    /// Takes over or resumes a task that it believes it has, or a lease that came with one.
    fn come_back(&self, leases: &[Name], secret: Secret, dice: &mut Dice) -> Acquire {
        let resumes = dice.chance(50);
        Acquire {
            leases: vec![dice.pick(leases)],
            takeover: !resumes || dice.chance(50),
            if_token: resumes.then(|| token(secret, dice)),
            ..self.terms(Form::One, dice)
        }
    }

    fn claim_of(&self, queue: Name, dice: &mut Dice) -> Acquire {
        Acquire {
            leases: vec![queue],
            limit: dice.chance(25).then(|| dice.rng.usize(1..=4)),
            until_drained: dice.chance(30),
            ..self.terms(Form::Queue, dice)
        }
    }

    /// What every kind of acquire has.
    fn terms(&self, form: Form, dice: &mut Dice) -> Acquire {
        let reused = self.former.filter(|_| dice.chance(3));
        let secret = reused.map_or_else(|| dice.fresh_secret(), |(_, secret)| secret);
        Acquire {
            ttl_ms: dice.duration(),
            meta: dice.chance(20).then(|| dice.fresh_value()),
            confirm_ms: dice.chance(20).then(|| dice.duration()),
            wait_ms: if dice.chance(30) {
                dice.pick(&[1, 1, 1, 1000, 1000, 3000, 12_000])
            } else {
                0
            },
            ..Acquire::plain(form, &[], self.holder, secret)
        }
    }

    fn stop_waiting(&self, waiting: Acquire, dice: &mut Dice) -> Ask {
        if dice.chance(70) {
            Ask::Leave {
                secret: waiting.secret,
            }
        } else {
            Ask::Acquire(Acquire {
                wait_ms: 0,
                ..waiting
            })
        }
    }

    fn use_grant(&mut self, leases: &[Name], secret: Secret, dice: &mut Dice) -> Ask {
        let mut grant = present(leases, secret, dice);
        if self.is_working && dice.chance(dice.suspending) {
            return Ask::Suspend(tasks::suspend(grant, dice));
        }
        if self.is_working && dice.chance(20) {
            return Ask::Fail(Fail {
                grant,
                error: dice.pick(&["out of memory", "no answer"]),
                retry_ms: dice.chance(25).then(|| dice.pick(&[0, 1000, 5000])),
                is_final: dice.chance(10),
            });
        }
        let first = if self.is_sharing && dice.chance(80) {
            52
        } else {
            0
        };
        let kind = dice.rng.u32(first..100);
        if kind >= 66 && dice.chance(if leases.len() > 1 { 50 } else { 5 }) {
            (grant.form, grant.leases) = (Form::Several, dice.some(leases, 4));
        }
        match kind {
            0..52 => {
                let mut write = self.write(&grant, dice);
                write.follow_up = dice
                    .chance(dice.on_queues / 3)
                    .then(|| tasks::enqueue(dice.queue(), dice));
                if write.follow_up.is_some() && dice.chance(25) {
                    // A `seq` of its own, by which the checkers tell its marker from others.
                    (write.changes, write.seq) = (Vec::new(), dice.fresh_value().into());
                }
                Ask::Write(write)
            }
            52..60 => self.commit(leases, secret, dice),
            60..66 => check(&grant, dice),
            66..80 => Ask::Renew {
                grant,
                ttl_ms: dice.chance(40).then(|| dice.duration()),
            },
            _ => {
                let complete = dice.chance(if self.is_working { 50 } else { 4 });
                let reserve = (!complete && dice.chance(25)).then(|| reserve(dice));
                Ask::Release {
                    grant,
                    complete,
                    reserve,
                }
            }
        }
    }

    /// Writes under some of the leases that it believes it has, and proves that it holds some others.
    fn commit(&mut self, leases: &[Name], secret: Secret, dice: &mut Dice) -> Ask {
        let mut grants: Vec<Presented> = Vec::new();
        let kept = self.kept.clone().filter(|_| dice.chance(60));
        for (leases, secret) in [(leases.to_vec(), secret)].into_iter().chain(kept) {
            for lease in dice.some(&leases, 3) {
                let grant = present(&[lease], secret, dice);
                if grants.iter().all(|other| other.leases != grant.leases) {
                    grants.push(grant);
                }
            }
        }
        let mut holds = grants.split_off(dice.rng.usize(1..=grants.len()));
        let older = self.older.filter(|(name, _)| {
            dice.chance(30)
                && grants
                    .iter()
                    .chain(&holds)
                    .all(|other| other.leases != [*name])
        });
        holds.extend(older.map(|(name, secret)| Presented {
            leases: vec![name],
            secret,
            ..present(&[name], secret, dice)
        }));
        let writes = grants.iter().map(|grant| self.write(grant, dice)).collect();
        Ask::Commit { writes, holds }
    }

    fn write(&mut self, grant: &Presented, dice: &mut Dice) -> Write {
        self.seq += 1;
        let mut keys = dice.some(&KEYS, 3);
        keys.truncate(dice.pick(&[1, 3]));
        keys.sort_unstable();
        let then = match dice.rng.u32(..100) {
            0..20 => Some(Then::Renew),
            20..28 => Some(Then::Release),
            28..30 => Some(Then::Complete),
            30..50 if self.is_working => Some(Then::Complete),
            _ => None,
        };
        Write {
            lease: grant.leases[0],
            token: grant.token,
            secret: grant.secret,
            seq: if dice.chance(15) {
                dice.rng.i64((self.seq - 4).max(1)..=self.seq)
            } else {
                self.seq
            },
            changes: keys
                .into_iter()
                .map(|key| (key, dice.chance(80).then(|| dice.fresh_value())))
                .collect(),
            keep: dice.chance(dice.keeping).then(|| dice.rng.usize(..=3)),
            then,
            follow_up: None,
        }
    }
}

/// The leases in the answer to an acquire, with those that came with a task.
fn granted(answer: &Value) -> Vec<Name> {
    let within = ["grants", "also"]
        .iter()
        .filter_map(|field| answer[field].as_array())
        .flatten();
    let mut names: Vec<Name> = answer["lease"].as_str().map(intern).into_iter().collect();
    for name in within.flat_map(granted) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// One lease of a grant, now and then with another's secret or under another name.
fn present(leases: &[Name], secret: Secret, dice: &mut Dice) -> Presented {
    Presented {
        form: Form::One,
        leases: vec![if dice.chance(3) {
            dice.name()
        } else {
            dice.pick(leases)
        }],
        token: token(secret, dice),
        secret: if dice.chance(4) {
            Secret(dice.rng.u32(..=dice.secrets))
        } else {
            secret
        },
    }
}

/// A check of the grant's own lease, of a name under it, or of one that only looks so.
fn check(grant: &Presented, dice: &mut Dice) -> Ask {
    let mut near = NAMES.to_vec();
    near.retain(|name| covers(grant.leases[0], name) || dice.chance(10));
    near.push(grant.leases[0]);
    let secret = if dice.chance(35) {
        Secret(0)
    } else {
        grant.secret
    };
    Ask::Check {
        lease: dice.pick(&near),
        token: grant.token,
        secret: dice.chance(60).then_some(secret),
        covering: dice.chance(60),
    }
}

/// The token of a grant, now and then mistyped or made up.
pub fn token(secret: Secret, dice: &mut Dice) -> Token {
    let offset = if dice.chance(4) {
        dice.pick(&[-1, 1, 1_000_000_000_000])
    } else {
        0
    };
    Token {
        offset,
        ..Token::of(secret)
    }
}

pub fn reserve(dice: &mut Dice) -> Reserve {
    Reserve {
        holder: dice.pick(&HOLDERS),
        ms: dice.duration().min(5000),
    }
}
