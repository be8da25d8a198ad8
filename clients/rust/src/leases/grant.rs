//! A grant as plain data, and the single requests that present one.
//!
//! These are for a grant that outlives a process. Within one, [`Lease`](crate::Lease) does the
//! renewing and the numbering.

use std::fmt;
use std::time::Duration;

use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};

use crate::client::setting;
use crate::http::call::{Call, millis};
use crate::{Client, Error, Grant, Released, Result, Write, Written, wire};

/// A request of the [`wire`] with these fields, and with the lease, token and secret of a grant.
macro_rules! presenting {
    ($grant:expr, $request:ident { $($fields:tt)* }) => {
        $crate::wire::$request {
            lease: $grant.lease.clone().into(),
            token: $grant.token,
            secret: $grant.secret.clone(),
            $($fields)*
        }
    };
}
pub(crate) use presenting;

/// Text that `Debug` does not show.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub(crate) fn random() -> Result<Self> {
        let bytes: [u8; 32] = generate(&SystemRandom::new())
            .map_err(|_| Error::config("The operating system gives no random numbers."))?
            .expose();
        Ok(Self(bytes.map(|byte| format!("{byte:02x}")).concat()))
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Grant {
    /// Whether it is for reading, and others may hold the name too.
    pub fn is_shared(&self) -> bool {
        self.mode.as_deref() == Some("shared")
    }

    /// What presents this grant to the service.
    pub fn credentials(&self) -> Credentials {
        Credentials::new(&self.lease, self.token, self.secret.expose())
    }

    /// Takes note of its first renewal, which also extends the leases that came with it.
    pub(crate) fn confirm(&mut self, renewal: &Self) {
        (self.expires_at, self.remaining_ms) = (renewal.expires_at, renewal.remaining_ms);
        self.provisional = None;
        for other in self.also.iter_mut().flatten() {
            other.confirm(renewal);
        }
    }
}

/// What presents a grant to the service.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credentials {
    /// The lease's name.
    pub lease: String,
    /// The grant's fencing token.
    pub token: u64,
    /// The grant's secret.
    pub secret: Secret,
}

impl Credentials {
    /// Credentials from their three parts.
    pub fn new(lease: impl Into<String>, token: u64, secret: impl Into<String>) -> Self {
        Self {
            lease: lease.into(),
            token,
            secret: Secret(secret.into()),
        }
    }

    /// From `FENCEPOST_LEASE`, `FENCEPOST_TOKEN` and `FENCEPOST_SECRET`, as `fencepost run` sets
    /// them.
    pub fn from_env() -> Result<Self> {
        let lease = setting(None, "FENCEPOST_LEASE", "the lease's name")?;
        let token = setting(None, "FENCEPOST_TOKEN", "the grant's token")?;
        let token = token.trim().parse();
        let token = token.map_err(|_| Error::config("FENCEPOST_TOKEN is not a whole number."))?;
        let secret = setting(None, "FENCEPOST_SECRET", "the grant's secret")?;
        Ok(Self::new(lease, token, secret))
    }

    pub(crate) fn renewal(&self, ttl: Option<Duration>) -> Result<Call> {
        let ttl_ms = ttl.map(millis);
        Call::of(&presenting!(
            self,
            Renew {
                ttl_ms,
                leases: None
            }
        ))
    }

    pub(crate) fn release(&self, next: Option<&Reservation>) -> wire::Release {
        let (reserve_for, reserve_ms) = Reservation::fields(next);
        presenting!(
            self,
            Release {
                reserve_for,
                reserve_ms,
                ..Default::default()
            }
        )
    }

    pub(crate) fn completion(&self) -> wire::Release {
        let complete = Some(true);
        presenting!(
            self,
            Release {
                complete,
                ..Default::default()
            }
        )
    }
}

/// Keeps a freed lease for one holder, ahead of the queue.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reservation {
    reserve_for: String,
    reserve_ms: Option<u64>,
}

impl Reservation {
    /// For the holder of this name, for 30 s.
    pub fn new(holder: impl Into<String>) -> Self {
        Self {
            reserve_for: holder.into(),
            reserve_ms: None,
        }
    }

    /// For another length of time.
    pub fn lasting(mut self, duration: Duration) -> Self {
        self.reserve_ms = Some(millis(duration));
        self
    }

    /// A request's `reserve_for` and `reserve_ms`.
    pub(crate) fn fields(next: Option<&Self>) -> (Option<String>, Option<u64>) {
        next.map_or((None, None), |it| {
            (Some(it.reserve_for.clone()), it.reserve_ms)
        })
    }
}

impl Client {
    /// Renews once, for `ttl` or else the grant's own.
    pub fn renew(&self, grant: &Credentials, ttl: Option<Duration>) -> Result<Grant> {
        self.fetch(&grant.renewal(ttl)?)
    }

    /// Ends a grant, keeping the lease for a successor if one is named.
    pub fn release(&self, grant: &Credentials, next: Option<&Reservation>) -> Result<Released> {
        self.send(&grant.release(next))
    }

    /// Ends a grant and marks its lease finished, so that nobody acquires it again.
    pub fn complete(&self, grant: &Credentials) -> Result<Released> {
        self.send(&grant.completion())
    }

    /// Writes under exactly this `seq`. The caller raises it for each new write, and never sends
    /// an old write under a new one.
    pub fn write(&self, grant: &Credentials, seq: u64, write: &Write) -> Result<Written> {
        self.fetch(&write.call(grant, seq)?)
    }
}
