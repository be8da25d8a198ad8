//! Operations for an admin key.

use std::time::Duration;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::http::call::{Call, escape, millis};
use crate::{Client, Erased, Key, NewKey, Pages, Recovered, Reservation, Result};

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
        #[derive(Serialize)]
        struct Revoke<'a> {
            lease: &'a str,
            token: u64,
            reason: Option<&'a str>,
            #[serde(flatten)]
            next: Option<&'a Reservation>,
        }
        let body = Revoke {
            lease: name,
            token,
            reason,
            next,
        };
        self.post::<IgnoredAny>("/v1/revoke", &body).map(drop)
    }

    /// Lets a lease that the grant with this token completed be acquired again.
    pub fn reopen(&self, name: &str, token: u64) -> Result<()> {
        let body = json!({"lease": name, "token": token});
        self.post::<IgnoredAny>("/v1/reopen", &body).map(drop)
    }

    /// Calls off the hand-over of a lease to `holder`. False if it was not reserved for that holder.
    pub fn unreserve(&self, name: &str, holder: &str) -> Result<bool> {
        let body = json!({"lease": name, "holder": holder});
        Ok(self.post::<Value>("/v1/unreserve", &body)?["unreserved"] == true)
    }

    /// Deletes the values of the names under `prefix` that are neither in use nor tasks, in as many
    /// steps as that takes. With `older_than`, only of those that have had no write for so long.
    pub fn erase(&self, prefix: &str, older_than: Option<Duration>) -> Result<Erased> {
        let step = |after: Option<&str>| {
            let age = older_than.map(millis);
            let body = json!({"prefix": prefix, "older_than_ms": age, "after": after});
            self.post::<Erased>("/v1/erase", &body)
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
        let mut call = Call::post("/v1/recover", &json!({"token_floor": token_floor}))?;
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
        let prefixes: Vec<_> = prefixes.iter().map(AsRef::as_ref).collect();
        let ttl_ms = ttl.map(millis);
        let body = json!({"name": name, "role": role, "prefixes": prefixes, "ttl_ms": ttl_ms});
        self.post("/v1/keys", &body)
    }

    /// The keys within this key's prefixes.
    pub fn list_keys(&self) -> Pages<Key> {
        self.pages("/v1/keys", &[])
    }

    /// Deletes a key by its id. False if there was none.
    pub fn delete_key(&self, id: &str) -> Result<bool> {
        let call = Call::new(Method::DELETE, format!("/v1/keys/{}", escape(id)));
        match self.fetch::<IgnoredAny>(&call) {
            Err(error) if error.code() == "not_found" => Ok(error.may_have_applied()),
            other => other.map(|_| true),
        }
    }
}
