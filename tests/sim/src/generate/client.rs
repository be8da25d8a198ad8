//! A client. It knows only what its answers told it, so it goes on using a grant that it has lost.

use serde_json::Value;

use super::{Dice, HOLDERS, KEYS, PRINCIPALS};
use crate::call::{
    Acquire, Ask, Call, Form, Name, Presented, ROOT, Reserve, Secret, Then, Token, Write,
};
use crate::model::scope;

pub struct Client {
    principal: Name,
    holder: Name,
    /// The grant that it believes it holds.
    grant: Option<(Vec<Name>, Secret)>,
    /// The grant that it held before, to resume from.
    former: Option<(Name, Secret)>,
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
            former: None,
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
        if self.awaited.is_some() && dice.chance(50) {
            return None;
        }
        self.awaited = None;
        let ask = match (self.pending.take(), self.grant.clone()) {
            (Some(ask), _) if dice.chance(80) => ask,
            (Some(Ask::Acquire(waiting)), _) if dice.chance(60) => self.stop_waiting(waiting, dice),
            (_, Some((leases, secret))) if dice.chance(97) => self.use_grant(&leases, secret, dice),
            _ => Ask::Acquire(self.acquire(dice)),
        };
        self.pending = Some(ask.clone());
        Some(Call {
            by: self.principal,
            ask,
        })
    }

    /// Takes in an answer, and gives the grants that it brought.
    pub fn hear(&mut self, call: &Call, answer: &Value, dice: &mut Dice) -> Vec<(Name, Secret)> {
        let code = answer["code"].as_str();
        self.awaited = None;
        if answer["status"].as_u64() >= Some(500) {
            return Vec::new();
        }
        self.pending = None;
        match (&call.ask, code) {
            (Ask::Acquire(ask), None) => {
                let granted = |name: &Name| ask.form != Form::Claim || answer["lease"] == *name;
                let leases: Vec<Name> = ask.leases.iter().copied().filter(granted).collect();
                self.former = Some((leases[0], ask.secret));
                self.grant = Some((leases.clone(), ask.secret));
                self.seq = 0;
                return leases.into_iter().map(|name| (name, ask.secret)).collect();
            }
            (Ask::Acquire(ask), Some("held")) if ask.wait_ms > 0 => {
                self.pending = Some(call.ask.clone())
            }
            (Ask::Acquire(_) | Ask::Leave { .. }, _) | (_, Some("seq_used")) => {}
            (Ask::Release { .. }, _) | (_, Some(_)) if dice.chance(65) => self.grant = None,
            _ => {}
        }
        Vec::new()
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
        Acquire {
            form,
            leases: resumed.map_or_else(
                || dice.some(&names, if form == Form::One { 1 } else { 3 }),
                |(name, _)| vec![name],
            ),
            holder: self.holder,
            secret: self
                .former
                .filter(|_| dice.chance(3))
                .map_or_else(|| dice.fresh_secret(), |(_, secret)| secret),
            ttl_ms: dice.duration(),
            meta: dice.chance(20).then(|| dice.fresh_value()),
            wait_ms: if dice.chance(30) {
                dice.pick(&[1, 1, 1, 1000, 1000, 3000, 12_000])
            } else {
                0
            },
            has_waited: false,
            takeover: form != Form::Claim && dice.chance(15),
            if_token: resumed.map(|(_, secret)| token(secret, dice)),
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
        let mut grant = Presented {
            form: Form::One,
            leases: vec![dice.pick(leases)],
            token: token(secret, dice),
            secret,
        };
        if dice.chance(if leases.len() > 1 { 60 } else { 5 }) {
            (grant.form, grant.leases) = (Form::Several, dice.some(leases, 4));
        }
        if dice.chance(4) {
            grant.secret = Secret(dice.rng.u32(..=dice.secrets));
        }
        let stranger = dice.name();
        if dice.chance(3) && !grant.leases.contains(&stranger) {
            grant.leases[0] = stranger;
        }
        match dice.rng.u32(..100) {
            0..55 => Ask::Write(self.write(&grant, dice)),
            55..70 => Ask::Renew {
                grant,
                ttl_ms: dice.chance(40).then(|| dice.duration()),
            },
            70..75 => Ask::Check {
                lease: grant.leases[0],
                token: grant.token,
            },
            75..77 => Ask::Release {
                grant,
                complete: true,
                reserve: None,
            },
            _ => Ask::Release {
                grant,
                complete: false,
                reserve: dice.chance(25).then(|| reserve(dice)),
            },
        }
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
            _ => None,
        };
        Write {
            lease: grant.leases[0],
            token: grant.token,
            secret: grant.secret,
            seq: if dice.chance(15) {
                dice.rng.i64(1..=self.seq)
            } else {
                self.seq
            },
            changes: keys
                .into_iter()
                .map(|key| (key, dice.chance(80).then(|| dice.fresh_value())))
                .collect(),
            then,
        }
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
