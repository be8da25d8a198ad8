//! The queue of those who wait: who has a place, and for how long.

use std::collections::BTreeMap;

use serde_json::json;

use super::acquire::Asking;
use super::{Expected, List, Model, Moment, PLACE_MS, Wish, may_see, refusal};
use crate::call::{Attempt, Name, Secret};
use crate::tables::{PlaceRow, Tables};

/// A place need not be rewritten to move its deadline by this much or less.
const SLACK_MS: i64 = 1000;
/// How long a secret that has left can claim no task.
const WITHDRAWAL_MS: i64 = 70_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub secret: Secret,
    /// What the tables call it.
    ticket: i64,
    pub since: i64,
    pub lapses_at: i64,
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

    pub fn row<'a>(&self, tables: &'a Tables) -> Option<&'a PlaceRow> {
        (tables.places.iter()).find(|row| (row.ticket, row.since) == (self.ticket, self.since))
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

    /// Each list that somebody waits for, with the index of its first place.
    pub(super) fn lines(&self, now: i64) -> BTreeMap<&List, usize> {
        let mut lines = BTreeMap::new();
        for (index, place) in self.queue.iter().enumerate() {
            if place.stands(now) {
                lines.entry(&place.wish.list).or_insert(index);
            }
        }
        lines
    }

    /// Gives up the caller's place if its request `is_over` or is another, and otherwise takes or keeps
    /// one. An attempt that `is_bound` must do so, and any other may.
    pub(super) fn tend_place(
        &mut self,
        asking: &Asking,
        is_over: bool,
        is_bound: bool,
        at: &Moment,
    ) {
        let &Asking { by, ask, .. } = asking;
        let (tables, now) = (at.shown.tables, at.last());
        if let Some(index) = self.index_of(ask.secret) {
            let place = &self.queue[index];
            let is_spent = place.is_seen_by(by) && (is_over || place.wish != asking.wish);
            let row = place.row(tables);
            let must_go = is_bound && ask.attempt.may_grant();
            // Its number may at once have gone to the caller's new place.
            let is_replaced = ask.attempt == Attempt::Full
                && row.is_some_and(|row| row.lapses_at != place.lapses_at);
            if is_spent && (must_go || row.is_none() || is_replaced) {
                self.queue.remove(index);
            }
        }
        let lasts_ms = match ask.attempt {
            Attempt::Poll {
                linger_ms: Some(ms),
            } => ms,
            _ => ask.wait_ms + PLACE_MS,
        };
        let is_known = |row: &&PlaceRow| self.queue.iter().any(|it| it.row(tables) == Some(row));
        let new =
            (tables.places.last()).filter(|row| !is_known(row) && at.instants.contains(&row.since));
        let may_join = ask.wait_ms > 0 && !ask.has_waited && !is_over;
        match self.index_of(ask.secret) {
            Some(index) if self.queue[index].wish == asking.wish => {
                let place = &mut self.queue[index];
                let is_fresh = |row: &&PlaceRow| at.instants.contains(&(row.lapses_at - lasts_ms));
                if let Some(row) = place.row(tables).filter(is_fresh) {
                    place.lapses_at = row.lapses_at;
                }
                if is_bound && !is_over && place.stands(now) {
                    place.lapses_at = place.lapses_at.max(now + lasts_ms - SLACK_MS);
                }
            }
            None if may_join && (is_bound || new.is_some()) => {
                let (ticket, since) = new.map_or((0, now), |row| (row.ticket, row.since));
                self.queue.push(Place {
                    secret: ask.secret,
                    ticket,
                    wish: asking.wish.clone(),
                    principal: by,
                    since,
                    lapses_at: since + lasts_ms,
                });
            }
            _ => {}
        }
    }

    pub(super) fn leave(&mut self, by: Name, secret: Secret, at: &mut Moment) -> Expected {
        let is_admitted = self.admits(by, at);
        let own = |model: &Self, now| {
            model.index_of(secret).filter(|&index| {
                let place = &model.queue[index];
                place.stands(now) && place.is_seen_by(by) && model.is_admitted(by, now)
            })
        };
        // A wait for a task holds no place, so its secret is noted instead.
        let now = at.read();
        if own(self, now).is_none() && self.is_admitted(by, now) {
            self.withdrawals.insert((secret, by), now + WITHDRAWAL_MS);
        }
        match own(self, at.read()).map(|index| self.queue.remove(index)) {
            None if !is_admitted => refusal("unauthorized"),
            place => json!({"left": place.is_some()}),
        }
    }
}
