//! Running the service: keys, clean-up, restore and recover.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Ending, Expected, MEMORY_MS, Model, Moment, RETENTION_MS, refusal};
use crate::call::{Name, ROOT};

/// What the database still has after a clean-up step.
///
/// The protocol lets a step stop anywhere, so the model does not predict this. It is told, checks
/// that nothing went too soon or stayed too long, and forgets the same.
#[derive(Debug)]
pub struct Kept {
    pub grants: BTreeSet<(String, i64)>,
    pub leases: BTreeSet<String>,
    pub keys: BTreeSet<(String, String)>,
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
        now: i64,
    ) -> Expected {
        if is_repeat && self.key_is_valid(name, now) {
            return json!({"name": name, "expires_at": self.keys[name], "created_by": ROOT});
        }
        if self.key_is_valid(name, now) {
            return refusal("name_taken");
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

    pub(super) fn recover(&mut self, token_floor: Option<i64>, now: i64) -> Expected {
        let mut revoked = 0;
        for name in self.names() {
            self.record_expiry(name, now);
            if self.leases[name].ended.is_none() {
                self.end(name, Ending::Revoked, ROOT);
                revoked += 1;
            }
            self.lease_mut(name).reserved = None;
        }
        self.queue.clear();
        self.last_token = self.last_token.max(token_floor.unwrap_or(0));
        self.recovered_through = self.last_token;
        json!({"revoked": revoked, "token_floor": self.last_token})
    }

    pub(super) fn clean_up(&mut self, at: Moment) -> Expected {
        for name in self.names() {
            self.record_expiry(name, at.now);
            let lease = self.lease_mut(name);
            lease.reserved = lease.reservation(at.timer);
        }
        self.queue.retain(|place| at.timer < place.lapses_at);
        self.keys
            .retain(|_, deadline| deadline.is_none_or(|deadline| at.timer < deadline));
        json!({})
    }

    /// Forgets what the clean-up step just applied has removed, or says why that was wrong.
    pub fn forget(&mut self, kept: &Kept) -> Result<(), String> {
        self.forget_grants(kept)?;
        self.forget_leases(kept)?;
        self.forget_markers(kept)?;
        self.forget_events(kept)
    }

    fn forget_grants(&mut self, kept: &Kept) -> Result<(), String> {
        let (earliest, latest) = self.history.span;
        let overdue = self.history.surely_dating_from(earliest - MEMORY_MS);
        for acquisition in self.acquisitions.values_mut() {
            let token = acquisition.token;
            for (name, end) in acquisition.parts.clone() {
                if kept.grants.contains(&(name.to_owned(), token)) {
                    if kept.finished && end.is_some_and(|(_, event)| event < overdue) {
                        return Err(format!(
                            "clean-up left the long-ended grant {token} of {name}"
                        ));
                    }
                } else if end
                    .is_some_and(|(_, event)| self.history.may_date_from(event, latest - MEMORY_MS))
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

    fn forget_leases(&mut self, kept: &Kept) -> Result<(), String> {
        let (earliest, latest) = self.history.span;
        let overdue = self.history.surely_dating_from(earliest - MEMORY_MS);
        for name in self.names() {
            let lease = &self.leases[name];
            let removable = lease
                .ended
                .is_some_and(|ending| ending != Ending::Completed)
                && lease.reserved.is_none();
            if kept.leases.contains(name) {
                if kept.finished && removable && overdue == self.history.len() {
                    return Err(format!("clean-up left the long-ended lease {name}"));
                }
            } else if removable
                && self
                    .history
                    .may_date_from(lease.end_event, latest - MEMORY_MS)
            {
                self.leases.remove(name);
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
            let removable = entry.value.is_none()
                && !self.remembers(name, entry.write.token.value, entry.write.secret);
            match (
                kept.keys.contains(&(name.to_owned(), key.to_owned())),
                removable,
            ) {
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

    fn names(&self) -> Vec<Name> {
        self.leases.keys().copied().collect()
    }
}
