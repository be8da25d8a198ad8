//! The queue of those who wait: how long a place lasts, who is called, and the roll call.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::acquire::Asking;
use super::{Expected, List, Model, Moment, PLACE_MS, Wish, may_see, refusal, try_again};
use crate::call::{Acquire, Name, Secret, overlap, split_task};

/// A place is not rewritten to move its deadline by this much or less.
const SLACK_MS: i64 = 1000;
/// The least time in which to answer a roll call. Each waiter has a millisecond more than the last.
const NOTICE_MS: i64 = 5300;
/// How long a secret that has left can claim no task.
const WITHDRAWAL_MS: i64 = 70_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub secret: Secret,
    pub since: i64,
    lapses_at: i64,
    /// Its waiter has been told that its turn may have come, and has yet to answer.
    is_called: bool,
    pub principal: Name,
    pub wish: Wish,
}

impl Place {
    pub fn stands(&self, now: i64) -> bool {
        now < self.lapses_at
    }

    pub fn is_seen_by(&self, principal: Name) -> bool {
        self.names().all(|name| may_see(principal, name))
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.wish.list.leases.iter().copied()
    }

    pub fn show(&self, lease: Name) -> Expected {
        json!({"lease": lease, "holder": self.wish.holder, "since": self.since})
    }

    fn needs_rewriting(&self, lapses_at: i64) -> bool {
        self.is_called || self.lapses_at < lapses_at - SLACK_MS
    }
}

impl Model {
    /// When each place in the queue was taken and when it lapses, in order.
    pub fn places(&self) -> impl Iterator<Item = (i64, i64)> + Clone {
        self.queue
            .iter()
            .map(|place| (place.since, place.lapses_at))
    }

    pub(super) fn place_of(&self, asking: &Asking, now: i64) -> Option<usize> {
        self.queue.iter().position(|place| {
            place.secret == asking.ask.secret && place.wish == asking.wish && place.stands(now)
        })
    }

    fn index_of(&self, secret: Secret) -> Option<usize> {
        self.queue.iter().position(|place| place.secret == secret)
    }

    /// Each list that somebody other than `except` waits for, with the index of its first place.
    pub(super) fn lines(&self, except: Option<Secret>, now: i64) -> BTreeMap<&List, usize> {
        let mut lines = BTreeMap::new();
        for (index, place) in self.queue.iter().enumerate() {
            if place.stands(now) && Some(place.secret) != except {
                lines.entry(&place.wish.list).or_insert(index);
            }
        }
        lines
    }

    /// Calls the first in line for each lease that overlaps one of `changed`.
    fn call_next(&mut self, changed: &[Name], except: Option<Secret>, now: i64) {
        let mut served = BTreeSet::new();
        for place in self.queue.iter_mut() {
            let before = served.len();
            if place.stands(now) && Some(place.secret) != except {
                served.extend(
                    place
                        .names()
                        .filter(|name| changed.iter().any(|other| overlap(name, other))),
                );
            }
            if served.len() > before {
                place.is_called = true;
                place.lapses_at = place.lapses_at.min(now + PLACE_MS);
            }
        }
    }

    /// Calls those who wait for a lease that has been freed since the event `mark`.
    pub(super) fn wake(&mut self, mark: usize, at: &mut Moment) {
        let changed = self.history.changed_since(mark);
        if !changed.is_empty() && !self.queue.is_empty() {
            self.call_next(&changed, None, at.read());
        }
    }

    /// The index of the place of `secret`, if it `goes`.
    fn going(
        &self,
        secret: Secret,
        goes: impl Fn(&Self, &Place, i64) -> bool,
        at: &mut Moment,
    ) -> Option<usize> {
        self.index_of(secret)
            .filter(|&index| goes(self, &self.queue[index], at.read()))
    }

    /// Calls those behind the place of `secret`, if it `goes`.
    fn call_behind(
        &mut self,
        secret: Secret,
        goes: impl Fn(&Self, &Place, i64) -> bool,
        at: &mut Moment,
    ) {
        if let Some(index) = self.going(secret, goes, at) {
            let names: Vec<_> = self.queue[index].names().collect();
            self.call_next(&names, Some(secret), at.last());
        }
    }

