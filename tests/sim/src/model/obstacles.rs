//! What keeps a caller from a lease, and the refusal that says so.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::acquire::Asking;
use super::lease::mode;
use super::{Expected, List, Model, Slot, Task, UNDECIDED, Want, may_see, refusal};
use crate::call::{Name, covers, intern, overlap};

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

/// A line of waiters that the caller's own grants keep waiting.
struct Blocked<'a> {
    list: &'a List,
    first: usize,
    /// The first of its names that the caller is in the way of.
    lease: Name,
}

impl Model {
    pub(super) fn is_reserved_for(&self, name: Name, holder: Name, now: i64) -> bool {
        let reservation = self
            .exclusive(name)
            .and_then(|lease| lease.reservation(now));
        reservation.is_some_and(|(who, _)| who == holder)
    }

    /// Whether the caller goes ahead of those who wait for `name`.
    fn is_favoured(&self, asking: &Asking, name: Name, now: i64) -> bool {
        let is_own = |lease| asking.ask.takeover && asking.owns(lease) && lease.is_live(now);
        self.is_reserved_for(name, asking.ask.holder, now)
            || self.exclusive(name).is_some_and(is_own)
    }

    /// The task that an exclusive grant of `name` would start.
    fn task_for(&self, asking: &Asking, name: Name) -> Option<&Task> {
        self.tasks.get(name).filter(|_| !asking.ask.shared)
    }

    /// Whether a task must wait. Its last holder, and one it is reserved for, may cut a delay short.
    fn is_unready(&self, asking: &Asking, task: &Task, now: i64) -> bool {
        let may_be_early =
            asking.ask.if_token.is_some() || self.is_favoured(asking, task.spec.lease, now);
        match task.status {
            "delayed" => now < task.due_at && !may_be_early,
            status => ["blocked", "failed", "cancelled"].contains(&status),
        }
    }

    pub(super) fn is_free(&self, asking: &Asking, names: &[Name], now: i64) -> bool {
        let is_open = |&name: &Name| {
            // A task whose worker has gone must first be charged for that attempt.
            let is_abandoned = |task: &Task| {
                task.status == "running"
                    && !self.exclusive(name).is_some_and(|lease| lease.is_live(now))
            };
            let must_wait = |task| self.is_unready(asking, task, now) || is_abandoned(task);
            may_see(asking.by, name)
                && !self.has_moved(name)
                && !self.is_completed(name)
                && !self.task_for(asking, name).is_some_and(must_wait)
        };
        names.iter().all(is_open) && self.obstacles(asking, names, now).is_empty()
    }

    fn obstacles(&self, asking: &Asking, names: &[Name], now: i64) -> BTreeSet<Obstacle<'_>> {
        let ask = asking.ask;
        let mut found = BTreeSet::new();
        for (&slot, lease) in self.leases.iter() {
            if !names.iter().any(|name| overlap(slot.0, name)) || (ask.shared && slot.1.is_some()) {
                continue;
            }
            if lease.is_live(now)
                && !(ask.takeover && asking.owns(lease) && names.contains(&slot.0))
            {
                found.insert(Obstacle::Held(slot));
            }
            if lease
                .reservation(now)
                .is_some_and(|(who, _)| who != ask.holder)
            {
                found.insert(Obstacle::Reserved(slot));
            }
        }

