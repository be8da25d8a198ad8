//! What the protocol leaves to the service: when it takes note of what time has done, and how soon a
//! waiter must show that it is still there. The model takes over each such change that the tables
//! show, if the protocol allows it. Any other leaves the two at odds, which the referee reports.

use serde_json::Value;

use super::{Ending, Model, Moment};
use crate::call::{Acquire, Name};
use crate::tables::{EventRow, Tables, TaskRow};

/// The least time that a waiter has to answer when it is called.
const NOTICE_MS: i64 = 5300;

/// What the service has shown of one call.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    /// Its answer, which is null if it was undecided.
    pub answer: &'a Value,
    /// The tables after the statements that it shared with others, and the events that those made.
    pub tables: &'a Tables,
    pub events: &'a [EventRow],
    /// The grants that those others ended by name, and which so are not merely released with this one.
    pub ended_beside: &'a [(Name, i64)],
}

impl Model {
    /// Takes over the recorded ends of grants that were no longer live.
    pub(super) fn note_deaths(&mut self, at: &Moment) {
        for event in at.shown.events.iter().filter(|event| event.is_death) {
            let Ok(slot) = self.find_unended(event.lease, event.token, None) else {
                continue;
            };
            let lease = self.leases[&slot];
            match event.kind {
                "expired" if lease.expires_at <= at.latest() => {
                    self.end_tied(slot, Ending::Expired, Some(lease.principal));
                }
                "revoked" if lease.recovered => self.end_tied(slot, Ending::Revoked, None),
                _ => {}
            }
        }
    }

    /// Takes over the removal of reservations and places that had lapsed. Those of a caller that was
    /// `granted` may have been used up in time instead.
    pub(super) fn note_lapses(&mut self, granted: Option<&Acquire>, at: &Moment) {
        let (tables, latest) = (at.shown.tables, at.latest());
        let is_dropped = |slot| (tables.leases.get(&slot)).is_none_or(|row| row.reserved.is_none());
        let (holder, secret) = granted.map(|ask| (ask.holder, ask.secret)).unzip();
        for slot in self.slots(|slot, lease| {
            lease.reserved.is_some_and(|(who, _)| Some(who) != holder)
                && lease.reservation(latest).is_none()
                && is_dropped(slot)
        }) {
            self.lease_mut(slot).reserved = None;
        }
        let stays = |place: &super::Place| {
            place.stands(latest) || Some(place.secret) == secret || place.row(tables).is_some()
        };
        if !self.queue.iter().all(stays) {
            self.queue.retain(stays);
        }
    }

    /// Takes over what tasks have been told of the ends of their grants, of the time and of completions.
    pub(super) fn note_tasks(&mut self, at: &Moment) {
        let date_of = |row: &TaskRow| {
            Some(row.due_at)
                .filter(|it| at.instants.contains(it))
                .unwrap_or(at.latest())
        };
        for (&name, row) in &at.shown.tables.tasks {
            if !self.tasks.contains_key(name) {
                continue;
            }
            let task = &self.tasks[name];
            let is_same_run = row.status == "running" && row.token == task.token;
            if task.status == "running" && !(is_same_run && row.due_at == task.due_at) {
                self.follow(name, date_of(row));
            }
        }
        for (&name, row) in &at.shown.tables.tasks {
            if !self.tasks.contains_key(name) {
                continue;
            }
            let now = date_of(row);
            let met = &self.met_prerequisites(&self.tasks[name]) - &row.waits_for;
            let early = if row.status == "delayed" {
                at.earliest()
            } else {
                now
            };
            self.tell_of_completions(name, &met, early);
            let task = &self.tasks[name];
            if task.status == "delayed" && row.status != "delayed" && task.due_at <= at.latest() {
                self.task_mut(name).wake();
            }
        }
    }

    /// Takes over whatever a set of statements has done besides carrying out its calls.
    pub fn note_the_rest(&mut self, at: &Moment) {
        let tables = at.shown.tables;
        self.note_lapses(None, at);
        self.note_tasks(at);
        // An attempt may take a token and then grant nothing.
        self.last_token = self.last_token.max(tables.last_token);
        for index in 0..self.queue.len() {
            let place = &self.queue[index];
            let allowed = at.earliest() + NOTICE_MS..place.lapses_at;
            if let Some(row) = (place.row(tables)).filter(|row| allowed.contains(&row.lapses_at)) {
                self.queue[index].lapses_at = row.lapses_at;
            }
        }
    }
}
