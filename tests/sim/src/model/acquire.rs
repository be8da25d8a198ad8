//! Acquire and claim.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Acquisition, Ending, Expected, Lease, Model, Moment, Place, Wish, lost, refusal};
use crate::call::{Acquire, Form, Name, overlap};

impl Model {
    pub(super) fn acquire(&mut self, by: Name, ask: &Acquire, at: Moment) -> Expected {
        let wish = Wish {
            holder: ask.holder,
            leases: ask.leases.iter().copied().collect(),
            claim: ask.form == Form::Claim,
        };
        let settled = self.settle(by, ask, &wish, at);
        if self.is_admitted(by, at.lapse) {
            let stands = |place: &Place| {
                settled.is_none() && place.wish == wish && at.lapse < place.lapses_at
            };
            self.queue
                .retain(|place| place.secret != ask.secret || stands(place));
        }
        settled.unwrap_or_else(|| {
            if self.is_admitted(by, at.timer) && !self.has_lost_place(ask, &wish, at.timer) {
                self.keep_place(by, ask, &wish, at.timer);
            }
            self.held(by, ask, &wish, at.report)
        })
    }

    /// A grant, a replay, or a refusal that waiting would not change.
    fn settle(&mut self, by: Name, ask: &Acquire, wish: &Wish, at: Moment) -> Option<Expected> {
        let admitted = self.is_admitted(by, at.now);
        if let Some(known) = self.acquisitions.get(&ask.secret) {
            return Some(match (admitted, known.wish == *wish) {
                (false, _) => refusal("unauthorized"),
                (true, false) => refusal("secret_reused"),
                (true, true) => self.replay(ask, at),
            });
        }
        let open = self.uncompleted(ask);
        if wish.claim && open.is_empty() {
            return Some(refusal("all_completed"));
        }
        if !wish.claim && open.len() < ask.leases.len() {
            return Some(refusal("lease_completed"));
        }
        if let Some(refused) = ask
            .if_token
            .and_then(|token| self.refuse_resume(ask.leases[0], token.value))
        {
            return Some(refused);
        }
        let eligible = admitted && !self.has_lost_place(ask, wish, at.now);
        let names = self.choose(by, ask, wish, at.now).filter(|_| eligible)?;
        self.issue(by, ask, wish.clone(), &names, at.now);
        Some(self.grants(ask.form, &names, false, at.report))
    }

    fn uncompleted(&self, ask: &Acquire) -> Vec<Name> {
        let completed = |name: &Name| {
            self.leases
                .get(name)
                .is_some_and(|lease| lease.ended == Some(Ending::Completed))
        };
        ask.leases
            .iter()
            .copied()
            .filter(|name| !completed(name))
            .collect()
    }

    /// The leases that the caller can have now, if any.
    pub(super) fn choose(
        &self,
        by: Name,
        ask: &Acquire,
        wish: &Wish,
        now: i64,
    ) -> Option<Vec<Name>> {
        let open = self.uncompleted(ask);
        let is_free = |name: &Name| self.obstacles(by, ask, wish, name, now).is_empty();
        if !wish.claim {
            return open.iter().all(is_free).then_some(open);
        }
        let rank = |name: &Name| {
            (
                !self.is_reserved_for(name, ask.holder, now),
                self.leases.get(name).map(|lease| lease.token),
            )
        };
        open.into_iter()
            .filter(is_free)
            .min_by_key(rank)
            .map(|name| vec![name])
    }

    fn replay(&mut self, ask: &Acquire, at: Moment) -> Expected {
        let known = &self.acquisitions[&ask.secret];
        let token = known.token;
        let granted = |name: &Name| ask.form != Form::Claim || known.parts.contains_key(name);
        let names: Vec<Name> = ask.leases.iter().copied().filter(granted).collect();
        let lost = lost(ask.form, &names, |name| {
            if self.remembers(name, token, ask.secret) {
                self.judge(name, token, ask.secret, at.now)
            } else {
                Err("unknown_token")
            }
        });
        lost.unwrap_or_else(|| self.grants(ask.form, &names, true, at.report))
    }

    pub(super) fn grants(&self, form: Form, names: &[Name], replayed: bool, now: i64) -> Expected {
        if form != Form::Several {
            return self.grant(names[0], replayed, now);
        }
        let lease = &self.leases[names[0]];
        let mut answer =
            json!({"token": lease.token, "secret": lease.secret.text(), "replayed": replayed});
        answer["grants"] = names
            .iter()
            .map(|name| self.grant(name, replayed, now))
            .collect();
        answer
    }

    /// The refusal of `if_token`, if any. The protocol does not rank the reasons for a forgotten grant.
    fn refuse_resume(&self, name: Name, token: i64) -> Option<Expected> {
        let lease = match self.latest(name, token) {
            Ok(lease) => lease,
            Err(code) => return Some(refusal(code)),
        };
        let overtaken = self
            .ever_granted
            .iter()
            .any(|(other, &since)| since > token && overlap(other, name));
        let revoked = lease.revoked || token <= self.recovered_through;
        let reasons = [("stale_token", overtaken), ("lease_revoked", revoked)];
        let mut codes = reasons
            .into_iter()
            .filter_map(|(code, applies)| applies.then_some(code));
        if self.remembers(name, token, lease.secret) {
            return codes.next().map(refusal);
        }
        Some(json!({"status": 409, "code": codes.chain(["unknown_token"]).collect::<Vec<_>>()}))
    }

    fn issue(&mut self, by: Name, ask: &Acquire, wish: Wish, names: &[Name], now: i64) {
        let in_the_way = |other: &Name| names.iter().any(|name| overlap(other, name));
        for other in self
            .leases
            .keys()
            .copied()
            .filter(in_the_way)
            .collect::<Vec<_>>()
        {
            self.record_expiry(other, now);
            if self.leases[other].ended.is_none() {
                self.end(other, Ending::Revoked, by);
            }
        }
        let token = (self.last_token + 1).max(now * 1000);
        self.last_token = token;
        for &name in names {
            let previous = self
                .leases
                .get(name)
                .and_then(|old| Some((old.holder, old.token, old.ended?)));
            let lease = Lease {
                token,
                holder: ask.holder,
                expires_at: now + ask.ttl_ms,
                ended: None,
                secret: ask.secret,
                principal: by,
                ttl_ms: ask.ttl_ms,
                acquired_at: now,
                meta: ask.meta,
                previous,
                end_event: 0,
                reserved: None,
                revoked: false,
                reopened: false,
            };
            self.leases.insert(name, lease);
            self.ever_granted.insert(name, token);
            self.log("acquired", name, by);
        }
        let parts = names.iter().map(|&name| (name, None)).collect();
        self.acquisitions.insert(
            ask.secret,
            Acquisition {
                wish,
                token,
                parts,
                fenced: BTreeSet::new(),
            },
        );
    }
}
