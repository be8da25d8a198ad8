//! One stage of a committed transaction, seen from outside.

use serde_json::Value;

use crate::call::{Acquire, Action, Ask, Call, Name, Then};
use crate::tables::{EventRow, LeaseRow, StateRow, Tables};

pub struct Observed<'a> {
    pub before: &'a Tables,
    pub after: &'a Tables,
    pub events: &'a [EventRow],
    pub calls: &'a [Call],
    /// `None` where an attempt was undecided.
    pub answers: &'a [Option<Value>],
    /// What the clock showed, in order.
    pub instants: &'a [i64],
}

/// The grant of a task's lease.
pub(super) struct Start<'a> {
    pub name: Name,
    pub token: i64,
    pub at: i64,
    pub by: &'a Acquire,
    /// It replaces the caller's own grant of a task that was running.
    pub is_takeover: bool,
}

impl Observed<'_> {
    pub(super) fn earliest(&self) -> i64 {
        self.instants.iter().copied().fold(i64::MAX, i64::min)
    }

    pub(super) fn latest(&self) -> i64 {
        self.instants.iter().copied().fold(i64::MIN, i64::max)
    }

    /// Whether a grant from before the transaction was live at any of its instants.
    pub(super) fn was_live(&self, name: Name, token: i64) -> bool {
        let row = self.before.grant(name, token);
        row.is_some_and(|row| {
            self.instants
                .iter()
                .any(|&now| self.before.is_live(row, now))
        })
    }

    pub(super) fn asks(&self) -> impl Iterator<Item = &Ask> {
        self.calls.iter().map(|call| &call.ask)
    }

    pub(super) fn changes(&self, action: Action) -> bool {
        (self.asks()).any(|ask| matches!(ask, Ask::Change(change) if change.action == action))
    }

    pub(super) fn answered(&self) -> impl Iterator<Item = (&Ask, &Value)> {
        (self.asks().zip(self.answers)).filter_map(|(ask, answer)| Some((ask, answer.as_ref()?)))
    }

    /// The requests whose answers say that this attempt took effect in full.
    pub(super) fn effects(&self) -> impl Iterator<Item = (&Ask, &Value)> {
        (self.answered())
            .filter(|(_, answer)| answer["replayed"] == false && answer["released"] != false)
    }

    pub(super) fn successes(&self) -> impl Iterator<Item = (&Ask, &Value)> {
        (self.answered())
            .filter(|(_, answer)| answer["code"].is_null() && answer["try_again"] != true)
    }

    /// The acquires that were granted, with their tokens.
    pub(super) fn issued(&self) -> impl Iterator<Item = (&Acquire, i64)> {
        self.effects().filter_map(|(ask, answer)| match ask {
            Ask::Acquire(acquire) => Some((acquire, answer["token"].as_i64()?)),
            _ => None,
        })
    }

    pub(super) fn starts(&self) -> impl Iterator<Item = Start<'_>> {
        let granted = self.events.iter().filter(|event| event.kind == "acquired");
        granted.filter_map(
            |&EventRow {
                 lease: name, token, ..
             }| {
                let (by, _) = self
                    .issued()
                    .find(|(by, issued)| *issued == token && !by.shared)?;
                let task = self.before.tasks.get(name)?;
                let is_revoked = |event: &EventRow| {
                    event.kind == "revoked" && event.lease == name && !event.is_death
                };
                Some(Start {
                    name,
                    token,
                    at: self.after.grant(name, token)?.acquired_at,
                    by,
                    is_takeover: by.takeover
                        && task.status == "running"
                        && self.events.iter().any(is_revoked),
                })
            },
        )
    }

    /// The leases that callers were told they have just completed.
    pub(super) fn completions(&self) -> Vec<Name> {
        let mut names = Vec::new();
        for (ask, answer) in self.successes() {
            if let Ask::Release {
                grant,
                complete: true,
                ..
            } = ask
            {
                let each = grant.leases.iter().enumerate().filter(|(index, _)| {
                    let part = answer["results"].get(index).unwrap_or(answer);
                    part["released"] == true && part["replayed"] == false
                });
                names.extend(each.map(|(_, name)| name));
            }
        }
        let writes = self.effects().flat_map(|(ask, _)| ask.writes());
        names.extend(
            writes
                .filter(|it| it.then == Some(Then::Complete))
                .map(|it| it.lease),
        );
        names
    }

    pub(super) fn erased(&self) -> impl Iterator<Item = Name> {
        let events = self.events.iter().filter(|event| event.kind == "erased");
        events.map(|event| event.lease)
    }

    pub(super) fn purged(&self) -> impl Iterator<Item = Name> {
        let tasks = self
            .changes(Action::Purge)
            .then(|| self.before.tasks.keys().copied());
        (tasks.into_iter().flatten()).filter(|name| !self.after.tasks.contains_key(name))
    }

    /// Each grant's lease, with its row before the step and its row now.
    pub(super) fn leases(&self) -> impl Iterator<Item = (Name, Option<&LeaseRow>, &LeaseRow)> {
        (self.after.leases.iter()).map(|(slot, new)| (slot.0, self.before.leases.get(slot), new))
    }

    /// Each key that the step wrote, likewise.
    pub(super) fn written(
        &self,
    ) -> impl Iterator<Item = ((Name, Name), Option<&StateRow>, &StateRow)> {
        let rows =
            (self.after.state.iter()).map(|(key, new)| (*key, self.before.state.get(key), new));
        rows.filter(|(_, old, new)| *old != Some(new))
    }
}
