//! Running the service: keys, closing a prefix, clean-up, restore and recover.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Ending, Expected, Lease, MEMORY_MS, Model, Moment, RETENTION_MS, Slot, refusal};
use crate::call::{Name, ROOT, overlap};

/// What the database still has after a clean-up step.
///
/// The protocol lets a step stop anywhere, so the model does not predict this. It is told, checks
/// that nothing went too soon or stayed too long, and forgets the same.
#[derive(Debug)]
pub struct Kept {
    pub grants: BTreeSet<(Name, i64)>,
    pub leases: BTreeSet<Slot>,
    pub keys: BTreeSet<(Name, Name)>,
    pub events: usize,
    /// Whether the step said that it had left nothing to do.
    pub finished: bool,
}

impl Model {
    pub(super) fn key_is_valid(&self, name: Name, now: i64) -> bool {
        self.keys
            .get(name)
            .is_some_and(|deadline| deadline.is_none_or(|deadline| now < deadline))
    }

    pub(super) fn mint_key(
        &mut self,
        name: Name,
        ttl_ms: Option<i64>,
        is_repeat: bool,
        at: &mut Moment,
    ) -> Expected {
        if !self.key_is_valid(name, at.read()) {
            self.keys.remove(name);
            self.withdrawals.retain(|&(_, by), _| by != name);
        }
        let now = at.read();
        match self.keys.get(name) {
            Some(expires_at) if is_repeat => {
                return json!({"name": name, "expires_at": expires_at, "created_by": ROOT});
            }
            Some(_) => return refusal("name_taken"),
            None => {}
        }
        let expires_at = ttl_ms.map(|ttl_ms| now + ttl_ms);
        self.keys.insert(name, expires_at);
        json!({"name": name, "created_at": now, "expires_at": expires_at, "created_by": ROOT})
    }

    pub(super) fn delete_key(&mut self, name: Name, now: i64) -> Expected {
        if !self.key_is_valid(name, now) {
            return refusal("not_found");
        }
        self.keys.remove(name);
        json!({"deleted": true})
    }

    pub(super) fn list_keys(&self, now: i64) -> Expected {
        let valid = self
            .keys
            .iter()
            .filter(|(name, _)| self.key_is_valid(name, now));
        json!({"keys": valid.map(|(name, at)| json!({"name": name, "expires_at": at})).collect::<Vec<_>>()})
    }

    /// Goes back to `backup`, as a restore does.
    pub fn restored(&self, backup: &Self) -> Self {
        let mut restored = backup.clone();
        restored.history.keep_cursor_of(&self.history);
        restored
    }

    /// Fences every grant at once, and records the ends of `step` of them, the shared ones last.
    pub(super) fn recover(
        &mut self,
        token_floor: Option<i64>,
        step: Option<usize>,
        at: &mut Moment,
    ) -> Expected {
        self.last_token = self.last_token.max(token_floor.unwrap_or(0));
        for lease in self.leases.values_mut() {
            (lease.recovered, lease.reserved) = (true, None);
        }
        self.queue.clear();

        let (mark, now) = (self.history.len(), at.read());
        let mut unended = self.slots(|_, lease| lease.ended.is_none());
        unended.sort_by_key(|slot| slot.1.is_some());
        for &slot in unended.iter().take(step.unwrap_or(usize::MAX)) {
            self.record_if_dead(slot, now);
        }
        self.follow_grants(mark, at);
        let endings = unended.iter().map(|slot| self.leases[slot].ended);
        let revoked = (endings.clone().filter(|&it| it == Some(Ending::Revoked))).count();
        let more = endings.clone().any(|it| it.is_none());
        json!({"revoked": revoked, "token_floor": self.last_token, "more": more.then_some(true)})
    }

    pub(super) fn close(&mut self, prefix: Name, at: &mut Moment) -> Expected {
        self.closed = Some(prefix);
        let mark = self.history.len();
        for slot in self.slots(|(name, _), lease| overlap(name, prefix) && lease.ended.is_none()) {
            self.end_tied(slot, Ending::Revoked, Some(ROOT));
        }
        self.follow_grants(mark, at);
        json!({"closed": true, "more": false})
    }

    pub(super) fn has_moved(&self, name: Name) -> bool {
        self.closed.is_some_and(|prefix| overlap(name, prefix))
    }

    pub(super) fn clean_up(&mut self, at: &mut Moment) -> Expected {
        let (mark, now) = (self.history.len(), at.read());
        for slot in self.slots(|_, _| true) {
            self.record_if_dead(slot, now);
        }
        let now = at.read();
        self.follow_grants(mark, at);
        for lease in self.leases.values_mut() {
            lease.reserved = lease.reservation(now);
        }
        self.queue.retain(|place| place.stands(now));
        self.withdrawals.retain(|_, until| now < *until);
        self.keys
            .retain(|_, deadline| deadline.is_none_or(|deadline| now < deadline));
        json!({})
    }

