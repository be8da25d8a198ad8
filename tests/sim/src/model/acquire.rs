//! Acquire and claim: what is granted, and the answer of a secret that has a grant.

use std::cmp::Reverse;

use super::lease::one_or_several;
use super::{
    Acquisition, Ending, Expected, Lease, List, Model, Moment, Part, Sharing, Want, Wish, refusal,
    refuse_lost, try_again,
};
use crate::call::{Acquire, Form, Name, covers, overlap, split_task};

/// An acquire, with who asks it.
pub(super) struct Asking<'a> {
    pub by: Name,
    pub ask: &'a Acquire,
    pub wish: Wish,
}

impl<'a> Asking<'a> {
    pub fn new(by: Name, ask: &'a Acquire) -> Self {
        let want = match ask.form {
            Form::Claim => Want::AnyOne,
            Form::Queue => Want::Task,
            _ if ask.shared => Want::AllShared,
            _ => Want::All,
        };
        let leases = ask.leases.iter().copied().collect();
        let wish = Wish {
            holder: ask.holder,
            list: List { want, leases },
        };
        Self { by, ask, wish }
    }

    pub fn queue(&self) -> Option<Name> {
        (self.ask.form == Form::Queue).then(|| self.ask.leases[0])
    }

    pub fn owns(&self, lease: &Lease) -> bool {
        (lease.principal, lease.holder) == (self.by, self.ask.holder)
    }
}

impl Model {
    /// All that a brief attempt does if it leaves the decision to a full one.
    pub fn put_off(&mut self, by: Name, ask: &Acquire, at: &mut Moment) -> Expected {
        self.history.span = at.span();
        if ask.form == Form::Queue && at.sharing != Sharing::IsSettled {
            self.settle(by, |queue| queue == ask.leases[0], at);
        }
        try_again()
    }

    pub(super) fn acquire(&mut self, by: Name, ask: &Acquire, at: &mut Moment) -> Expected {
        let asking = &Asking::new(by, ask);
        self.put_off(by, ask, at);
        let is_full = !ask.is_brief || asking.queue().is_some();
        let mark = self.history.len();
        let is_replay = self.acquisitions.contains_key(&ask.secret);
        let now = at.read();
        if self.is_admitted(by, now) && (is_full || !is_replay) {
            if is_replay {
                self.record_lost(asking, now);
            } else if self.final_refusal(asking, now).is_none() {
                let names = self.choose(asking, now);
                if !names.is_empty() {
                    self.issue(asking, &names, now);
                }
            }
        }
        if asking.queue().is_some()
            || (is_full && ask.leases.iter().any(|name| split_task(name).is_some()))
        {
            self.follow_grants(mark, at);
        }
        if asking.queue().is_none() {
            self.keep_or_give_up_place(asking, at);
        }

        let now = at.read();
        let known = self.acquisitions.get(&ask.secret);
        if (is_replay || known.is_none()) && !self.is_admitted(by, now) {
            return refusal("unauthorized");
        }
        match known {
            Some(known) if is_replay && !is_full && self.has_dead_part(known, at.read()) => {
                try_again()
            }
            None => self.refuse(asking, now),
            Some(known) if known.wish != asking.wish => refusal("secret_reused"),
            Some(known) => self.granted(ask, known, is_replay, now),
        }
    }

    /// The sets of names that would satisfy the request, best first.
    pub(super) fn choices(&self, asking: &Asking, now: i64) -> Vec<Vec<Name>> {
        let Acquire { leases, holder, .. } = asking.ask;
        let is_not_reserved = |name| !self.is_reserved_for(name, holder, now);
        let mut candidates = leases.clone();
        match asking.wish.list.want {
            Want::AllShared => return vec![candidates],
            Want::All => {
                let mut names: Vec<_> = leases
                    .iter()
                    .flat_map(|name| self.with_needs(name))
                    .collect();
                names.sort_unstable();
                names.dedup();
                return vec![names];
            }
            Want::AnyOne => candidates.sort_by_key(|name| {
                (
                    is_not_reserved(name),
                    self.exclusive(name).map(|lease| lease.token),
                )
            }),
            Want::Task => {
                let mut tasks: Vec<_> = self.tasks_of(leases[0]).collect();
                tasks.retain(|(name, task)| task.status == "ready" || !is_not_reserved(name));
                tasks.sort_by_key(|(name, task)| {
                    (
                        is_not_reserved(name),
                        Reverse(task.spec.priority),
                        task.due_at,
                        task.number,
                    )
                });
                candidates = tasks.into_iter().map(|(name, _)| name).collect();
            }
        }
        candidates
            .into_iter()
            .map(|name| self.with_needs(name))
            .collect()
    }

    /// The names that the caller can have now. Of two tasks whose leases overlap, the later is left.
    pub(super) fn choose(&self, asking: &Asking, now: i64) -> Vec<Name> {
        let mut free = self
            .choices(asking, now)
            .into_iter()
            .filter(|names| self.is_free(asking, names, now));
        let (mut passed, mut chosen) = (Vec::new(), Vec::new());
        for names in free.by_ref().take(asking.ask.limit.unwrap_or(1)) {
            if !names
                .iter()
                .any(|name| passed.iter().any(|other: &Name| overlap(name, other)))
            {
                chosen.extend(&names);
            }
            passed.extend(names);
        }
        chosen
    }

