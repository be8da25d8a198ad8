//! One committed transaction, seen from outside.

use serde_json::Value;

use crate::call::{Action, Ask, Call, Name};
use crate::tables::{LeaseRow, StateRow, Tables};

pub struct Observed<'a> {
    pub before: &'a Tables,
    pub after: &'a Tables,
    pub calls: &'a [Call],
    /// `None` where an attempt was undecided.
    pub answers: &'a [Option<Value>],
    /// What the clock showed, in order.
    pub instants: &'a [i64],
}

impl Observed<'_> {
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
