//! What keeps a caller from a lease, and the refusal that says so.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::acquire::Asking;
use super::lease::mode;
use super::{Expected, Lease, List, Model, Moment, Slot, Task, UNDECIDED, Want, may_see, refusal};
use crate::call::{Attempt, Name, covers, intern, overlap, split_task};

/// What stands between a caller and some names. The strongest reason comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle<'a> {
    Held(Slot),
    Reserved(Slot),
    /// A line of waiters, and one of its names that is in the way.
    Queued(&'a List, Name),
}

impl Obstacle<'_> {
    fn reason(&self) -> Name {
        match self {
            Self::Held(_) => "held",
            Self::Reserved(_) => "reserved",
            Self::Queued(..) => "queued",
        }
    }
}

impl Model {
    pub(super) fn is_reserved_for(&self, name: Name, holder: Name, now: i64) -> bool {
        let reservation = self
            .exclusive(name)
            .and_then(|lease| lease.reservation(now));
        reservation.is_some_and(|(who, _)| who == holder)
    }

    /// Whether the caller goes ahead of those who wait for `awaited`, as far as `name` is concerned.
    fn is_favoured(&self, asking: &Asking, name: Name, awaited: Name, now: i64) -> bool {
        let is_own =
            |lease: &Lease| asking.ask.takeover && asking.owns(lease) && lease.ended.is_none();
        // Whoever waits for a queue's directory, or for what a task needs, holds back every claim.
        let is_own_task =
            |queue| awaited == name && split_task(name).is_some_and(|it| it.0 == queue);
        (self.is_reserved_for(name, asking.ask.holder, now)
            && asking.queue().is_none_or(is_own_task))
            || self.exclusive(name).is_some_and(is_own)
    }

    /// The task that an exclusive grant of `name` would start.
    pub(super) fn task_for(&self, asking: &Asking, name: Name) -> Option<&Task> {
        self.tasks.get(name).filter(|_| !asking.ask.shared)
    }

    /// Whether a task must wait. Its last holder, and one it is reserved for, may cut a delay short.
    fn is_unready(&self, asking: &Asking, task: &Task, now: i64) -> bool {
        let is_reserved = self.is_reserved_for(task.spec.lease, asking.ask.holder, now)
            && asking.queue().is_none_or(|queue| queue == task.queue());
        match task.status {
            _ if task.is_suspended => true,
            "delayed" => now < task.due_at && asking.ask.if_token.is_none() && !is_reserved,
            status => ["blocked", "failed", "cancelled"].contains(&status),
        }
    }

    /// Whether the protocol lets the caller have `names`. It looked at its own rights `then`, and at the rest `now`.
    fn is_free(&self, asking: &Asking, names: &[Name], then: i64, now: i64) -> bool {
        let is_open = |&name: &Name| {
            // A task whose worker has gone must first be charged for that attempt.
            let is_abandoned = |task: &Task| {
                task.status == "running"
                    && self
                        .exclusive(name)
                        .is_none_or(|lease| lease.ended.is_some())
            };
            let must_wait = |task| {
                (self.is_unready(asking, task, then) && self.is_unready(asking, task, now))
                    || is_abandoned(task)
                    || !self.has_room(task.queue(), names, now)
            };
            may_see(asking.by, name)
                && !self.has_moved(name)
                && !self.is_completed(name)
                && !self.task_for(asking, name).is_some_and(must_wait)
        };
        names.iter().all(is_open) && self.obstacles(asking, names, then, now).is_empty()
    }

    /// The same, where the end of every grant in the way has been recorded too.
    pub(super) fn is_clear(&self, asking: &Asking, names: &[Name], then: i64, now: i64) -> bool {
        let is_gone = |(&slot, lease): (&Slot, &Lease)| {
            let is_reserved = lease
                .reserved
                .is_some_and(|(who, _)| who != asking.ask.holder);
            let is_locked = lease.ended.is_none() && !asking.takes_over(slot, lease, names);
            !(asking.meets(slot, names) && (is_reserved || is_locked))
        };
        self.leases.iter().all(is_gone) && self.is_free(asking, names, then, now)
    }

    fn obstacles(
        &self,
        asking: &Asking,
        names: &[Name],
        then: i64,
        now: i64,
    ) -> BTreeSet<Obstacle<'_>> {
        let ask = asking.ask;
        let mut found = BTreeSet::new();
        for (&slot, lease) in self
            .leases
            .iter()
            .filter(|(slot, _)| asking.meets(**slot, names))
        {
            if lease.is_live(now) && !asking.takes_over(slot, lease, names) {
                found.insert(Obstacle::Held(slot));
            }
            if (lease.reservation(now)).is_some_and(|(who, _)| who != ask.holder) {
                found.insert(Obstacle::Reserved(slot));
            }
        }

