//! Everyone who holds no grant: readers, administrators and the cron.

use super::client::{reserve, token};
use super::{Dice, HOLDERS, KEYS, PRINCIPALS, tasks};
use crate::call::{Around, Ask, Call, Name, ROOT, Secret};

pub const PREFIXES: [Name; 5] = ["", "", "r/", "r/%", "a"];

/// A read, or an administrator's request about one of the grants `seen`.
pub fn request(dice: &mut Dice, seen: &[(Name, Secret)]) -> Call {
    if dice.chance(dice.on_queues * 3 / 4) {
        return tasks::request(dice, seen);
    }
    let recent = seen
        .iter()
        .rev()
        .nth(dice.rng.usize(..6))
        .filter(|_| dice.chance(60));
    let lease = recent.map_or_else(|| dice.name(), |&(name, _)| name);
    let mut own = seen.iter().rev().filter(|(name, _)| *name == lease);
    let secret = own
        .nth(dice.pick(&[0, 0, 0, 0, 1]))
        .map_or(Secret(0), |&(_, secret)| secret);
    let ask = match dice.rng.u32(..100) {
        0..20 => Ask::Revoke {
            lease,
            token: token(secret, dice),
            reserve: dice.chance(40).then(|| reserve(dice)),
        },
        20..24 => Ask::Unreserve {
            lease,
            holder: dice.pick(&HOLDERS),
        },
        24..32 => Ask::Erase {
            prefix: dice.pick(&PREFIXES),
            older_than_ms: dice.chance(40).then(|| dice.duration()),
        },
        32..46 => Ask::Reopen {
            lease,
            token: token(secret, dice),
        },
        46..52 => Ask::Check {
            lease,
            token: token(secret, dice),
            secret: None,
            covering: dice.chance(30),
        },
        52..58 => Ask::Holders(Around::Lease(lease)),
        58..62 => Ask::Holders(Around::Prefix(
            dice.pick(&PREFIXES),
            dice.chance(60).then(|| dice.pick(&HOLDERS)),
        )),
        62..63 => {
            return Call {
                by: ROOT,
                ask: recover(dice),
            };
        }
        63..74 => Ask::Lease { lease },
        74..80 => Ask::Leases {
            prefix: dice.pick(&PREFIXES),
            status: dice
                .chance(40)
                .then(|| dice.pick(&["held", "expired", "released", "revoked", "completed"])),
            holder: dice.chance(20).then(|| dice.pick(&HOLDERS)),
        },
        80..84 => Ask::Versions {
            lease,
            key: dice.pick(&KEYS),
        },
        84..90 => Ask::State {
            lease,
            key: dice.pick(&KEYS),
        },
        90..96 => Ask::Entries { lease },
        96..99 => Ask::Stats,
        _ => Ask::Whoami,
    };
    Call {
        by: principal(dice),
        ask,
    }
}

pub fn principal(dice: &mut Dice) -> Name {
    if dice.chance(80) {
        ROOT
    } else {
        dice.pick(&PRINCIPALS)
    }
}

fn recover(dice: &mut Dice) -> Ask {
    Ask::Recover {
        token_floor: None,
        step: dice.pick(&[None, Some(1), Some(1), Some(2)]),
    }
}

/// A request that goes in a transaction of its own.
pub fn upkeep(dice: &mut Dice) -> Call {
    let name = dice.pick(&PRINCIPALS);
    let ask = match dice.rng.u32(..100) {
        0..35 => Ask::CleanUp,
        35..70 => Ask::Watch {
            wait_ms: dice.pick(&[0, 0, 5000]),
        },
        70..88 => Ask::MintKey {
            name,
            ttl_ms: dice.chance(30).then(|| dice.duration()),
            is_repeat: false,
        },
        88..93 => Ask::DeleteKey { name },
        93..97 => Ask::Keys,
        _ => recover(dice),
    };
    Call { by: ROOT, ask }
}
