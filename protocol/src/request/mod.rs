//! Validated requests. HTTP, batch and MCP all build them with [`Request::parse`].

mod acquire;
mod admin;
mod batch;
mod grant;
mod kind;
mod read;
mod write;

pub use acquire::Acquire;
pub use admin::NewKey;
pub use batch::parse_batch;
pub use grant::{End, Ending, Leases, Presented, Renew, Reserve};
pub use kind::Kind;
pub use read::{Events, LeaseList, Page, Start, StateList, Subject};
pub use write::{Then, Write};

use super::access::{Caller, Claims};
use super::fields::{Fields, required};
use super::limits;
use super::refusal::{Code, Refusal};
use super::text::{Name, Secret};

/// Makes the credentials that a request asks the service for.
pub trait Mint {
    /// A new random secret.
    fn secret(&self) -> String;
    /// A new signed key.
    fn key(&self, claims: &Claims) -> String;
}

#[derive(Clone)]
pub enum Request {
    /// Acquire and claim.
    Acquire(Acquire),
    Renew(Renew),
    /// Release and revoke.
    End(End),
    Write(Write),
    Check(Presented),
    Reopen(Presented),
    Leave(Secret),
    Lease(Name),
    Leases(LeaseList),
    Entry {
        lease: Name,
        key: Name,
    },
    Entries(StateList),
    Events(Events),
    Stats,
    Whoami,
    CreateKey(NewKey),
    Keys(Page),
    DeleteKey {
        id: String,
    },
    Recover {
        token_floor: u64,
    },
    /// One step of clean-up. Only the cron trigger makes this.
    CleanUp {
        retention_ms: u64,
    },
}

impl Request {
    /// Validates `fields`, then holds the request to the caller's role and scope.
    pub fn parse(
        kind: Kind,
        fields: &Fields,
        caller: &Caller,
        mint: &dyn Mint,
    ) -> Result<Self, Refusal> {
        fields.only(kind.fields(), kind.ignored_fields())?;
        let request = match kind {
            Kind::Acquire => Self::Acquire(Acquire::parse(fields, false, mint)?),
            Kind::Claim => Self::Acquire(Acquire::parse(fields, true, mint)?),
            Kind::Renew => Self::Renew(Renew::parse(fields)?),
            Kind::Release => Self::End(End::release(fields)?),
            Kind::Revoke => Self::End(End::revoke(fields)?),
            Kind::Write => Self::Write(Write::parse(fields)?),
            Kind::Check => Self::Check(Presented::without_secret(fields)?),
            Kind::Reopen => Self::Reopen(Presented::without_secret(fields)?),
            Kind::Leave => Self::Leave(secret(fields)?),
            Kind::Lease => Self::Lease(lease(fields)?),
            Kind::Leases => Self::Leases(LeaseList::parse(fields)?),
            Kind::State => read::state(fields)?,
            Kind::Events => Self::Events(Events::parse(fields)?),
            Kind::Stats => Self::Stats,
            Kind::Whoami => Self::Whoami,
            Kind::CreateKey => Self::CreateKey(NewKey::parse(fields, mint)?),
            Kind::Keys => Self::Keys(Page::parse(fields)?),
            Kind::DeleteKey => Self::DeleteKey {
                id: required("id", fields.text("id")?)?,
            },
            Kind::Recover => Self::Recover {
                token_floor: fields
                    .number("token_floor", limits::TOKEN_FLOOR)?
                    .unwrap_or(0),
            },
        };
        caller.require_role(kind.role())?;
        request.require_scope(caller)?;
        Ok(request)
    }

    /// The leases that the request names.
    pub fn leases(&self) -> &[Name] {
        match self {
            Self::Acquire(Acquire { leases, .. })
            | Self::Renew(Renew {
                grant: Presented { leases, .. },
                ..
            })
            | Self::End(End {
                grant: Presented { leases, .. },
                ..
            })
            | Self::Write(Write {
                grant: Presented { leases, .. },
                ..
            })
            | Self::Check(Presented { leases, .. })
            | Self::Reopen(Presented { leases, .. }) => leases.names(),
            Self::Lease(lease)
            | Self::Entry { lease, .. }
            | Self::Entries(StateList { lease, .. })
            | Self::Events(Events {
                subject: Subject::Lease(lease),
                ..
            }) => std::slice::from_ref(lease),
            _ => &[],
        }
    }

    /// How long the caller is willing to wait for a better answer.
    pub fn wait_ms(&self) -> u64 {
        match self {
            Self::Acquire(Acquire { wait_ms, .. }) | Self::Events(Events { wait_ms, .. }) => {
                *wait_ms
            }
            _ => 0,
        }
    }

    /// Whether the service may run it again when the database's answer was lost.
    pub fn is_repeatable(&self) -> bool {
        !matches!(self, Self::Recover { .. } | Self::DeleteKey { .. })
    }

    /// Whether the caller can send the same bytes again without a second effect.
    pub fn is_safe_to_resend(&self) -> bool {
        match self {
            Self::Acquire(acquire) => !acquire.minted,
            Self::CreateKey(_) | Self::Recover { .. } => false,
            _ => true,
        }
    }

    /// Whether a refusal of a second try could hide a change that the first made.
    pub fn is_mutation(&self) -> bool {
        use Request::{Acquire, CreateKey, End, Renew, Reopen, Write};
        matches!(
            self,
            Acquire(_) | Renew(_) | End(_) | Write(_) | Reopen(_) | CreateKey(_)
        )
    }

    fn require_scope(&self, caller: &Caller) -> Result<(), Refusal> {
        match self {
            Self::Leases(LeaseList { prefix, .. })
            | Self::Events(Events {
                subject: Subject::Prefix(prefix),
                ..
            }) => caller.require_overlap(prefix),
            Self::CreateKey(new) => new
                .claims
                .scope
                .prefixes()
                .iter()
                .try_for_each(|prefix| caller.require_name(prefix)),
            Self::Recover { .. } if !caller.is_root() => Err(Refusal::new(
                Code::Forbidden,
                "Only the root key, ADMIN_KEY, may recover.",
            )),
            _ => self
                .leases()
                .iter()
                .try_for_each(|lease| caller.require_name(lease)),
        }
    }
}

fn lease(fields: &Fields) -> Result<Name, Refusal> {
    required("lease", fields.name("lease", limits::NAME_BYTES)?)
}

fn secret(fields: &Fields) -> Result<Secret, Refusal> {
    Secret::parse(required("secret", fields.text("secret")?)?)
}

fn wait_ms(fields: &Fields) -> Result<u64, Refusal> {
    Ok(fields.number("wait_ms", limits::WAIT_MS)?.unwrap_or(0))
}
