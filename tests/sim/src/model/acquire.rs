//! Acquire and claim: what is granted, and the answer of a secret that has a grant.

use std::cmp::Reverse;

use super::lease::one_or_several;
use super::{
    Acquisition, Ending, Expected, Lease, List, Model, Moment, Part, Slot, Task, UNDECIDED, Want,
    Wish, refusal, refuse_lost, try_again,
};
use crate::call::{Acquire, Attempt, Form, Name, covers, intern, overlap, split_task};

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

    pub fn is_claim(&self) -> bool {
        matches!(self.ask.form, Form::Claim | Form::Queue)
    }

    /// Whether a grant in `slot` would be in the way of `names`.
    pub fn meets(&self, (other, share): Slot, names: &[Name]) -> bool {
        !(self.ask.shared && share.is_some()) && names.iter().any(|name| overlap(other, name))
    }

    pub fn takes_over(&self, slot: Slot, lease: &Lease, names: &[Name]) -> bool {
        self.ask.takeover && self.owns(lease) && names.contains(&slot.0)
    }

    pub fn owns(&self, lease: &Lease) -> bool {
        (lease.principal, lease.holder) == (self.by, self.ask.holder)
    }
}

impl Model {
    pub(super) fn acquire(&mut self, by: Name, ask: &Acquire, at: &mut Moment) -> Expected {
        let (asking, told) = (&Asking::new(by, ask), at.shown.answer);
        let is_granted = told["replayed"] == false;
        let is_put_off = told["try_again"] == true && ask.attempt != Attempt::Full;
        // An attempt that answers under a still clock has no excuse for leaving anything undone.
        let is_bound = at.is_still() && !is_put_off && told["more"] != true;
        self.note_deaths(at);
        self.note_lapses(is_granted.then_some(ask), at);
        self.note_tasks(at);
        let (then, now) = (at.read(), at.read());
        let is_replay = self.acquisitions.contains_key(&ask.secret);
        let is_admitted = self.is_admitted(by, now);
        // While its one lease is held, a standby need not look at what has become of that name.
        let stands_by = ask.attempt == Attempt::Glance
            && self.place_of(asking, now).is_some()
            && (self.exclusive(ask.leases[0])).is_some_and(|lease| lease.is_live(now));
        if is_bound && is_admitted && !stands_by {
            self.catch_up_for(asking, at);
        }

        let is_refused = self.final_refusal(asking, then).is_some();
        let may_grant = ask.attempt.may_grant() && (is_bound || is_granted);
        let has_place = !ask.has_waited || self.place_of(asking, now).is_some();
        if may_grant && is_admitted && has_place && !is_replay && !is_refused {
            let mut choices = self.choices(asking, now);
            choices.retain(|sets| self.is_clear(asking, &sets.concat(), then, now));
            // What is best depends on when it was looked at.
            if !at.is_still() && asking.is_claim() {
                let chosen = told["grants"]
                    .as_array()
                    .map_or(std::slice::from_ref(told), |it| it);
                let chosen: Vec<_> = chosen
                    .iter()
                    .filter_map(|it| it["lease"].as_str().map(intern))
                    .collect();
                choices.retain(|sets| chosen.contains(&sets[0][0]));
            }
            let room = asking.queue().map_or(1, |queue| self.room(queue, now));
            let sets = self.first_apart(asking, choices, ask.limit.unwrap_or(1).min(room), now);
            self.issue(asking, &sets, now, at);
        }
        let is_known = self.acquisitions.contains_key(&ask.secret);
        let is_new = is_known && !is_replay;
        if asking.queue().is_none() && self.is_admitted(by, at.earliest()) {
            self.tend_place(asking, is_known || is_refused, is_bound, at);
        }

        let now = if is_new { now } else { at.read() };
        match self.acquisitions.get(&ask.secret) {
            Some(known) if is_new => self.granted(ask, known, false, now),
            _ if is_put_off => try_again(),
            _ if !at.is_still() && told.is_null() => UNDECIDED,
            _ if !self.is_admitted(by, now) => refusal("unauthorized"),
            Some(known) if known.wish != asking.wish => refusal("secret_reused"),
            Some(known) => self.granted(ask, known, true, now),
            None if stands_by => refusal("held"),
            None if is_bound && !is_refused && self.overlooks_a_task(asking, at) => UNDECIDED,
            None => self.refuse(asking, then, at),
        }
    }

