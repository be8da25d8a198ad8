//! Keeping and ending a grant: renew, release, revoke, fail, reopen and handing over.

use serde_json::json;

use super::lease::one_or_several;
use super::{Ending, Event, Expected, Model, Moment, Slot, UNDECIDED, refusal, refuse_lost};
use crate::call::{Fail, Form, Name, Presented, Reserve, Secret, Suspend, overlap};

/// A request to end some leases of one grant.
struct End<'a> {
    by: Name,
    names: &'a [Name],
    token: i64,
    /// A revoke has none.
    secret: Option<Secret>,
    ending: Ending,
    reserve: Option<Reserve>,
    fail: Option<&'a Fail>,
    suspend: Option<&'a Suspend>,
}

impl<'a> End<'a> {
    fn of(by: Name, grant: &'a Presented, ending: Ending) -> Self {
        Self {
            by,
            names: &grant.leases,
            token: grant.token.value,
            secret: Some(grant.secret),
            ending,
            reserve: None,
            fail: None,
            suspend: None,
        }
    }
}

/// What became of one lease: its part of the answer, or the code of its refusal.
type Ended = Result<Expected, Name>;

impl Model {
    pub(super) fn renew(
        &mut self,
        by: Name,
        grant: &Presented,
        ttl_ms: Option<i64>,
        at: &mut Moment,
    ) -> Expected {
        let (token, secret, is_several) = (
            grant.token.value,
            Some(grant.secret),
            grant.form == Form::Several,
        );
        let now = at.read();
        let live = grant
            .leases
            .iter()
            .map(|name| self.find_live(name, token, secret, now).ok());
        if let Some(slots) = live
            .collect::<Option<Vec<_>>>()
            .filter(|_| self.is_admitted(by, now))
        {
            slots
                .iter()
                .for_each(|&slot| self.extend(slot, ttl_ms, now));
            let now = at.read();
            let grants = slots.iter().map(|&slot| self.grant(slot, false, now));
            return one_or_several(grants.collect(), is_several);
        }
        let now = at.read();
        for name in &grant.leases {
            self.expire(by, name, token, grant.secret, now);
        }
        if !self.admits(by, at) {
            return refusal("unauthorized");
        }
        let fault = |&name: &Name| Some((name, self.find_unfenced(name, token, secret).err()?));
        let lost: Vec<_> = grant.leases.iter().filter_map(fault).collect();
        refuse_lost(&lost, is_several).unwrap_or(UNDECIDED)
    }

    pub(super) fn extend(&mut self, slot: Slot, ttl_ms: Option<i64>, now: i64) {
        for slot in self.tied(slot) {
            let lease = self.lease_mut(slot);
            lease.is_provisional = false;
            lease.expires_at = lease.expires_at.max(now + ttl_ms.unwrap_or(lease.ttl_ms));
        }
    }

    /// A holder that finds its own grant expired makes that final.
    pub(super) fn expire(&mut self, by: Name, name: Name, token: i64, secret: Secret, now: i64) {
        if let Ok(slot) = self.find(name, token, Some(secret))
            && self.is_admitted(by, now)
            && self.leases[&slot].expires_at <= now
        {
            self.record_if_dead(slot, now);
        }
    }

    pub(super) fn release(
        &mut self,
        by: Name,
        grant: &Presented,
        complete: bool,
        reserve: Option<Reserve>,
        at: &mut Moment,
    ) -> Expected {
        let ending = if complete {
            Ending::Completed
        } else {
            Ending::Released
        };
        let results = match self.end_all(
            &End {
                reserve,
                ..End::of(by, grant, ending)
            },
            at,
        ) {
            Ok(results) if grant.form == Form::Several => results,
            other => return single(other, "released"),
        };
        let each = grant.leases.iter().zip(results).map(|(&lease, result)| {
            let (released, code) = (result.is_ok(), result.as_ref().err().copied());
            let mut part = result.unwrap_or_else(|_| json!({"replayed": false}));
            (part["lease"], part["released"], part["code"]) =
                (lease.into(), released.into(), code.into());
            part
        });
        let each: Vec<_> = each.collect();
        let all = |field: &str| each.iter().all(|part| part[field] == true);
        json!({"released": all("released"), "replayed": all("replayed"), "results": each})
    }

    pub(super) fn revoke(
        &mut self,
        by: Name,
        name: Name,
        token: i64,
        reserve: Option<Reserve>,
        at: &mut Moment,
    ) -> Expected {
        let end = End {
            by,
            names: &[name],
            token,
            secret: None,
            ending: Ending::Revoked,
            reserve,
            fail: None,
            suspend: None,
        };
        single(self.end_all(&end, at), "revoked")
    }

