//! Reads. None changes anything, so what they say of an overdue grant is provisional.

use serde_json::json;

use super::lease::mode;
use super::{Ending, Entry, Expected, Lease, Model, Moment, Place, Slot, may_see, refusal};
use crate::call::{Around, Name, Secret, overlap};

impl Model {
    /// The nearest live grant answers. Failing that, the lease that knows most about the token does.
    pub(super) fn check(
        &self,
        by: Name,
        name: Name,
        token: i64,
        secret: Option<Secret>,
        covering: bool,
        now: i64,
    ) -> Expected {
        if !self.is_admitted(by, now) {
            return refusal("unauthorized");
        }
        let above = name.rmatch_indices('/').map(|(index, _)| &name[..=index]);
        let names =
            std::iter::once(name).chain(above.filter(|above| covering && may_see(by, above)));
        let found = names.map(|name| self.find_live(name, token, secret, now));
        let best = found.min_by_key(|found| match found {
            Ok(_) => 0,
            Err("unknown_token") => 3,
            Err("stale_token") => 2,
            Err(_) => 1,
        });
        best.expect("there is the name itself").map_or_else(refusal, |slot| {
            let lease = &self.leases[&slot];
            json!({"live": true, "lease": slot.0, "mode": mode(slot), "holder": lease.holder, "remaining_ms": lease.remaining_ms(now)})
        })
    }

    pub(super) fn read_lease(&self, name: Name, at: &mut Moment) -> Expected {
        let Some(lease) = self.exclusive(name) else {
            return refusal("not_found");
        };
        let waiter = |p: &Place| json!({"holder": p.wish.holder, "principal": p.principal, "since": p.since});
        let mut answer = self.describe(name, lease, at.read());
        answer["queue"] = self.waiters(name, at.read()).map(waiter).collect();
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
        let listed = self.leases.iter().filter(|&(&(name, share), lease)| {
            share.is_none()
                && name.starts_with(prefix)
                && may_see(by, name)
                && status.is_none_or(|status| status == lease.status(now))
                && holder.is_none_or(|holder| holder == lease.holder)
        });
        let mut answer = json!({"next": null});
        answer["leases"] = listed
            .map(|(slot, lease)| self.describe(slot.0, lease, now))
            .collect();
        answer
    }

    pub(super) fn list_holders(&self, by: Name, around: Around, at: &mut Moment) -> Expected {
        let (is_in_range, only): (&dyn Fn(Name) -> bool, _) = match around {
            Around::Lease(lease) => (&move |name| overlap(name, lease), None),
            Around::Prefix(prefix, holder) => (&move |name| name.starts_with(prefix), holder),
        };
        let is_listed = |name, holder| {
            is_in_range(name) && may_see(by, name) && only.is_none_or(|it| it == holder)
        };
        let now = at.read();
        let list = |keep: &dyn Fn(Slot, &Lease) -> bool| -> Expected {
            let mut slots =
                self.slots(|slot, lease| is_listed(slot.0, lease.holder) && keep(slot, lease));
            slots.sort_by_key(|slot| (slot.0, self.leases[slot].token));
            let show = |slot: Slot| {
                let mut shown = self.leases[&slot].show_to_anyone(slot.0, now);
                shown["mode"] = mode(slot).into();
                shown
            };
            slots.into_iter().map(show).collect()
        };
        let mut answer = json!({"more": false});
        answer["holders"] = list(&|_, lease| lease.is_live(now));
        answer["expired"] = list(&|(name, share), lease| {
            only.is_some()
                && share.is_none()
                && lease.ending(now) == Some(Ending::Expired)
                && !self.is_overtaken(name, lease)
                && self.part(name, lease.token, lease.secret).is_some()
        });
        let now = at.read();
        let waiting = |place: &Place| {
            Some(
                place.show(
                    place
                        .names()
                        .find(|name| is_listed(name, place.wish.holder))?,
                ),
            )
        };
        answer["waiting"] = (self.queue.iter().filter(|place| place.stands(now)))
            .filter_map(waiting)
            .collect();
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

    pub(super) fn list_versions(&self, name: Name, key: Name) -> Expected {
        let kept = self.versions.get(&(name, key)).into_iter().flatten();
        let all = self.entries.get(&(name, key)).into_iter().chain(kept);
        json!({"entries": all.filter_map(|entry| entry.show(key)).collect::<Vec<_>>(), "next": null})
    }

    pub(super) fn stats(&self, by: Name, now: i64) -> Expected {
        let unended = self.slots(|(name, _), lease| may_see(by, name) && lease.ended.is_none());
        let held = unended
            .iter()
            .filter(|slot| self.leases[slot].is_live(now))
            .count();
        let waiting =
            |place: &&Place| place.stands(now) && place.names().any(|name| may_see(by, name));
        json!({
            "now": now, "leases_held": held, "leases_overdue": unended.len() - held,
            "waiters": self.queue.iter().filter(waiting).count(),
        })
    }

    fn waiters(&self, name: Name, now: i64) -> impl Iterator<Item = &Place> {
        (self.queue.iter())
            .filter(move |place| place.stands(now) && place.wish.list.leases.contains(name))
    }

    fn describe(&self, name: Name, lease: &Lease, now: i64) -> Expected {
        let (reserved_for, reserved_until) = lease.reservation(now).unzip();
        let mut shown = lease.show_to_anyone(name, now);
        shown["status"] = lease.status(now).into();
        shown["waiters"] = self.waiters(name, now).count().into();
        (shown["reserved_for"], shown["reserved_until"]) =
            (reserved_for.into(), reserved_until.into());
        shown
    }
}

impl Lease {
    fn show_to_anyone(&self, name: Name, now: i64) -> Expected {
        let mut shown = self.show(
            name,
            if self.is_live(now) {
                self.remaining_ms(now)
            } else {
                0
            },
        );
        shown["meta"] = self.meta.into();
        shown["secret"] = Expected::Null;
        shown
    }
}

impl Entry {
    /// Nothing, for a delete marker.
    fn show(&self, key: Name) -> Option<Expected> {
        Some(json!({
            "key": key, "value": self.value?, "token": self.token, "seq": self.seq,
            "holder": self.holder, "written_at": self.written_at,
        }))
    }
}
