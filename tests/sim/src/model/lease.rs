//! A grant: whether it is live, why it cannot be used, and its end.

use serde_json::json;

use super::{Event, Expected, Model, Moment};
use crate::call::{Name, Secret, covers};

/// Where a grant is kept: under its lease, and if it is shared, under its token too.
pub type Slot = (Name, Option<i64>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Expired,
    Released,
    Revoked,
    Completed,
    Failed,
    /// Only the history tells this from a release.
    Suspended,
}

impl Ending {
    pub fn name(self) -> Name {
        match self {
            Self::Expired => "expired",
            Self::Released => "released",
            Self::Revoked => "revoked",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Suspended => "suspended",
        }
    }

    pub(super) fn code(self) -> Name {
        match self {
            Self::Expired => "lease_expired",
            Self::Released | Self::Failed | Self::Suspended => "lease_released",
            Self::Revoked => "lease_revoked",
            Self::Completed => "lease_completed",
        }
    }
}

/// A lease's latest exclusive grant, or one of its shared grants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lease {
    pub token: i64,
    pub expires_at: i64,
    /// The recorded ending. A grant past its deadline has none until something records it.
    pub ended: Option<Ending>,
    /// For whom, and until when.
    pub reserved: Option<(Name, i64)>,
    pub(super) holder: Name,
    pub(super) secret: Secret,
    pub(super) principal: Name,
    pub(super) ttl_ms: i64,
    pub(super) acquired_at: i64,
    pub(super) meta: Option<u32>,
    pub(super) previous: Option<(Name, i64, Ending)>,
    /// Which event recorded the end.
    pub(super) end_event: usize,
    /// Whether it was revoked, which a hand-over can also do after the grant has ended.
    pub(super) revoked: bool,
    pub(super) reopened: bool,
    /// It was won after a wait, and has not been renewed.
    pub(super) is_provisional: bool,
    pub(super) has_written: bool,
    /// A recovery has come after it.
    pub(super) recovered: bool,
    /// An exclusive grant has been made under it.
    pub(super) overtaken: bool,
    /// The task that it was granted with. All that have this and the token in common end together.
    pub(super) tied_to: Option<Name>,
}

impl Lease {
    /// How the grant has ended as of `now`, recorded or not.
    pub(super) fn ending(&self, now: i64) -> Option<Ending> {
        self.ended
            .or((now >= self.expires_at).then_some(Ending::Expired))
            .or(self.recovered.then_some(Ending::Revoked))
    }

    pub fn is_live(&self, now: i64) -> bool {
        self.ending(now).is_none()
    }

    pub(super) fn status(&self, now: i64) -> Name {
        match self.ending(now) {
            None => "held",
            Some(Ending::Failed) => "released",
            Some(ending) => ending.name(),
        }
    }

    pub(super) fn remaining_ms(&self, now: i64) -> i64 {
        (self.expires_at - now).max(0)
    }

    pub(super) fn reservation(&self, now: i64) -> Option<(Name, i64)> {
        self.reserved.filter(|&(_, until)| now < until)
    }

    /// The fields that every view of a grant has.
    pub(super) fn show(&self, name: Name, remaining_ms: i64) -> Expected {
        json!({
            "lease": name, "holder": self.holder, "principal": self.principal, "token": self.token,
            "ttl_ms": self.ttl_ms, "acquired_at": self.acquired_at, "expires_at": self.expires_at,
            "remaining_ms": remaining_ms,
        })
    }
}

pub(super) fn mode(slot: Slot) -> Name {
    slot.1.map_or("exclusive", |_| "shared")
}

impl Model {
    pub(super) fn exclusive(&self, name: Name) -> Option<&Lease> {
        self.leases.get(&(name, None))
    }

    pub(super) fn is_completed(&self, name: Name) -> bool {
        (self.exclusive(name)).is_some_and(|lease| lease.ended == Some(Ending::Completed))
    }

    pub(super) fn lease_mut(&mut self, slot: Slot) -> &mut Lease {
        (self.leases.get_mut(&slot)).expect("the lease was just looked up")
    }

    pub(super) fn slots(&self, mut keep: impl FnMut(Slot, &Lease) -> bool) -> Vec<Slot> {
        let kept = self
            .leases
            .iter()
            .filter(|(slot, lease)| keep(**slot, lease));
        kept.map(|(slot, _)| *slot).collect()
    }

    /// The grant of `name` that has this token and, if one is given, this secret. It may have ended.
    pub(super) fn find(
        &self,
        name: Name,
        token: i64,
        secret: Option<Secret>,
    ) -> Result<Slot, Name> {
        let shared = (name, Some(token));
        let slot = if self.leases.contains_key(&shared) {
            shared
        } else {
            (name, None)
        };
        match self.leases.get(&slot) {
            Some(lease) if token < lease.token => Err("stale_token"),
            Some(lease) if token == lease.token => match secret {
                Some(secret) if secret != lease.secret => Err("wrong_secret"),
                _ => Ok(slot),
            },
            _ => Err("unknown_token"),
        }
    }