    /// What an attempt must take note of before it answers: the state of the queues whose tasks it is
    /// about, and the end of the grant that it repeats.
    fn catch_up_for(&mut self, asking: &Asking, at: &mut Moment) {
        let names = (asking.ask.leases.iter()).flat_map(|name| self.with_needs(name));
        let tasks = names.filter_map(|name| self.task_for(asking, name));
        let queues: Vec<_> = tasks
            .map(|task| task.queue())
            .chain(asking.queue())
            .collect();
        let known = self.acquisitions.get(&asking.ask.secret).cloned();
        match known {
            None if self.final_refusal(asking, at.last()).is_some() && asking.queue().is_some() => {
            }
            None if queues
                .iter()
                .all(|queue| self.tasks_of(queue).next().is_none()) => {}
            None => self.settle(|queue| queues.contains(&queue), at),
            Some(known) if known.wish == asking.wish => {
                for name in known.parts.keys() {
                    if let Ok(slot) = self.find(name, known.token, None) {
                        self.record_if_dead(slot, at.last());
                    }
                }
            }
            Some(_) => {}
        }
    }

    /// Whether a claim from a queue could have had a task, if every other queue had been up to date.
    fn overlooks_a_task(&self, asking: &Asking, at: &Moment) -> bool {
        asking.queue().is_some() && {
            let (mut truth, now) = (self.clone(), at.last());
            truth.settle(|_| true, &mut at.clone());
            let is_ready = |name| self.tasks[name].status == "ready";
            (truth.choices(asking, now).iter())
                .any(|sets| is_ready(sets[0][0]) && truth.is_clear(asking, &sets[0], now, now))
        }
    }

    /// The first `limit` choices. One is left for another claim if its leases overlap those of an
    /// earlier one, or if those leave no room for the tasks that it brings.
    fn first_apart(
        &self,
        asking: &Asking,
        choices: Vec<Vec<Vec<Name>>>,
        limit: usize,
        now: i64,
    ) -> Vec<Vec<Name>> {
        let (mut passed, mut chosen) = (Vec::<Name>::new(), Vec::new());
        let queue_of = |name: &Name| self.task_for(asking, name).map(Task::queue);
        for sets in choices.into_iter().take(limit) {
            let names = sets.concat();
            let overlaps = |name: &Name| passed.iter().any(|other| overlap(name, other));
            let overfills = |queue| {
                let queues = passed.iter().chain(&names).filter_map(queue_of);
                queues.filter(|&other| other == queue).count() > self.room(queue, now)
            };
            if passed.is_empty()
                || !(names.iter().any(overlaps) || names.iter().filter_map(queue_of).any(overfills))
            {
                chosen.extend(sets);
            }
            passed.extend(names);
        }
        chosen
    }

