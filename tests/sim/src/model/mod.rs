//! The protocol as plain data structures, written from its description and not from the SQL.
//!
//! [`Model::apply`] takes a call and an instant, and gives the answer that the protocol requires.

mod acquire;
mod ending;
mod expected;
mod history;
mod moment;
mod reads;
mod upkeep;
mod waiting;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::call::{Ask, Call, Name, ROOT, Secret, Write};
pub use expected::Expected;
use expected::{UNDECIDED, claims_no_effect, lost, refusal};
use history::{Event, History};
pub use moment::Moment;
pub use upkeep::Kept;

/// How long a waiter's place lasts without a call.
pub const PLACE_MS: i64 = 10_000;
/// How long an ended grant is remembered.
pub const MEMORY_MS: i64 = 24 * 60 * 60 * 1000;
/// How long events are kept.
pub const RETENTION_MS: i64 = 7 * MEMORY_MS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Expired,
    Released,
    Revoked,
    Completed,
}

impl Ending {
    pub fn status(self) -> &'static str {
        match self {
            Self::Expired => "expired",
            Self::Released => "released",
            Self::Revoked => "revoked",
            Self::Completed => "completed",
        }
    }

    fn code(self) -> &'static str {
        match self {
            Self::Expired => "lease_expired",
            Self::Released => "lease_released",
            Self::Revoked => "lease_revoked",
            Self::Completed => "lease_completed",
        }
    }
}

/// A lease and its latest grant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lease {
    pub token: i64,
    pub holder: Name,
    pub expires_at: i64,
    /// The recorded ending. A grant past its deadline has none until something records it.
    pub ended: Option<Ending>,
    /// For whom, and until when.
    pub reserved: Option<(Name, i64)>,
    secret: Secret,
    principal: Name,
    ttl_ms: i64,
    acquired_at: i64,
    meta: Option<u32>,
    previous: Option<(Name, i64, Ending)>,
    /// Which event recorded the end.
    end_event: usize,
    /// Whether it was revoked, which a hand-over can also do after the grant has ended.
    revoked: bool,
    reopened: bool,
}

impl Lease {
    /// How the grant has ended as of `now`, recorded or not.
    fn ending(&self, now: i64) -> Option<Ending> {
        self.ended
            .or((now >= self.expires_at).then_some(Ending::Expired))
    }

    fn remaining_ms(&self, now: i64) -> i64 {
        if self.ended.is_some() {
            0
        } else {
            (self.expires_at - now).max(0)
        }
    }

    fn reservation(&self, now: i64) -> Option<(Name, i64)> {
        self.reserved.filter(|&(_, until)| now < until)
    }
}

/// What makes two acquires the same request, apart from the secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Wish {
    holder: Name,
    leases: BTreeSet<Name>,
    claim: bool,
}

/// What a secret is remembered for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Acquisition {
    wish: Wish,
    token: i64,
    /// For each lease granted, how the grant ended and which event says so.
    parts: BTreeMap<Name, Option<(Ending, usize)>>,
    fenced: BTreeSet<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    secret: Secret,
    wish: Wish,
    principal: Name,
    since: i64,
    lapses_at: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    value: Option<u32>,
    write: Write,
    holder: Name,
    written_at: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Model {
    pub leases: BTreeMap<Name, Lease>,
    last_token: i64,
    /// `if_token` fails for tokens up to this one.
    recovered_through: i64,
    /// The latest token of every name, which outlasts clean-up.
    ever_granted: BTreeMap<Name, i64>,
    acquisitions: BTreeMap<Secret, Acquisition>,
    queue: Vec<Place>,
    entries: BTreeMap<(Name, Name), Entry>,
    /// Scoped keys by name, with their deadlines.
    keys: BTreeMap<Name, Option<i64>>,
    history: History,
}

/// The one prefix that a principal's key is limited to.
pub fn scope(principal: Name) -> Name {
    if principal == "coder" { "r/" } else { "" }
}

impl Model {
    pub fn apply(&mut self, call: &Call, at: Moment) -> Expected {
        let by = call.by;
        self.history.span = at.span;
        let disjoint = matches!(call.ask, Ask::Leases { prefix, .. } if !prefix.starts_with(scope(by)) && !scope(by).starts_with(prefix));
        if disjoint
            || !call
                .ask
                .leases()
                .iter()
                .all(|lease| lease.starts_with(scope(by)))
        {
            return refusal("forbidden");
        }
        let answer = self.answer(by, &call.ask, at);
        if claims_no_effect(&answer) && !self.is_admitted(by, at.report) {
            refusal("unauthorized")
        } else {
            answer
        }
    }

    fn is_admitted(&self, principal: Name, now: i64) -> bool {
        principal == ROOT || self.key_is_valid(principal, now)
    }