        let blocked = self.blocked_by(asking, then);
        let own_place = self.place_of(asking, now).unwrap_or(usize::MAX);
        let is_shared = |list: &List| list.want == Want::AllShared;
        for (list, first) in self.lines(now) {
            if own_place <= first || (ask.shared && is_shared(list)) || blocked.contains_key(list) {
                continue;
            }
            for &lease in &list.leases {
                // Whoever waits behind one that the caller blocks could not be served first either.
                let is_behind = |(other, ahead): (&&List, &usize)| {
                    let is_rival = |name: &Name| {
                        covers(name, lease) && ask.leases.iter().any(|own| overlap(own, name))
                    };
                    *ahead < first
                        && other.leases.iter().any(is_rival)
                        && !(is_shared(other) && is_shared(list))
                };
                let is_wanted = |name: &Name| {
                    overlap(lease, name) && !self.is_favoured(asking, name, lease, then.min(now))
                };
                if names.iter().any(is_wanted) && !blocked.iter().any(is_behind) {
                    found.insert(Obstacle::Queued(list, lease));
                }
            }
        }
        found
    }

    /// Growing a hold: the lines that cannot be served while the caller keeps what it has. A request for
    /// a task goes ahead of none.
    fn blocked_by(&self, asking: &Asking, now: i64) -> BTreeMap<&List, usize> {
        let is_for_task = asking.queue().is_some()
            || (asking.ask.leases.iter()).any(|name| self.task_for(asking, name).is_some());
        let mut lines = self.lines(now);
        lines.retain(|list, _| {
            let is_taken = |name: &&Name| {
                self.leases.iter().any(|(&(held, share), lease)| {
                    let conflicts = share.is_none() || list.want != Want::AllShared;
                    conflicts && lease.is_live(now) && asking.owns(lease) && overlap(held, name)
                })
            };
            let needed = if list.want == Want::AnyOne {
                list.leases.len()
            } else {
                1
            };
            !is_for_task && list.leases.iter().filter(is_taken).count() >= needed
        });
        lines
    }

    /// A refusal that waiting on would not change. The protocol does not rank the reasons for one.
    pub(super) fn final_refusal(&self, asking: &Asking, now: i64) -> Option<Expected> {
        let &Asking { by, ask, .. } = asking;
        let members = |name| {
            if ask.shared {
                vec![name]
            } else {
                self.with_needs(name)
            }
        };
        let all = || ask.leases.iter().flat_map(|name| members(name));
        let mut codes = BTreeSet::new();
        for name in all().filter(|name| self.has_moved(name)) {
            codes.insert(if may_see(by, name) {
                "moved"
            } else {
                "forbidden"
            });
        }
        let is_anothers = (self.queue.iter())
            .any(|place| place.secret == ask.secret && place.stands(now) && !place.is_seen_by(by));
        let has_left = (self.withdrawals.get(&(ask.secret, by))).is_some_and(|&until| now < until);
        if if asking.queue().is_some() {
            has_left
        } else {
            is_anothers
        } {
            codes.insert("secret_reused");
        }
        let together = |root| {
            if asking.is_claim() {
                members(root)
            } else {
                all().collect()
            }
        };
        let faults = |&root: &Name| {
            let fault = |name| match self.task_for(asking, name) {
                _ if name == root && self.is_completed(name) => Some("lease_completed"),
                Some(task) if self.is_unready(asking, task, now) => Some("not_ready"),
                _ if !may_see(by, name) => Some("forbidden"),
                Some(task)
                    if task.status != "running"
                        && !self.has_room(task.queue(), &together(root), now) =>
                {
                    Some("not_ready")
                }
                _ => self.is_completed(name).then_some("not_ready"),
            };
            members(root)
                .into_iter()
                .filter_map(fault)
                .collect::<Vec<_>>()
        };
        let faults: Vec<_> = ask.leases.iter().map(faults).collect();
        match asking.wish.list.want {
            Want::Task => {}
            Want::All | Want::AllShared => codes.extend(faults.concat()),
            // A claim passes over names that it cannot have, unless the key's scope is why.
            Want::AnyOne if faults.concat().contains(&"forbidden") => codes.extend(["forbidden"]),
            Want::AnyOne if ask.leases.iter().all(|name| self.is_completed(name)) => {
                codes.extend(["all_completed"])
            }
            Want::AnyOne => codes.extend(
                faults
                    .iter()
                    .all(|it| !it.is_empty())
                    .then_some("not_ready"),
            ),
        }
        if let Some(token) = ask.if_token.filter(|_| ask.attempt.may_grant()) {
            codes.extend(all().flat_map(|name| self.faults_of_resuming(name, token.value)));
        }
        let mut answer = refusal(codes.first()?);
        if codes.len() > 1 {
            answer = json!({"code": codes});
        } else if let (Some(&"not_ready"), [name]) = (codes.first(), &ask.leases[..]) {
            answer["lease"] = (*name).into();
            answer["task_status"] = self.tasks.get(name).map(|task| task.status).into();
        }
        Some(answer)
    }

    /// The codes with which `if_token` may be refused for one of the names that it speaks for.
    fn faults_of_resuming(&self, name: Name, token: i64) -> Vec<Name> {
        let own = self.exclusive(name).filter(|lease| lease.token >= token);
        let is_forgotten =
            |lease: &Lease| lease.token == token && self.part(name, token, lease.secret).is_none();
        let is_overtaken =
            (self.ever_granted.iter()).any(|(other, &since)| since > token && overlap(other, name));
        let reasons = [
            ("unknown_token", own.is_none_or(is_forgotten)),
            ("stale_token", is_overtaken),
            (
                "lease_revoked",
                own.is_some_and(|lease| lease.token == token && (lease.revoked || lease.recovered)),
            ),
        ];
        (reasons
            .into_iter()
            .filter_map(|(code, applies)| applies.then_some(code)))
        .collect()
    }

    /// The refusal of a caller that was granted nothing.
    pub(super) fn refuse(&self, asking: &Asking, then: i64, at: &Moment) -> Expected {
        let (told, now) = (at.shown.answer, at.last());
        // A step of clearing the way may be all that an attempt does.
        let more = told["more"] == true;
        let is_judged = at.is_still() && !more;
        if let Some(refused) = self.final_refusal(asking, then) {
            return refused;
        }
        let has_lost_place = asking.ask.has_waited && self.place_of(asking, now).is_none();
        let choices = self.choices(asking, now);
        let is_free = |sets: &Vec<Vec<Name>>| self.is_free(asking, &sets.concat(), now, now);
        if is_judged && !has_lost_place && choices.iter().any(is_free) {
            return UNDECIDED;
        }
        if asking.ask.attempt == Attempt::Glance && !has_lost_place {
            return refusal(asking.queue().map_or("held", |_| "no_task"));
        }
        if let Some(queue) = asking.queue() {
            // What pauses a queue is what would be in the way of any task of it.
            let obstacles =
                self.obstacles(asking, &[intern(&format!("{queue}any task"))], now, now);
            let mut answer = self.no_task(queue, more);
            answer["reason"] = obstacles.first().map(Obstacle::reason).into();
            answer["conflicts"] = self.conflicts(asking.by, &obstacles, now);
            return answer;
        }
        let names = choices.concat().concat();
        let obstacles = self.obstacles(asking, &names, now, now);
        match (at.is_still(), obstacles.is_empty() && !has_lost_place) {
            (true, true) => UNDECIDED,
            (true, false) => self.held(asking, &names, &obstacles, now),
            (false, _) => refusal("held"),
        }
    }

    fn held(
        &self,
        asking: &Asking,
        names: &[Name],
        obstacles: &BTreeSet<Obstacle>,
        now: i64,
    ) -> Expected {
        let reason = obstacles.first().map_or("queued", Obstacle::reason);
        let mut answer = refusal("held");
        answer["reason"] = reason.into();
        answer["more"] = Expected::Null;
        if asking.ask.attempt == (Attempt::Poll { linger_ms: None }) {
            return answer;
        }
        answer["conflicts"] = self.conflicts(asking.by, obstacles, now);
        // Whether those whom the caller may overtake count as ahead of it is left open.
        let may_overtake = !self.blocked_by(asking, now).is_empty()
            || names
                .iter()
                .any(|name| self.is_favoured(asking, name, name, now));
        let own_place = self.place_of(asking, now);
        // No caller hears a brief attempt that goes on to wait.
        let waits = asking.ask.has_waited || (asking.ask.wait_ms > 0 && own_place.is_some());
        if may_overtake || (asking.ask.attempt == Attempt::Brief && waits) {
            return answer;
        }
        let earlier = self.queue[..own_place.unwrap_or(self.queue.len())].iter();
        let ahead = earlier
            .filter(|place| place.stands(now))
            .filter_map(|place| {
                obstacles.iter().find_map(|obstacle| match *obstacle {
                    Obstacle::Queued(list, lease) if *list == place.wish.list => {
                        Some((place, lease))
                    }
                    _ => None,
                })
            });
        let waiting = (ahead.clone().filter(|(_, lease)| may_see(asking.by, lease)))
            .map(|(place, lease)| place.show(lease));
        answer["position"] = own_place.map(|_| ahead.count() + 1).into();
        answer["waiting"] = (reason == "queued")
            .then(|| waiting.collect::<Vec<_>>())
            .into();
        answer
    }

    fn conflicts(&self, by: Name, obstacles: &BTreeSet<Obstacle>, now: i64) -> Expected {
        let conflict = |obstacle: &Obstacle| {
            let (slot, (holder, until), meta) = match *obstacle {
                Obstacle::Held(slot) => {
                    let lease = &self.leases[&slot];
                    (slot, (lease.holder, lease.expires_at), lease.meta)
                }
                Obstacle::Reserved(slot) => (slot, self.leases[&slot].reserved?, None),
                Obstacle::Queued(..) => return None,
            };
            may_see(by, slot.0).then(|| {
                json!({
                    "lease": slot.0, "holder": holder, "mode": mode(slot), "meta": meta,
                    "expires_at": until, "remaining_ms": until - now,
                })
            })
        };
        obstacles.iter().filter_map(conflict).collect()
    }
}
