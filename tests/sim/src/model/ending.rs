//! Keeping and ending a grant: renew, release, revoke, reopen and handing over.

use serde_json::json;

use super::{Ending, Expected, Model, Moment, lost, refusal};
use crate::call::{Form, Name, Presented, Reserve};

impl Model {
    pub(super) fn renew(&mut self, grant: &Presented, ttl_ms: Option<i64>, at: Moment) -> Expected {
        let now = at.now;
        if let Some(refused) = lost(grant.form, &grant.leases, |name| {
            self.judge(name, grant.token.value, grant.secret, now)
        }) {
            return refused;
        }
        for name in &grant.leases {
            self.extend(name, ttl_ms, now);
        }
        self.grants(grant.form, &grant.leases, false, at.report)
    }

    pub(super) fn extend(&mut self, name: Name, ttl_ms: Option<i64>, now: i64) {
        let lease = self.lease_mut(name);
        lease.expires_at = lease.expires_at.max(now + ttl_ms.unwrap_or(lease.ttl_ms));
    }

    pub(super) fn release(
        &mut self,
        by: Name,
        grant: &Presented,
        complete: bool,
        reserve: Option<Reserve>,
        at: Moment,
    ) -> Expected {
        let ending = if complete {
            Ending::Completed
        } else {
            Ending::Released
        };
        let outcomes: Vec<_> = grant
            .leases
            .iter()
            .map(|name| self.release_one(by, name, grant, ending, reserve, at))
            .collect();
        if grant.form == Form::One {
            return outcomes[0].map_or_else(refusal, |replayed| {
                ended("released", replayed, reserve, at.timer)
            });
        }
        let result = |(lease, outcome): (&Name, &Result<bool, &str>)| json!({"lease": lease, "released": outcome.is_ok(), "replayed": *outcome == Ok(true), "code": outcome.err()});
        json!({
            "released": outcomes.iter().all(Result::is_ok),
            "replayed": outcomes.iter().all(|outcome| *outcome == Ok(true)),
            "results": grant.leases.iter().zip(&outcomes).map(result).collect::<Vec<_>>(),
        })
    }

    /// Whether the release was a replay, or the refusal's code.
    fn release_one(
        &mut self,
        by: Name,
        name: Name,
        grant: &Presented,
        ending: Ending,
        reserve: Option<Reserve>,
        at: Moment,
    ) -> Result<bool, &'static str> {
        let known = self
            .acquisitions
            .get(&grant.secret)
            .filter(|known| known.token == grant.token.value);
        if known
            .and_then(|known| *known.parts.get(name)?)
            .is_some_and(|(how, _)| how == ending)
        {
            return Ok(true);
        }
        let hands_over = reserve.is_some()
            && self.remembers(name, grant.token.value, grant.secret)
            && self.is_admitted(by, at.timer);
        match self.judge(name, grant.token.value, grant.secret, at.now) {
            Ok(()) => self.end(name, ending, by),
            Err("lease_expired") if hands_over && !self.leases[name].revoked => {
                let part = self
                    .acquisitions
                    .get_mut(&grant.secret)
                    .and_then(|known| known.parts.get_mut(name)?.as_mut());
                part.expect("the grant is remembered, and has ended").0 = Ending::Released;
                self.log("reserved", name, by);
            }
            Err(code) => return Err(code),
        }
        self.reserve(name, reserve, at.timer);
        Ok(false)
    }

    pub(super) fn revoke(
        &mut self,
        by: Name,
        name: Name,
        token: i64,
        reserve: Option<Reserve>,
        at: Moment,
    ) -> Expected {
        if let Err(code) = self.latest(name, token) {
            return refusal(code);
        }
        self.record_expiry(name, at.now);
        let hands_over = reserve.is_some() && self.is_admitted(by, at.timer);
        let lease = self.lease_mut(name);
        match lease.ended {
            _ if lease.revoked => return ended("revoked", true, reserve, at.timer),
            None => self.end(name, Ending::Revoked, by),
            Some(Ending::Expired | Ending::Released) if hands_over => {
                lease.revoked = true;
                self.log("reserved", name, by);
            }
            Some(ending) => return refusal(ending.code()),
        }
        self.reserve(name, reserve, at.timer);
        ended("revoked", false, reserve, at.timer)
    }

    pub(super) fn reopen(&mut self, by: Name, name: Name, token: i64) -> Expected {
        match self.latest(name, token) {
            Err(code) => refusal(code),
            Ok(lease) if lease.reopened => json!({"reopened": true, "replayed": true}),
            Ok(lease) if lease.ended != Some(Ending::Completed) => refusal("not_completed"),
            Ok(_) => {
                let lease = self.lease_mut(name);
                lease.ended = Some(Ending::Released);
                lease.reopened = true;
                self.log("reopened", name, by);
                json!({"reopened": true, "replayed": false})
            }
        }
    }

    fn reserve(&mut self, name: Name, reserve: Option<Reserve>, now: i64) {
        if let Some(Reserve { holder, ms }) = reserve {
            self.lease_mut(name).reserved = Some((holder, now + ms));
        }
    }
}

fn ended(how: &str, replayed: bool, reserve: Option<Reserve>, now: i64) -> Expected {
    let reserve = reserve.filter(|_| !replayed);
    json!({
        how: true, "replayed": replayed,
        "reserved_for": reserve.map(|r| r.holder), "reserved_until": reserve.map(|r| now + r.ms),
    })
}