    pub(super) fn fail(&mut self, by: Name, fail: &Fail, at: &mut Moment) -> Expected {
        let Presented { token, secret, .. } = fail.grant;
        let (name, end) = (
            fail.grant.leases[0],
            End::of(by, &fail.grant, Ending::Failed),
        );
        let ended = self.end_all(
            &End {
                fail: Some(fail),
                ..end
            },
            at,
        );
        let is_task = self
            .tasks
            .get(name)
            .is_some_and(|task| task.token.is_some());
        match ended.map(|mut results| results.remove(0)) {
            Err(UNDECIDED) if !is_task => refusal("not_found"),
            Err(refused) => refused,
            Ok(Err(code)) => refusal(code),
            // A purge has come between the fail and this repeat of it.
            Ok(Ok(_)) if !is_task => refusal("unknown_token"),
            Ok(Ok(result)) => {
                let failure = self
                    .part(name, token.value, secret)
                    .and_then(|part| part.failure);
                let (status, attempt) = failure.expect("a fail is remembered with its grant");
                json!({"status": status, "attempt": attempt, "replayed": result["replayed"]})
            }
        }
    }

    pub(super) fn suspend(&mut self, by: Name, ask: &Suspend, at: &mut Moment) -> Expected {
        let name = ask.grant.leases[0];
        let objection = (ask.children.as_ref()).and_then(|tasks| self.refuse_tasks(tasks));
        let before = self.tasks.clone();
        let end = End {
            suspend: Some(ask),
            ..End::of(by, &ask.grant, Ending::Suspended)
        };
        let ended = self.end_all(&end, at).map(|mut results| results.remove(0));
        let task = self.tasks.get(name).filter(|task| task.token.is_some());
        match (ended, task) {
            (Err(UNDECIDED), None) => objection.unwrap_or_else(|| refusal("not_found")),
            (Err(UNDECIDED), _) => objection.unwrap_or(UNDECIDED),
            (Err(refused), _) => refused,
            (Ok(Err(code)), _) => refusal(code),
            (Ok(Ok(_)), None) => refusal("unknown_token"),
            (Ok(Ok(result)), Some(task)) => {
                let answer = json!({"status": task.status, "replayed": result["replayed"]});
                self.with_added(answer, ask.children.as_ref(), &before)
            }
        }
    }

    /// What became of each lease, or else the answer for the whole request.
    fn end_all(&mut self, end: &End, at: &mut Moment) -> Result<Vec<Ended>, Expected> {
        let mark = self.history.len();
        let now = at.read();
        let ended: Vec<Slot> = end
            .names
            .iter()
            .filter_map(|name| self.end_one(end, name, now, at))
            .collect();
        if let (Some(fail), [(name, _)]) = (end.fail, &ended[..]) {
            self.fail_task(name, fail, now);
        }
        if let (Some(suspend), [(name, _)]) = (end.suspend, &ended[..]) {
            self.suspend_task(name, suspend, now);
        }
        self.release_tied(&ended, end.by, at);

        let mut applied: Vec<Name> = ended.iter().map(|slot| slot.0).collect();
        let mut reserved = Vec::new();
        if let Some(Reserve { holder, ms }) = end.reserve {
            // A revoke that finds its grant fenced by a recovery only records that.
            let handed = ended.iter().filter(|slot| !self.leases[slot].recovered);
            reserved.extend(handed.map(|slot| (slot.0, (holder, now + ms))));
            let now = at.read();
            for &name in end.names {
                if !applied.contains(&name) && self.hand_over_late(end, name, now) {
                    applied.push(name);
                    reserved.push((name, (holder, now + ms)));
                }
            }
        }
        for &(name, reservation) in &reserved {
            self.lease_mut((name, None)).reserved = Some(reservation);
        }
        self.follow_requests(mark, at);

        if applied.is_empty() && !self.admits(end.by, at) {
            return Err(refusal("unauthorized"));
        }
        let result = |&name: &Name| {
            let is_applied = applied.contains(&name);
            if is_applied || self.was_done(end, name) {
                let (holder, until) = reserved
                    .iter()
                    .find(|it| it.0 == name)
                    .map(|it| it.1)
                    .unzip();
                return Ok(Ok(
                    json!({"replayed": !is_applied, "reserved_for": holder, "reserved_until": until}),
                ));
            }
            match self.find_unended(name, end.token, end.secret) {
                Err(code) => Ok(Err(code)),
                Ok((_, Some(_))) => Ok(Err("lease_shared")),
                Ok(_) => Err(UNDECIDED),
            }
        };
        end.names.iter().map(result).collect()
    }