    /// The same grant, if it is live.
    pub(super) fn find_live(
        &self,
        name: Name,
        token: i64,
        secret: Option<Secret>,
        now: i64,
    ) -> Result<Slot, Name> {
        let slot = self.find(name, token, secret)?;
        (self.leases[&slot].ending(now)).map_or(Ok(slot), |ending| Err(ending.code()))
    }

    /// The same grant, if no end of it has been recorded. Refusals go by this, which makes them final.
    pub(super) fn find_unended(
        &self,
        name: Name,
        token: i64,
        secret: Option<Secret>,
    ) -> Result<Slot, Name> {
        let slot = self.find(name, token, secret)?;
        (self.leases[&slot].ended).map_or(Ok(slot), |ending| Err(ending.code()))
    }

    /// The same, if no recovery has fenced it either, which is final without a record.
    pub(super) fn find_unfenced(
        &self,
        name: Name,
        token: i64,
        secret: Option<Secret>,
    ) -> Result<Slot, Name> {
        let slot = self.find_unended(name, token, secret)?;
        if self.leases[&slot].recovered {
            return Err("lease_revoked");
        }
        Ok(slot)
    }

    /// Records the end of a grant that has run out, or that a recovery has fenced.
    pub(super) fn record_if_dead(&mut self, slot: Slot, now: i64) {
        let lease = &self.leases[&slot];
        if let (None, Some(ending)) = (lease.ended, lease.ending(now)) {
            let principal = (ending == Ending::Expired).then_some(lease.principal);
            self.end_tied(slot, ending, principal);
        }
    }

    pub fn has_ties(&self) -> bool {
        self.leases.values().any(|lease| lease.tied_to.is_some())
    }

    /// The grant and those that are tied to it, as far as their ends have not been recorded.
    pub(super) fn tied(&self, slot: Slot) -> Vec<Slot> {
        let own = &self.leases[&slot];
        self.slots(|other, lease| {
            let is_tied =
                own.tied_to.is_some() && (lease.token, lease.tied_to) == (own.token, own.tied_to);
            lease.ended.is_none() && (other == slot || is_tied)
        })
    }

    pub(super) fn end_tied(&mut self, slot: Slot, ending: Ending, by: Option<Name>) {
        for slot in self.tied(slot) {
            self.end(slot, ending, by);
        }
    }

    /// Whether an exclusive grant has been made above or under this one since, as far as is remembered.
    pub(super) fn is_overtaken(&self, name: Name, lease: &Lease) -> bool {
        let is_above = |(&(other, share), rival): (&Slot, &Lease)| {
            share.is_none() && covers(other, name) && rival.token > lease.token
        };
        lease.overtaken || self.leases.iter().any(is_above)
    }

    /// Releases what is tied to the grants that their holder has just ended.
    pub(super) fn release_tied(&mut self, ended: &[Slot], by: Name, at: &Moment) {
        for &own in ended {
            for slot in self.tied(own) {
                if !(at.shown.ended_beside).contains(&(slot.0, self.leases[&slot].token)) {
                    self.give_up(slot, Ending::Released, by);
                }
            }
        }
    }

    pub(super) fn end(&mut self, slot: Slot, ending: Ending, by: Option<Name>) {
        let event = self.history.len();
        let lease = self.lease_mut(slot);
        lease.end_event = event;
        lease.ended = Some(if ending == Ending::Suspended {
            Ending::Released
        } else {
            ending
        });
        lease.revoked |= ending == Ending::Revoked;
        let secret = lease.secret;
        self.part_mut(slot.0, secret).end_event = Some(event);
        self.log(ending.name(), slot, by);
    }

    /// Ends a grant at its holder's own wish, so that a repeat is known as one.
    pub(super) fn give_up(&mut self, slot: Slot, ending: Ending, by: Name) {
        self.end(slot, ending, Some(by));
        self.part_mut(slot.0, self.leases[&slot].secret).given_up = Some(ending);
    }

    pub(super) fn log(&mut self, kind: Name, slot: Slot, principal: Option<Name>) {
        let Lease { token, holder, .. } = self.leases[&slot];
        self.history.push(Event {
            kind,
            lease: slot.0,
            token,
            holder,
            principal,
        });
    }

    /// A grant as its holder is shown it.
    pub(super) fn grant(&self, slot: Slot, replayed: bool, now: i64) -> Expected {
        let lease = &self.leases[&slot];
        let previous = |(holder, token, ended): (_, _, Ending)| json!({"holder": holder, "token": token, "ended": ended.name()});
        let mut grant = lease.show(slot.0, lease.remaining_ms(now));
        grant["secret"] = lease.secret.text().into();
        grant["replayed"] = replayed.into();
        grant["previous"] = lease.previous.map(previous).into();
        grant["provisional"] = lease.is_provisional.then_some(true).into();
        grant["mode"] = slot.1.map(|_| "shared").into();
        grant
    }
}

/// The one grant, or the answer that lists several.
pub(super) fn one_or_several(mut grants: Vec<Expected>, is_several: bool) -> Expected {
    if !is_several {
        return grants.pop().expect("something was granted");
    }
    let first = &grants[0];
    let mut answer =
        json!({"token": first["token"], "secret": first["secret"], "replayed": first["replayed"]});
    answer["grants"] = grants.into();
    answer
}
