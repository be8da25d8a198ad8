//! Erasing the values of names that nobody is using.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Ending, Event, Expected, Model, Moment, refusal};
use crate::call::{Name, ROOT, overlap};

impl Model {
    /// The names that have a value, if only a kept one.
    pub(super) fn stored(&self) -> BTreeSet<Name> {
        let values = self.entries.iter().filter(|(_, it)| it.value.is_some());
        let keys = values.map(|(key, _)| key).chain(self.versions.keys());
        keys.map(|&(name, _)| name).collect()
    }

    pub(super) fn erase(
        &mut self,
        by: Name,
        prefix: Name,
        age_ms: Option<i64>,
        at: &mut Moment,
    ) -> Expected {
        let now = at.read();
        if !self.is_admitted(by, now) {
            return refusal("unauthorized");
        }
        let stays = |&name: &Name| {
            let mut entries = self
                .entries
                .iter()
                .chain(self.kept())
                .filter(|(key, _)| key.0 == name);
            self.tasks.contains_key(name)
                || entries.any(|(_, entry)| age_ms.is_some_and(|ms| now < entry.written_at + ms))
                || (self.leases.iter())
                    .any(|(slot, lease)| overlap(slot.0, name) && lease.is_live(now))
        };
        let stored = self
            .stored()
            .into_iter()
            .filter(|name| name.starts_with(prefix));
        let (kept, erased): (Vec<_>, Vec<_>) = stored.partition(stays);
        let mark = self.history.len();
        for &name in &erased {
            match self.exclusive(name).copied() {
                Some(lease) if lease.ended.is_some() => {}
                Some(lease) if lease.recovered => {
                    self.end_tied((name, None), Ending::Revoked, Some(ROOT))
                }
                Some(lease) => self.end_tied((name, None), Ending::Expired, Some(lease.principal)),
                None => {}
            }
        }
        self.follow_grants(mark, at);
        erased.iter().for_each(|name| self.erase_one(by, name));
        json!({"changed": erased.len(), "kept": kept.len(), "more": false})
    }

    /// A lease that must stay can no longer be resumed.
    fn erase_one(&mut self, by: Name, name: Name) {
        self.drop_values(name);
        let lease = self.exclusive(name).copied();
        let (token, holder) = lease.map_or((0, ""), |lease| (lease.token, lease.holder));
        self.history.push(Event {
            kind: "erased",
            lease: name,
            token,
            holder,
            principal: Some(by),
        });
        let stays = lease.is_some_and(|lease| {
            let is_remembered = self.part(name, token, lease.secret).is_some();
            self.is_completed(name)
                || lease.reserved.is_some()
                || (name.ends_with('/') && is_remembered)
        });
        if stays {
            self.lease_mut((name, None)).revoked = true;
        } else {
            self.leases.remove(&(name, None));
        }
    }

    pub(super) fn drop_values(&mut self, name: Name) {
        self.entries.retain(|&(lease, _), _| lease != name);
        self.versions.retain(|&(lease, _), _| lease != name);
    }
}
