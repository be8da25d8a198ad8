//! Who holds a name, and proving that the caller does.

use crate::http::call::Call;
use crate::{Check, Client, Credentials, Holders, Result, wire};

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
        let limit = Some(wire::MAX_PAGE as u32);
        Self { limit, ..self }
    }
}

impl Client {
    /// The live grants, shared ones too, and who waits. `more` says that a list was cut.
    pub fn holders(&self, filter: HolderFilter<'_>) -> Result<Holders> {
        self.send(&wire::Holders {
            lease: filter.lease.map(Into::into),
            prefix: filter.prefix.map(Into::into),
            holder: filter.holder.map(Into::into),
            limit: filter.limit.map(Into::into),
        })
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
        let mut call = Call::of(&wire::Check {
            lease: name.into(),
            token,
            secret: secret.map(|it| it.to_owned().into()),
            covering: covering.then_some(true),
        })?;
        call.mutates = false;
        self.fetch(&call)
    }
}