        let lines = self.lines(Some(ask.secret), now);
        let blocked = self.blocked_by(asking, &lines, now);
        let own_place = self.place_of(asking, now).unwrap_or(usize::MAX);
        let is_shared = |list: &List| list.want == Want::AllShared;
        for (&list, &first) in &lines {
            if own_place <= first
                || (ask.shared && is_shared(list))
                || blocked.iter().any(|it| it.list == list)
            {
                continue;
            }
            for &lease in &list.leases {
                // Whoever waits behind one that the caller blocks could not be served first either.
                let is_behind = |it: &Blocked| {
                    let is_rival = it.list.leases.contains(lease) || covers(it.lease, lease);
                    it.first < first && is_rival && !(is_shared(it.list) && is_shared(list))
                };
                let is_wanted =
                    |name: &Name| overlap(lease, name) && !self.is_favoured(asking, name, now);
                if names.iter().any(is_wanted) && !blocked.iter().any(is_behind) {
                    found.insert(Obstacle::Queued(list, lease));
                }
            }
        }
        found
    }

    /// Growing a hold: the lines that cannot be served while the caller keeps what it has.
    fn blocked_by<'a>(
        &self,
        asking: &Asking,
        lines: &BTreeMap<&'a List, usize>,
        now: i64,
    ) -> Vec<Blocked<'a>> {
        let blocked = |(&list, &first): (&&'a List, &usize)| {
            let is_taken = |name: &&Name| {
                self.leases.iter().any(|(&(held, share), lease)| {
                    let conflicts = share.is_none() || list.want != Want::AllShared;
                    conflicts && lease.is_live(now) && asking.owns(lease) && overlap(held, name)
                })
            };
            let lease = *list.leases.iter().find(is_taken)?;
            let is_stuck =
                list.want != Want::AnyOne || list.leases.iter().all(|name| is_taken(&name));
            is_stuck.then_some(Blocked { list, first, lease })
        };
        lines.iter().filter_map(blocked).collect()
    }

    /// A refusal that waiting on would not change.
    pub(super) fn final_refusal(&self, asking: &Asking, now: i64) -> Option<Expected> {
        let &Asking { by, ask, .. } = asking;
        if (ask.leases.iter().flat_map(|name| self.with_needs(name)))
            .any(|name| self.has_moved(name))
        {
            return Some(refusal("moved"));
        }
        let is_anothers = (self.queue.iter())
            .any(|place| place.secret == ask.secret && place.stands(now) && !place.is_seen_by(by));
        let has_left = (self.withdrawals.get(&(ask.secret, by))).is_some_and(|&until| now < until);
        if is_anothers || (has_left && asking.queue().is_some()) {
            return Some(refusal("secret_reused"));
        }
        let not_ready = |name: Name, task: &Task| json!({"status": 409, "code": "not_ready", "lease": name, "task_status": task.status});
        let of_name = |&name: &Name| match self.task_for(asking, name) {
            _ if self.is_completed(name) => Some(refusal("lease_completed")),
            Some(task) if self.is_unready(asking, task, now) => Some(not_ready(name, task)),
            Some(task) if !task.spec.with.iter().all(|need| may_see(by, need)) => {
                Some(refusal("forbidden"))
            }
            Some(task) if self.needs_completed(task) => Some(not_ready(name, task)),
            _ => None,
        };
        let of_names = match asking.wish.list.want {
            Want::Task => None,
            Want::AnyOne if ask.leases.iter().all(|name| self.is_completed(name)) => {
                Some(refusal("all_completed"))
            }
            // A claim passes over names that it cannot have, unless the key's scope is why.
            Want::AnyOne => (ask.leases.iter().filter_map(of_name))
                .find(|refused| refused["code"] == "forbidden"),
            Want::All | Want::AllShared => ask.leases.iter().find_map(of_name),
        };
        let has_lost_place = ask.has_waited && self.place_of(asking, now).is_none();
        of_names
            .or_else(|| self.refuse_resume(ask.leases[0], ask.if_token?.value))
            .or_else(|| has_lost_place.then(|| self.held(asking, "queued", now)))
    }

    fn needs_completed(&self, task: &Task) -> bool {
        task.spec.with.iter().any(|need| self.is_completed(need))
    }

    /// The refusal of `if_token`, if any. The protocol does not rank the reasons for a forgotten grant.
    fn refuse_resume(&self, name: Name, token: i64) -> Option<Expected> {
        let lease = match self.exclusive(name) {
            Some(lease) if token == lease.token => lease,
            Some(lease) if token < lease.token => return Some(refusal("stale_token")),
            _ => return Some(refusal("unknown_token")),
        };
        let overtaken =
            (self.ever_granted.iter()).any(|(other, &since)| since > token && overlap(other, name));
        let reasons = [
            ("stale_token", overtaken),
            ("lease_revoked", lease.revoked || lease.recovered),
        ];
        let mut codes = reasons
            .into_iter()
            .filter_map(|(code, applies)| applies.then_some(code));
        if self.part(name, token, lease.secret).is_some() {
            return codes.next().map(refusal);
        }
        Some(json!({"status": 409, "code": codes.chain(["unknown_token"]).collect::<Vec<_>>()}))
    }

    /// The refusal of a caller that was granted nothing.
    pub(super) fn refuse(&self, asking: &Asking, now: i64) -> Expected {
        if let Some(refused) = self.final_refusal(asking, now) {
            return refused;
        }
        if !self.choose(asking, now).is_empty() {
            return UNDECIDED;
        }
        if let Some(queue) = asking.queue() {
            // What pauses a queue is what would be in the way of any task of it.
            let obstacles = self.obstacles(asking, &[intern(&format!("{queue}any task"))], now);
            let mut answer = self.no_task(queue, now);
            answer["reason"] = obstacles.first().map(Obstacle::reason).into();
            answer["conflicts"] = self.conflicts(asking.by, &obstacles, now);
            return answer;
        }
        let names = self.choices(asking, now).concat();
        if !self.obstacles(asking, &names, now).is_empty() {
            return self.held(asking, "held", now);
        }
        let is_waiting = |task: &Task| !["ready", "running", "completed"].contains(&task.status);
        let is_stuck = |task: &Task| task.status != "completed" && self.needs_completed(task);
        if (names.iter()).any(|name| self.tasks.get(name).is_some_and(is_waiting))
            || (asking.ask.leases.iter()).any(|name| self.tasks.get(name).is_some_and(is_stuck))
        {
            return refusal("not_ready");
        }
        let mut answer = self.held(asking, "held", now);
        answer["more"] = true.into();
        answer
    }

    /// `otherwise` is the reason if nothing is in the way.
    fn held(&self, asking: &Asking, otherwise: Name, now: i64) -> Expected {
        let obstacles = self.obstacles(asking, &self.choices(asking, now).concat(), now);
        let reason = obstacles.first().map_or(otherwise, Obstacle::reason);
        let own_place = self.place_of(asking, now);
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
        let mut answer = refusal("held");
        answer["reason"] = reason.into();
        answer["conflicts"] = self.conflicts(asking.by, &obstacles, now);
        answer["position"] = own_place.map(|_| ahead.count() + 1).into();
        answer["waiting"] = (reason == "queued")
            .then(|| waiting.collect::<Vec<_>>())
            .into();
        answer["more"] = Expected::Null;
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
