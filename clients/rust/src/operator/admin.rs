//! Operations for an admin key.

use std::time::Duration;

use serde::de::IgnoredAny;

use crate::answers::Unreserved;
use crate::http::call::{Call, millis};
use crate::{Client, Erased, Key, NewKey, Pages, Recovered, Reservation, Result, wire};

impl Client {
    /// Ends the grant with this token, and never its successor. With `next`, the lease is kept for
    /// that holder.
    pub fn revoke(
        &self,
        name: &str,
        token: u64,
        reason: Option<&str>,
        next: Option<&Reservation>,
    ) -> Result<()> {
        let (reserve_for, reserve_ms) = Reservation::fields(next);
        let (lease, reason) = (name.into(), reason.map(Into::into));
        let request = wire::Revoke {
            lease,
            token,
            reason,
            reserve_for,
            reserve_ms,
        };
        self.send::<IgnoredAny>(&request).map(drop)
    }

    /// Lets a lease that the grant with this token completed be acquired again.
    pub fn reopen(&self, name: &str, token: u64) -> Result<()> {
        let lease = name.into();
        self.send::<IgnoredAny>(&wire::Reopen { lease, token })
            .map(drop)
    }

    /// Calls off the hand-over of a lease to `holder`. False if it was not reserved for that holder.
    pub fn unreserve(&self, name: &str, holder: &str) -> Result<bool> {
        let (lease, holder) = (name.into(), holder.into());
        let answer: Unreserved = self.send(&wire::Unreserve { lease, holder })?;
        Ok(answer.unreserved)
    }

    /// Deletes the values of the names under `prefix` that are neither in use nor tasks, in as many
    /// steps as that takes. With `older_than`, only of those that have had no write for so long.
    pub fn erase(&self, prefix: &str, older_than: Option<Duration>) -> Result<Erased> {
        let step = |after: Option<&str>| {
            self.send::<Erased>(&wire::Erase {
                prefix: prefix.into(),
                older_than_ms: older_than.map(millis),
                after: after.map(Into::into),
            })
        };
        let mut total = step(None)?;
        while let Some(after) = &total.next {
            let next = step(Some(after)).map_err(|error| error.in_doubt(true))?;
            total = Erased {
                changed: total.changed + next.changed,
                kept: total.kept + next.kept,
                ..next
            };
        }
        Ok(total)
    }

    /// Revokes every grant, after a restore, in as many steps as that takes. For the root key only.
    /// A step is never resent: a late copy would revoke the grants made since the first.
    pub fn recover(&self, token_floor: Option<u64>) -> Result<Recovered> {
        let mut call = Call::of(&wire::Recover { token_floor })?;
        call.safe_to_resend = false;
        let mut total: Recovered = self.fetch(&call)?;
        while total.more == Some(true) {
            let step: Recovered = self.fetch(&call).map_err(|error| error.in_doubt(true))?;
            let revoked = total.revoked + step.revoked;
            total = Recovered { revoked, ..step };
        }
        Ok(total)
    }

    /// Makes a key with the role `read`, `write` or `admin`, for leases under `prefixes`. Without a
    /// `ttl` it lasts as long as this client's key.
    pub fn create_key(
        &self,
        name: &str,
        role: &str,
        prefixes: &[impl AsRef<str>],
        ttl: Option<Duration>,
    ) -> Result<NewKey> {
        self.send(&wire::CreateKey {
            name: name.into(),
            role: role.into(),
            prefixes: prefixes.iter().map(|it| it.as_ref().into()).collect(),
            ttl_ms: ttl.map(millis),
        })
    }

    /// The keys within this key's prefixes.
    pub fn list_keys(&self) -> Pages<Key> {
        self.pages(wire::Keys::default())
    }

    /// Deletes a key by its id. False if there was none.
    pub fn delete_key(&self, id: &str) -> Result<bool> {
        match self.send::<IgnoredAny>(&wire::DeleteKey { id: id.into() }) {
            Err(error) if error.code() == "not_found" => Ok(error.may_have_applied()),
            other => other.map(|_| true),
        }
    }
}
