//! What keeps a caller from a lease, and the queue of those who wait.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Expected, Model, PLACE_MS, Place, UNDECIDED, Wish, refusal, scope};
use crate::call::{Acquire, Name, Secret, overlap};

/// What stands between a caller and one lease. The strongest reason comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    Held(Name),
    Reserved(Name),
    /// The index of an earlier place in the queue.
    Queued(usize),
}

impl Model {
    pub(super) fn keep_place(&mut self, by: Name, ask: &Acquire, wish: &Wish, now: i64) {
        let lapses_at = now + PLACE_MS;
        if let Some(place) = self
            .queue
            .iter_mut()
            .find(|place| place.secret == ask.secret)
        {
            place.lapses_at = lapses_at;
        } else if ask.wait_ms > 0 {
            self.queue.push(Place {
                secret: ask.secret,
                wish: wish.clone(),
                principal: by,
                since: now,
                lapses_at,
            });
        }
    }

    pub(super) fn leave(&mut self, by: Name, secret: Secret, now: i64) -> Expected {
        let place = self
            .queue
            .iter()
            .position(|place| place.secret == secret && now < place.lapses_at);
        json!({"left": place.filter(|_| self.is_admitted(by, now)).map(|index| self.queue.remove(index)).is_some()})
    }

    fn place(&self, secret: Secret, wish: &Wish, now: i64) -> Option<usize> {
        self.queue.iter().position(|place| {
            place.secret == secret && place.wish == *wish && now < place.lapses_at
        })
    }

    pub(super) fn has_lost_place(&self, ask: &Acquire, wish: &Wish, now: i64) -> bool {
        ask.has_waited && self.place(ask.secret, wish, now).is_none()
    }

    pub(super) fn is_reserved_for(&self, name: Name, holder: Name, now: i64) -> bool {
        self.leases
            .get(name)
            .and_then(|lease| lease.reservation(now))
            .is_some_and(|(who, _)| who == holder)
    }

    pub(super) fn obstacles(
        &self,
        by: Name,
        ask: &Acquire,
        wish: &Wish,
        name: Name,
        now: i64,
    ) -> Vec<Obstacle> {
        let mut found = Vec::new();
        let mut skips_queue = self.is_reserved_for(name, ask.holder, now);
        for (&other, lease) in self.leases.iter().filter(|(other, _)| overlap(other, name)) {
            if lease.ending(now).is_none() {
                let own = ask.takeover && lease.principal == by && lease.holder == ask.holder;
                if own && ask.leases.contains(&other) {
                    skips_queue |= other == name;
                } else {
                    found.push(Obstacle::Held(other));
                }
            } else if lease
                .reservation(now)
                .is_some_and(|(who, _)| who != ask.holder)
            {
                found.push(Obstacle::Reserved(other));
            }
        }
        if !skips_queue {
            let place = self
                .place(ask.secret, wish, now)
                .unwrap_or(self.queue.len());
            found.extend(
                self.rivals(name, now)
                    .filter(|&index| index < place)
                    .map(Obstacle::Queued),
            );
        }
        found
    }

    /// The indexes of the places in the queue that wait for `name` or a lease overlapping it.
    fn rivals(&self, name: Name, now: i64) -> impl Iterator<Item = usize> {
        let is_rival = move |place: &Place| {
            now < place.lapses_at && place.wish.leases.iter().any(|other| overlap(other, name))
        };
        (0..self.queue.len()).filter(move |&index| is_rival(&self.queue[index]))
    }

    /// The refusal of a caller that was granted nothing.
    pub(super) fn held(&self, by: Name, ask: &Acquire, wish: &Wish, now: i64) -> Expected {
        let is_free = self.choose(by, ask, wish, now).is_some();
        if is_free && !self.has_lost_place(ask, wish, now) {
            return UNDECIDED;
        }
        let obstacles: BTreeSet<Obstacle> = ask
            .leases
            .iter()
            .flat_map(|name| self.obstacles(by, ask, wish, name, now))
            .collect();
        let rivals: BTreeSet<usize> = ask
            .leases
            .iter()
            .flat_map(|name| self.rivals(name, now))
            .collect();
        let mut answer = refusal("held");
        answer["reason"] = json!(match obstacles.first().filter(|_| !is_free) {
            Some(Obstacle::Held(_)) => "held",
            Some(Obstacle::Reserved(_)) => "reserved",
            _ => "queued",
        });
        answer["conflicts"] = obstacles
            .iter()
            .filter_map(|obstacle| self.conflict(by, obstacle, now))
            .collect();
        answer["position"] = json!(
            self.place(ask.secret, wish, now)
                .map(|place| rivals.range(..place).count() + 1)
        );
        answer
    }

    fn conflict(&self, by: Name, obstacle: &Obstacle, now: i64) -> Option<Expected> {
        let (name, holder, until, meta) = match *obstacle {
            Obstacle::Held(name) => {
                let lease = &self.leases[name];
                (name, lease.holder, lease.expires_at, lease.meta)
            }
            Obstacle::Reserved(name) => {
                let (holder, until) = self.leases[name].reserved?;
                (name, holder, until, None)
            }
            Obstacle::Queued(_) => return None,
        };
        let conflict = || json!({"lease": name, "holder": holder, "expires_at": until, "remaining_ms": until - now, "meta": meta});
        name.starts_with(scope(by)).then(conflict)
    }
}