    pub(super) fn keep_or_give_up_place(&mut self, asking: &Asking, at: &mut Moment) {
        let &Asking { by, ask, .. } = asking;
        let is_over = |model: &Self, now| {
            model.acquisitions.contains_key(&ask.secret)
                || model.final_refusal(asking, now).is_some()
        };
        let goes = |model: &Self, place: &Place, now| {
            let is_spent =
                || place.is_seen_by(by) && (place.wish != asking.wish || is_over(model, now));
            model.is_admitted(by, now) && (!place.stands(now) || is_spent())
        };
        self.call_behind(ask.secret, goes, at);
        if let Some(index) = self.going(ask.secret, goes, at) {
            self.queue.remove(index);
        }

        let index = self.index_of(ask.secret);
        if index.is_none() && ask.wait_ms == 0 {
            return;
        }
        let now = at.read();
        if !self.is_admitted(by, now) || is_over(self, now) {
            return;
        }
        let lapses_at = now + ask.wait_ms + PLACE_MS;
        match index.map(|index| &mut self.queue[index]) {
            Some(place) if !ask.has_waited => {
                (place.lapses_at, place.is_called) = (lapses_at, false)
            }
            Some(place) if place.needs_rewriting(lapses_at) => {
                (place.lapses_at, place.is_called) = (lapses_at.max(place.lapses_at), false);
            }
            Some(_) => {}
            None => self.queue.push(Place {
                secret: ask.secret,
                wish: asking.wish.clone(),
                principal: by,
                since: now,
                lapses_at,
                is_called: false,
            }),
        }
    }

    pub(super) fn leave(&mut self, by: Name, secret: Secret, at: &mut Moment) -> Expected {
        let is_admitted = self.admits(by, at);
        let goes = |model: &Self, place: &Place, now| {
            place.stands(now) && place.is_seen_by(by) && model.is_admitted(by, now)
        };
        self.call_behind(secret, goes, at);
        // A wait for a task holds no place, so its secret is noted instead.
        let now = at.read();
        let has_place = self
            .index_of(secret)
            .is_some_and(|index| goes(self, &self.queue[index], now));
        if !has_place && self.is_admitted(by, now) {
            self.withdrawals.insert((secret, by), now + WITHDRAWAL_MS);
        }
        match self
            .going(secret, goes, at)
            .map(|index| self.queue.remove(index))
        {
            None if !is_admitted => refusal("unauthorized"),
            place => json!({"left": place.is_some()}),
        }
    }

    /// Answers any call, and says what is still in the way. A poll is never granted anything.
    pub(super) fn poll(
        &mut self,
        by: Name,
        ask: &Acquire,
        linger_ms: Option<i64>,
        at: &mut Moment,
    ) -> Expected {
        let asking = &Asking::new(by, ask);
        let now = at.read();
        if let Some(index) = self
            .place_of(asking, now)
            .filter(|_| ask.has_waited && self.is_admitted(by, now))
        {
            let (place, stays_until) = (&mut self.queue[index], now + ask.wait_ms + PLACE_MS);
            // A place that lasts longer belongs to a later call with the same secret.
            let is_this_calls = place.lapses_at <= stays_until + SLACK_MS;
            if is_this_calls && (linger_ms.is_some() || place.needs_rewriting(stays_until)) {
                place.lapses_at = linger_ms.map_or(stays_until, |ms| now + ms);
                place.is_called = false;
            }
        }

        let now = at.read();
        let is_settled = self.acquisitions.contains_key(&ask.secret)
            || self.final_refusal(asking, now).is_some();
        if is_settled || !self.is_admitted(by, now) {
            return try_again();
        }
        let answer = self.refuse(asking, now);
        match answer["code"].as_str().filter(|_| answer["more"] != true) {
            Some("held" | "no_task") if linger_ms.is_some() => answer,
            Some(code @ ("held" | "no_task")) => json!({"code": code, "reason": answer["reason"]}),
            _ => try_again(),
        }
    }

    /// Records dead grants, removes lapsed places, and may call the roll.
    pub(super) fn tidy(
        &mut self,
        by: Name,
        leases: &[Name],
        shared: bool,
        stalled_since: Option<i64>,
        at: &mut Moment,
    ) -> Expected {
        let names: Vec<_> = leases
            .iter()
            .flat_map(|name| self.with_needs(name))
            .collect();
        let is_near = |other: Name| names.iter().any(|name| overlap(name, other));
        let now = at.read();
        if self.is_admitted(by, now) {
            for slot in
                self.slots(|(other, share), _| is_near(other) && !(shared && share.is_some()))
            {
                self.record_if_dead(slot, now);
            }
        }
        let now = at.read();
        if self.is_admitted(by, now) {
            self.queue
                .retain(|place| place.stands(now) || !place.names().any(is_near));
        }
        if let Some((since, now)) = stalled_since.map(|since| (since, at.read()))
            && self.is_admitted(by, now)
        {
            let line = self
                .queue
                .iter_mut()
                .filter(|place| place.names().any(is_near));
            for (place, number) in line.zip(1..) {
                let due = (since + PLACE_MS).max(now + NOTICE_MS + number);
                (place.lapses_at, place.is_called) = (place.lapses_at.min(due), false);
            }
        }
        let is_named = |queue| {
            leases
                .iter()
                .filter_map(|name| split_task(name))
                .any(|(it, _)| it == queue)
        };
        self.settle(by, is_named, at);
        try_again()
    }
}