    /// Forgets what the clean-up step just applied has removed, or says why that was wrong.
    pub fn forget(&mut self, kept: &Kept) -> Result<(), String> {
        let (earliest, latest) = self.history.span;
        // Grants are forgotten in order, so after a step back of the clock one that was put off can hold up the rest.
        let is_held_up = self.put_off_at.is_some_and(|at| earliest < at + MEMORY_MS);
        self.forget_grants(kept, kept.finished && !is_held_up)?;
        self.forget_markers(kept)?;
        self.forget_leases(kept, kept.finished && !is_held_up)?;
        let stored = self.stored();
        let is_put_off = |(slot, lease): (&Slot, &Lease)| {
            lease.ended != Some(Ending::Completed)
                && self.part(slot.0, lease.token, lease.secret).is_none()
                && !stored.contains(slot.0)
        };
        if self.leases.iter().any(is_put_off) {
            self.put_off_at = self.put_off_at.max(Some(latest));
        }
        self.forget_events(kept)
    }

    fn forget_grants(&mut self, kept: &Kept, is_whole: bool) -> Result<(), String> {
        let (earliest, latest) = self.history.span;
        let overdue = self.history.surely_dating_from(earliest - MEMORY_MS);
        for acquisition in self.acquisitions.values_mut() {
            let token = acquisition.token;
            for (name, part) in acquisition.parts.clone() {
                let end = part.end_event;
                if kept.grants.contains(&(name, token)) {
                    if is_whole && end.is_some_and(|event| event < overdue) {
                        return Err(format!(
                            "clean-up left the long-ended grant {token} of {name}"
                        ));
                    }
                } else if end
                    .is_some_and(|event| self.history.may_date_from(event, latest - MEMORY_MS))
                {
                    acquisition.parts.remove(name);
                } else {
                    return Err(format!(
                        "clean-up forgot the grant {token} of {name} too soon"
                    ));
                }
            }
        }
        self.acquisitions
            .retain(|_, acquisition| !acquisition.parts.is_empty());
        Ok(())
    }

    fn forget_leases(&mut self, kept: &Kept, is_whole: bool) -> Result<(), String> {
        let (earliest, latest) = self.history.span;
        let overdue = self.history.surely_dating_from(earliest - MEMORY_MS);
        let stored = self.stored();
        for slot @ (name, share) in self.slots(|_, _| true) {
            let lease = &self.leases[&slot];
            // A running task has yet to be told how its grant ended.
            let task = self.tasks.get(name).filter(|_| share.is_none());
            let removable = lease
                .ended
                .is_some_and(|ending| ending != Ending::Completed)
                && lease.reserved.is_none()
                && (share.is_some() || !stored.contains(name))
                && task.is_none_or(|task| task.status != "running");
            if kept.leases.contains(&slot) {
                if is_whole && removable && overdue == self.history.len() {
                    return Err(format!("clean-up left the long-ended lease {name}"));
                }
            } else if removable
                && self
                    .history
                    .may_date_from(lease.end_event, latest - MEMORY_MS)
            {
                self.leases.remove(&slot);
            } else {
                return Err(format!(
                    "clean-up removed the lease {name}, which it must keep"
                ));
            }
        }
        Ok(())
    }

    fn forget_markers(&mut self, kept: &Kept) -> Result<(), String> {
        for (name, key) in self.entries.keys().copied().collect::<Vec<_>>() {
            let entry = &self.entries[&(name, key)];
            let removable =
                entry.value.is_none() && self.part(name, entry.token, entry.secret).is_none();
            match (kept.keys.contains(&(name, key)), removable) {
                (false, true) => drop(self.entries.remove(&(name, key))),
                (false, false) => {
                    return Err(format!(
                        "clean-up removed the key {key} of {name}, which it must keep"
                    ));
                }
                (true, true) if kept.finished => {
                    return Err(format!("clean-up left the delete marker {key} of {name}"));
                }
                (true, _) => {}
            }
        }
        Ok(())
    }

    fn forget_events(&mut self, kept: &Kept) -> Result<(), String> {
        let history = &mut self.history;
        let (earliest, latest) = history.span;
        let trimmed = history
            .len()
            .checked_sub(kept.events)
            .ok_or("there are more events than changes")?;
        if !(history.trimmed..trimmed)
            .all(|event| history.may_date_from(event, latest - RETENTION_MS))
        {
            return Err("events are missing that are not past retention".into());
        }
        if kept.finished && trimmed < history.surely_dating_from(earliest - RETENTION_MS) {
            return Err("clean-up left events that are past retention".into());
        }
        history.trimmed = trimmed;
        Ok(())
    }
}