    /// A repeated request that is refused for an expiry makes that final.
    fn record_lost(&mut self, asking: &Asking, now: i64) {
        let known = self.acquisitions[&asking.ask.secret].clone();
        for name in known.parts.keys().filter(|_| known.wish == asking.wish) {
            if let Ok(slot) = self.find(name, known.token, None) {
                self.record_if_dead(slot, now);
            }
        }
    }

    fn has_dead_part(&self, known: &Acquisition, now: i64) -> bool {
        let mut unended =
            (known.parts.keys()).filter_map(|name| self.find_unended(name, known.token, None).ok());
        unended.any(|slot| !self.leases[&slot].is_live(now))
    }

    fn issue(&mut self, asking: &Asking, names: &[Name], now: i64) {
        let &Asking { by, ask, .. } = asking;
        let displaced = self.slots(|(other, share), lease| {
            let is_taken_over = ask.takeover && asking.owns(lease) && names.contains(&other);
            let conflicts = !(ask.shared && share.is_some()) || is_taken_over;
            conflicts && lease.ended.is_none() && names.iter().any(|name| overlap(other, name))
        });
        for &slot in &displaced {
            self.record_if_dead(slot, now);
            if self.leases[&slot].ended.is_none() {
                self.end(slot, Ending::Revoked, Some(by));
            }
        }
        let above = self.slots(|(other, _), _| names.iter().any(|name| covers(other, name)));
        for slot in displaced.into_iter().chain(above).filter(|_| !ask.shared) {
            self.lease_mut(slot).overtaken = true;
        }

        let token = (self.last_token + 1).max(now * 1000);
        self.last_token = token;
        for &name in names {
            let previous =
                (self.exclusive(name)).and_then(|old| Some((old.holder, old.token, old.ended?)));
            let lease = Lease {
                token,
                holder: ask.holder,
                expires_at: now + ask.ttl_ms,
                ended: None,
                secret: ask.secret,
                principal: by,
                ttl_ms: ask.ttl_ms,
                acquired_at: now,
                meta: ask.meta,
                previous,
                end_event: 0,
                reserved: None,
                revoked: false,
                reopened: false,
                recovered: false,
                overtaken: false,
            };
            let slot = (name, ask.shared.then_some(token));
            self.leases.insert(slot, lease);
            self.ever_granted
                .extend((!ask.shared).then_some((name, token)));
            self.log("acquired", slot, Some(by));
        }
        let acquisition = Acquisition {
            wish: asking.wish.clone(),
            token,
            parts: names.iter().map(|&name| (name, Part::default())).collect(),
        };
        self.acquisitions.insert(ask.secret, acquisition.into());
    }

    /// The answer for a secret that has acquired, by this attempt or an earlier one.
    fn granted(&self, ask: &Acquire, known: &Acquisition, replayed: bool, now: i64) -> Expected {
        let task = |name: Name| {
            self.tasks
                .get(name)
                .filter(|task| task.token == Some(known.token))
        };
        let mut names = ask.leases.clone();
        match ask.form {
            Form::One | Form::Several => {}
            Form::Claim => {
                // The list may also name a lease that the chosen task needs.
                names.retain(|name| known.parts.contains_key(name));
                names.sort_by_key(|name| task(name).is_none_or(|task| task.spec.with.is_empty()));
                names.truncate(1);
            }
            Form::Queue => {
                names = known.parts.keys().copied().collect();
                names.retain(|name| {
                    split_task(name).is_some_and(|(queue, _)| queue == ask.leases[0])
                });
                names.sort_by_key(|name| {
                    task(name).map(|task| (Reverse(task.spec.priority), task.number))
                });
            }
        }
        if names.is_empty() {
            return refusal("secret_reused");
        }
        let slot = |name: Name| match known.parts.get(name) {
            Some(_) => self.find_unended(name, known.token, Some(ask.secret)),
            None => Err("unknown_token"),
        };
        let is_several = ask.form == Form::Several || ask.limit.is_some();
        let lost: Vec<_> = names
            .iter()
            .filter_map(|&name| Some((name, slot(name).err()?)))
            .collect();
        let show = |name| Some(self.grant(slot(name).ok()?, replayed, now));
        let with_task = |&name: &Name| {
            let mut grant = show(name)?;
            let needs = task(name)
                .map(|task| &task.spec.with)
                .filter(|needs| !needs.is_empty());
            let also =
                needs.map(|needs| needs.iter().copied().filter_map(show).collect::<Vec<_>>());
            grant["task"] = task(name).map(|task| task.show()).into();
            grant["also"] = also.into();
            Some(grant)
        };
        refuse_lost(&lost, is_several).unwrap_or_else(|| {
            one_or_several(names.iter().filter_map(with_task).collect(), is_several)
        })
    }
}