    /// What would satisfy the request, best first. Each is some sets of names that are tied.
    pub(super) fn choices(&self, asking: &Asking, now: i64) -> Vec<Vec<Vec<Name>>> {
        let Acquire { leases, holder, .. } = asking.ask;
        let is_not_reserved = |name| !self.is_reserved_for(name, holder, now);
        let mut candidates = leases.clone();
        match asking.wish.list.want {
            Want::AllShared => return vec![leases.iter().map(|&name| vec![name]).collect()],
            Want::All => return vec![merged(leases.iter().map(|name| self.with_needs(name)))],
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
            .map(|name| vec![self.with_needs(name)])
            .collect()
    }

    fn issue(&mut self, asking: &Asking, sets: &[Vec<Name>], now: i64, at: &mut Moment) {
        let (&Asking { by, ask, .. }, names) = (asking, sets.concat());
        if names.is_empty() {
            return;
        }
        let mark = self.history.len();
        for slot in self.slots(|slot, lease| asking.takes_over(slot, lease, &names)) {
            self.end_tied(slot, Ending::Revoked, Some(by));
        }
        self.follow_grants(mark, at);
        for slot in
            self.slots(|(other, _), _| !ask.shared && names.iter().any(|name| covers(other, name)))
        {
            self.lease_mut(slot).overtaken = true;
        }

        let mark = self.history.len();
        let token = (self.last_token + 1).max(now * 1000);
        self.last_token = token;
        for (&name, set) in sets
            .iter()
            .flat_map(|set| set.iter().map(move |name| (name, set)))
        {
            let previous =
                (self.exclusive(name)).and_then(|old| Some((old.holder, old.token, old.ended?)));
            let lease = Lease {
                token,
                holder: ask.holder,
                expires_at: now
                    + ask
                        .confirm_ms
                        .filter(|_| ask.is_provisional)
                        .map_or(ask.ttl_ms, |ms| ms.min(ask.ttl_ms)),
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
                is_provisional: ask.is_provisional,
                has_written: false,
                recovered: false,
                overtaken: false,
                tied_to: (set.len() > 1).then_some(set[0]),
            };
            let slot = (name, ask.shared.then_some(token));
            self.leases.insert(slot, lease);
            self.ever_granted
                .extend((!ask.shared).then_some((name, token)));
            self.log("acquired", slot, Some(by));
            if let Some(queue) = self.task_for(asking, name).map(Task::queue) {
                self.note_start(queue, now);
            }
        }
        let acquisition = Acquisition {
            wish: asking.wish.clone(),
            token,
            parts: names.iter().map(|&name| (name, Part::default())).collect(),
        };
        self.acquisitions.insert(ask.secret, acquisition.into());
        if !ask.shared {
            self.follow_grants(mark, at);
        }
    }

    /// The answer for a secret that has acquired, by this attempt or an earlier one.
    fn granted(&self, ask: &Acquire, known: &Acquisition, replayed: bool, now: i64) -> Expected {
        let task = |name: Name| {
            self.tasks
                .get(name)
                .filter(|task| task.token == Some(known.token))
        };
        let tied_to = |name| {
            self.exclusive(name)
                .filter(|lease| lease.token == known.token)?
                .tied_to
        };
        let is_chosen = |name| tied_to(name).is_none_or(|task| task == name);
        let mut names = ask.leases.clone();
        match ask.form {
            Form::One | Form::Several => {}
            Form::Claim => {
                // The list may also name a lease that the chosen task needs.
                names.retain(|name| known.parts.contains_key(name));
                names.sort_by_key(|name| !is_chosen(name));
                names.truncate(1);
            }
            Form::Queue => {
                names = known.parts.keys().copied().collect();
                names.retain(|name| {
                    is_chosen(name)
                        && split_task(name).is_some_and(|(queue, _)| queue == ask.leases[0])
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
            let others = self
                .tied(slot(name).ok()?)
                .into_iter()
                .filter(|other| other.0 != name);
            let also =
                task(name).map(|_| others.filter_map(|other| show(other.0)).collect::<Vec<_>>());
            grant["task"] = task(name).map(|task| task.show()).into();
            if let Some(task) = task(name) {
                grant["task"]["reopened_token"] = task.reopened_token.into();
            }
            grant["also"] = also.into();
            Some(grant)
        };
        refuse_lost(&lost, is_several).unwrap_or_else(|| {
            one_or_several(names.iter().filter_map(with_task).collect(), is_several)
        })
    }
}

/// Sets that have a name in common become one.
fn merged(sets: impl Iterator<Item = Vec<Name>>) -> Vec<Vec<Name>> {
    let mut merged: Vec<Vec<Name>> = Vec::new();
    for mut set in sets {
        let met: Vec<_> = (merged
            .extract_if(.., |other| other.iter().any(|name| set.contains(name))))
        .flatten()
        .collect();
        set.retain(|name| !met.contains(name));
        merged.push([met, set].concat());
    }
    merged
}