    fn answer(&mut self, by: Name, ask: &Ask, at: Moment) -> Expected {
        let now = at.now;
        match ask {
            Ask::Acquire(acquire) => self.acquire(by, acquire, at),
            _ if !self.is_admitted(by, now) => refusal("unauthorized"),
            Ask::Leave { secret } => self.leave(by, *secret, at.timer),
            Ask::Renew { grant, ttl_ms } => self.renew(grant, *ttl_ms, at),
            Ask::Release {
                grant,
                complete,
                reserve,
            } => self.release(by, grant, *complete, *reserve, at),
            Ask::Revoke {
                lease,
                token,
                reserve,
            } => self.revoke(by, lease, token.value, *reserve, at),
            Ask::Reopen { lease, token } => self.reopen(by, lease, token.value),
            Ask::Write(write) => self.write(by, write, at),
            Ask::Check { lease, token } => self.check(lease, token.value, now),
            Ask::Lease { lease } => self.read_lease(lease, at),
            Ask::Leases {
                prefix,
                status,
                holder,
            } => self.list_leases(by, prefix, *status, *holder, at.report),
            Ask::State { lease, key } => self.read_entry(lease, key),
            Ask::Entries { lease } => self.list_entries(lease),
            Ask::Watch { .. } => self.history.watch(),
            Ask::Stats => self.stats(by, at.report),
            Ask::Whoami => {
                json!({"name": by, "prefixes": [scope(by)], "expires_at": self.keys.get(by)})
            }
            Ask::MintKey {
                name,
                ttl_ms,
                is_repeat,
            } => self.mint_key(name, *ttl_ms, *is_repeat, now),
            Ask::DeleteKey { name } => self.delete_key(name, now),
            Ask::Keys => self.list_keys(now),
            Ask::Recover { token_floor } => self.recover(*token_floor, now),
            Ask::CleanUp => self.clean_up(at),
        }
    }

    /// When each place in the queue was taken and when it lapses, in order.
    pub fn places(&self) -> impl Iterator<Item = (i64, i64)> {
        self.queue
            .iter()
            .map(|place| (place.since, place.lapses_at))
    }

    /// Each key, delete markers included, with its token, seq and value.
    pub fn state(&self) -> impl Iterator<Item = (Name, Name, i64, i64, Option<u32>)> {
        self.entries
            .iter()
            .map(|(&(lease, key), e)| (lease, key, e.write.token.value, e.write.seq, e.value))
    }

    /// The lease, if `token` is its latest, or else the refusal's code.
    fn latest(&self, name: Name, token: i64) -> Result<&Lease, &'static str> {
        match self.leases.get(name) {
            Some(lease) if token == lease.token => Ok(lease),
            Some(lease) if token < lease.token => Err("stale_token"),
            _ => Err("unknown_token"),
        }
    }

    fn remembers(&self, name: Name, token: i64, secret: Secret) -> bool {
        self.acquisitions
            .get(&secret)
            .is_some_and(|known| known.token == token && known.parts.contains_key(name))
    }

    /// The ladder of refusals for a presented grant. Its own holder finding it overdue records that.
    fn judge(
        &mut self,
        name: Name,
        token: i64,
        secret: Secret,
        now: i64,
    ) -> Result<(), &'static str> {
        if self.latest(name, token)?.secret != secret {
            return Err("wrong_secret");
        }
        self.record_expiry(name, now);
        self.leases[name]
            .ended
            .map_or(Ok(()), |ending| Err(ending.code()))
    }

    fn record_expiry(&mut self, name: Name, now: i64) {
        let lease = &self.leases[name];
        if lease.ended.is_none() && now >= lease.expires_at {
            self.end(name, Ending::Expired, lease.principal);
        }
    }

    fn end(&mut self, name: Name, ending: Ending, by: Name) {
        let event = self.history.len();
        let lease = self.lease_mut(name);
        lease.end_event = event;
        lease.ended = Some(ending);
        lease.revoked |= ending == Ending::Revoked;
        let secret = lease.secret;
        let acquisition = self
            .acquisitions
            .get_mut(&secret)
            .expect("an unended grant is remembered");
        acquisition.parts.insert(name, Some((ending, event)));
        self.log(ending.status(), name, by);
    }

    fn lease_mut(&mut self, name: Name) -> &mut Lease {
        self.leases
            .get_mut(name)
            .expect("the lease was just looked up")
    }

    /// Writes an event about the latest grant of a lease.
    fn log(&mut self, kind: Name, name: Name, principal: Name) {
        let Lease { token, holder, .. } = self.leases[name];
        self.history.push(Event {
            kind,
            lease: name,
            token,
            holder,
            principal,
        });
    }

    fn grant(&self, name: Name, replayed: bool, now: i64) -> Expected {
        let lease = &self.leases[name];
        let previous = lease.previous.map(|(holder, token, ended)| json!({"holder": holder, "token": token, "ended": ended.status()}));
        json!({
            "lease": name, "holder": lease.holder, "principal": lease.principal, "token": lease.token,
            "secret": lease.secret.text(), "ttl_ms": lease.ttl_ms, "acquired_at": lease.acquired_at,
            "expires_at": lease.expires_at, "remaining_ms": lease.remaining_ms(now),
            "replayed": replayed, "previous": previous,
        })
    }
}
