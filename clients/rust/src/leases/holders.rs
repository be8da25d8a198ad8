//! Who holds a name, and proving that the caller does.

use serde_json::json;

use crate::http::call::Call;
use crate::{Check, Client, Credentials, Holders, Result};

/// Which holders to list. The default is all that the key may see.
#[derive(Clone, Copy, Debug, Default)]
pub struct HolderFilter<'a> {
    /// Only those of this name, of the directories above it, and of the names under it.
    pub lease: Option<&'a str>,
    /// In place of `lease`: only those of names that start so.
    pub prefix: Option<&'a str>,
    /// Only this holder. The answer then also lists its grants that ran out.
    pub holder: Option<&'a str>,
    /// The most that a list may have. Default: 100, and at most 1,000.
    pub limit: Option<u32>,
}

impl<'a> HolderFilter<'a> {
    /// Whoever is in the way of `lease`.
    pub fn overlapping(lease: &'a str) -> Self {
        let lease = Some(lease);
        Self {
            lease,
            ..Self::default()
        }
    }

    /// Whoever holds a name that starts with `prefix`.
    pub fn under(prefix: &'a str) -> Self {
        let prefix = Some(prefix);
        Self {
            prefix,
            ..Self::default()
        }
    }

    /// The same, with lists as long as the service allows.
    pub fn most(self) -> Self {
        let limit = Some(1000);
        Self { limit, ..self }
    }
}

impl Client {
    /// The live grants, shared ones too, and who waits. `more` says that a list was cut.
    pub fn holders(&self, filter: HolderFilter<'_>) -> Result<Holders> {
        let limit = filter.limit.map(|limit| limit.to_string());
        let query = [
            ("lease", filter.lease),
            ("prefix", filter.prefix),
            ("holder", filter.holder),
            ("limit", limit.as_deref()),
        ];
        self.fetch(&Call::get("/v1/holders", &query))
    }

    /// As [`check`](Self::check), but the secret must be the grant's too. Anyone can read a token.
    pub fn verify(&self, grant: &Credentials) -> Result<Check> {
        self.check_with(
            &grant.lease,
            grant.token,
            Some(grant.secret.expose()),
            false,
        )
    }

    /// As [`check`](Self::check). A `secret` must be the grant's. With `covering`, the grant may be
    /// of a directory above `name`, and the answer's `lease` says which.
    pub fn check_with(
        &self,
        name: &str,
        token: u64,
        secret: Option<&str>,
        covering: bool,
    ) -> Result<Check> {
        let mut body = json!({"lease": name, "token": token});
        if let Some(secret) = secret {
            body["secret"] = json!(secret);
        }
        if covering {
            body["covering"] = json!(true);
        }
        let mut call = Call::post("/v1/check", &body)?;
        call.mutates = false;
        self.fetch(&call)
    }
}
