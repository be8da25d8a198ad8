//! The fenced write.

use serde_json::json;

use super::{Ending, Entry, Event, Expected, Model, Moment, refusal};
use crate::call::{Name, Then, Write};

impl Model {
    pub(super) fn write(&mut self, by: Name, write: &Write, at: Moment) -> Expected {
        let now = at.now;
        let Write {
            lease: name,
            secret,
            seq,
            ..
        } = *write;
        let token = write.token.value;
        let verdict = self.judge(name, token, secret, now);
        let carried = || {
            write
                .changes
                .iter()
                .map(|&(key, _)| self.entries.get(&(name, key)).map(|entry| &entry.write))
        };
        let replayed = carried().all(|last| last.is_some_and(|last| last.is_same(write)));
        let used = carried()
            .flatten()
            .filter(|last| last.token.value == token)
            .map(|last| last.seq)
            .max();

        if !replayed {
            if let Err(code) = verdict {
                if self.is_admitted(by, at.timer) {
                    self.log_fenced(by, write);
                }
                return refusal(code);
            }
            if let Some(used) = used.filter(|&used| used >= seq) {
                let mut answer = refusal("seq_used");
                answer["next_seq"] = json!(used + 1);
                return answer;
            }
            self.store(by, write, now);
        }
        let remaining_ms = self
            .latest(name, token)
            .map_or(0, |lease| lease.remaining_ms(at.report));
        json!({
            "token": token, "seq": seq, "next_seq": seq + 1, "replayed": replayed,
            "live": remaining_ms > 0, "remaining_ms": remaining_ms,
        })
    }

    fn store(&mut self, by: Name, write: &Write, now: i64) {
        let name = write.lease;
        let holder = self.leases[name].holder;
        for &(key, value) in &write.changes {
            self.entries.insert(
                (name, key),
                Entry {
                    value,
                    write: write.clone(),
                    holder,
                    written_at: now,
                },
            );
        }
        self.log("written", name, by);
        match write.then {
            Some(Then::Renew) => self.extend(name, None, now),
            Some(Then::Release) => self.end(name, Ending::Released, by),
            Some(Then::Complete) => self.end(name, Ending::Completed, by),
            None => {}
        }
    }

    /// A real grant's first write after its end goes into the history.
    fn log_fenced(&mut self, by: Name, write: &Write) {
        let Some(known) = self.acquisitions.get_mut(&write.secret) else {
            return;
        };
        let (lease, token) = (write.lease, write.token.value);
        if known.token == token && known.parts.contains_key(lease) && known.fenced.insert(lease) {
            let holder = known.wish.holder;
            self.history.push(Event {
                kind: "fenced",
                lease,
                token,
                holder,
                principal: by,
            });
        }
    }
}

impl Write {
    fn is_same(&self, other: &Self) -> bool {
        let identity = |w: &Self| (w.token.value, w.secret, w.seq, w.then);
        identity(self) == identity(other) && self.changes == other.changes
    }
}