    /// The grant, if it ends as asked. One that is found dead is recorded as that.
    fn end_one(&mut self, end: &End, name: Name, now: i64, at: &mut Moment) -> Option<Slot> {
        let slot = self.find_unended(name, end.token, end.secret).ok()?;
        let is_plain =
            matches!(end.ending, Ending::Released | Ending::Revoked) && end.reserve.is_none();
        let is_claimed = self
            .tasks
            .get(name)
            .is_some_and(|task| task.token == Some(end.token));
        let children = end.suspend.and_then(|it| it.children.as_ref());
        if !self.is_admitted(end.by, now)
            || (slot.1.is_some() && !is_plain)
            || ((end.fail.is_some() || end.suspend.is_some()) && !is_claimed)
            || children.is_some_and(|tasks| self.refuse_tasks(tasks).is_some())
        {
            return None;
        }
        match (self.leases[&slot].ending(now), end.secret) {
            (None, Some(_)) => {
                if let Some(tasks) = children {
                    self.add_tasks(end.by, tasks, at.read());
                }
                self.give_up(slot, end.ending, end.by);
            }
            (None, None) => self.end_tied(slot, Ending::Revoked, Some(end.by)),
            (Some(Ending::Revoked), None) => self.record_if_dead(slot, now),
            (Some(_), _) => {
                self.record_if_dead(slot, now);
                return None;
            }
        }
        Some(slot)
    }

    /// A grant that had already ended can still be handed over, once, if nobody has had its names since.
    fn hand_over_late(&mut self, end: &End, name: Name, now: i64) -> bool {
        let Ok(slot @ (_, None)) = self.find(name, end.token, end.secret) else {
            return false;
        };
        let lease = self.leases[&slot];
        let is_shared = (self.leases.iter()).any(|(&(other, share), rival)| {
            share.is_some() && overlap(other, name) && rival.ended.is_none()
        });
        let is_open = match (end.secret, lease.ended) {
            (None, Some(Ending::Expired | Ending::Released | Ending::Failed)) => true,
            (Some(secret), Some(Ending::Expired)) => {
                (self.part(name, end.token, secret)).is_some_and(|part| part.given_up.is_none())
            }
            _ => false,
        };
        if !is_open
            || is_shared
            || lease.revoked
            || self.is_overtaken(name, &lease)
            || !self.is_admitted(end.by, now)
        {
            return false;
        }
        match end.secret {
            Some(secret) => self.part_mut(name, secret).given_up = Some(end.ending),
            None => self.lease_mut(slot).revoked = true,
        }
        self.log("reserved", slot, Some(end.by));
        true
    }

    /// Whether an earlier request has ended the grant in this way.
    fn was_done(&self, end: &End, name: Name) -> bool {
        match end.secret {
            Some(secret) => (self.part(name, end.token, secret))
                .is_some_and(|part| part.given_up == Some(end.ending)),
            None => (self.find(name, end.token, None)).is_ok_and(|slot| self.leases[&slot].revoked),
        }
    }

    pub(super) fn unreserve(
        &mut self,
        by: Name,
        name: Name,
        holder: Name,
        at: &mut Moment,
    ) -> Expected {
        let now = at.read();
        if self.is_reserved_for(name, holder, now) && self.is_admitted(by, now) {
            let lease = self.lease_mut((name, None));
            lease.reserved = None;
            let event = Event {
                kind: "unreserved",
                lease: name,
                token: lease.token,
                holder,
                principal: Some(by),
            };
            self.history.push(event);
            return json!({"unreserved": true});
        }
        if self.admits(by, at) {
            json!({"unreserved": false})
        } else {
            refusal("unauthorized")
        }
    }

    pub(super) fn reopen(&mut self, by: Name, name: Name, token: i64, at: &mut Moment) -> Expected {
        self.settle(|_| false, at);
        let slot = (name, None);
        let latest = self.exclusive(name).map(|lease| lease.token);
        if latest == Some(token) && self.is_completed(name) && self.admits(by, at) {
            let mark = self.history.len();
            let lease = self.lease_mut(slot);
            (lease.ended, lease.reopened) = (Some(Ending::Released), true);
            self.log("reopened", slot, Some(by));
            self.follow_grants(mark, at);
            return json!({"reopened": true, "replayed": false});
        }
        match latest {
            _ if !self.admits(by, at) => refusal("unauthorized"),
            Some(latest) if token < latest => refusal("stale_token"),
            _ if latest != Some(token) => refusal("unknown_token"),
            _ if self.leases[&slot].reopened => json!({"reopened": true, "replayed": true}),
            _ if self.is_completed(name) => UNDECIDED,
            _ => refusal("not_completed"),
        }
    }
}

/// The answer of a request to end one lease, whose `field` says that it has.
fn single(ended: Result<Vec<Ended>, Expected>, field: &str) -> Expected {
    match ended.map(|mut results| results.remove(0)) {
        Err(refused) => refused,
        Ok(Err(code)) => refusal(code),
        Ok(Ok(mut answer)) => {
            answer[field] = true.into();
            answer
        }
    }
}
