//! Reads. None changes anything, so what they say of an overdue grant is provisional.

use serde_json::json;

use super::{Ending, Entry, Expected, Model, Moment, Place, refusal, scope};
use crate::call::Name;

impl Model {
    pub(super) fn check(&self, name: Name, token: i64, now: i64) -> Expected {
        self.latest(name, token).map_or_else(refusal, |lease| match lease.ending(now) {
            Some(ending) => refusal(ending.code()),
            None => json!({"live": true, "holder": lease.holder, "remaining_ms": lease.remaining_ms(now)}),
        })
    }

    pub(super) fn read_lease(&self, name: Name, at: Moment) -> Expected {
        if !self.leases.contains_key(name) {
            return refusal("not_found");
        }
        let waiter = |p: &Place| json!({"holder": p.wish.holder, "principal": p.principal, "since": p.since});
        let mut answer = self.describe(name, at.timer);
        answer["queue"] = self.waiters(name, at.report).map(waiter).collect();
        answer
    }

    pub(super) fn list_leases(
        &self,
        by: Name,
        prefix: Name,
        status: Option<Name>,
        holder: Option<Name>,
        now: i64,
    ) -> Expected {
        let listed = self.leases.iter().filter(|(name, lease)| {
            name.starts_with(prefix)
                && name.starts_with(scope(by))
                && status
                    .is_none_or(|status| status == lease.ending(now).map_or("held", Ending::status))
                && holder.is_none_or(|holder| holder == lease.holder)
        });
        let mut answer = json!({"next": null});
        answer["leases"] = listed.map(|(name, _)| self.describe(name, now)).collect();
        answer
    }

    pub(super) fn read_entry(&self, name: Name, key: Name) -> Expected {
        self.entries
            .get(&(name, key))
            .and_then(|entry| entry.show(key))
            .unwrap_or_else(|| refusal("not_found"))
    }

    pub(super) fn list_entries(&self, name: Name) -> Expected {
        let own = self.entries.iter().filter(|((lease, _), _)| *lease == name);
        let mut answer = json!({"next": null});
        answer["entries"] = own
            .filter_map(|((_, key), entry)| entry.show(key))
            .collect();
        answer
    }

    pub(super) fn stats(&self, by: Name, now: i64) -> Expected {
        let visible = |name: &Name| name.starts_with(scope(by));
        let unended = || {
            self.leases
                .iter()
                .filter(|(name, lease)| visible(name) && lease.ended.is_none())
        };
        let waiting =
            |place: &&Place| now < place.lapses_at && place.wish.leases.iter().any(visible);
        json!({
            "now": now,
            "leases_held": unended().filter(|(_, lease)| now < lease.expires_at).count(),
            "leases_overdue": unended().filter(|(_, lease)| now >= lease.expires_at).count(),
            "waiters": self.queue.iter().filter(waiting).count(),
        })
    }

    fn waiters(&self, name: Name, now: i64) -> impl Iterator<Item = &Place> {
        self.queue
            .iter()
            .filter(move |place| now < place.lapses_at && place.wish.leases.contains(name))
    }

    fn describe(&self, name: Name, now: i64) -> Expected {
        let lease = &self.leases[name];
        let (reserved_for, reserved_until) = lease.reservation(now).unzip();
        json!({
            "lease": name, "status": lease.ending(now).map_or("held", Ending::status),
            "holder": lease.holder, "principal": lease.principal, "token": lease.token, "meta": lease.meta,
            "ttl_ms": lease.ttl_ms, "acquired_at": lease.acquired_at, "expires_at": lease.expires_at,
            "remaining_ms": lease.remaining_ms(now), "waiters": self.waiters(name, now).count(),
            "reserved_for": reserved_for, "reserved_until": reserved_until,
        })
    }
}

impl Entry {
    /// Nothing, for a delete marker.
    fn show(&self, key: Name) -> Option<Expected> {
        Some(json!({
            "key": key, "value": self.value?, "token": self.write.token.value, "seq": self.write.seq,
            "holder": self.holder, "written_at": self.written_at,
        }))
    }
}
