//! The operations of the API, with the fields and the role of each.

use crate::access::Role;

/// Every field of a grant, or of a grant of several, so that either can be posted back as it came.
const GRANT_FIELDS: &[&str] = &[
    "lease",
    "holder",
    "principal",
    "token",
    "secret",
    "ttl_ms",
    "acquired_at",
    "expires_at",
    "remaining_ms",
    "replayed",
    "previous",
    "grants",
];

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Acquire,
    Claim,
    Renew,
    Release,
    Write,
    Check,
    Revoke,
    Reopen,
    Leave,
    Lease,
    Leases,
    State,
    Events,
    Stats,
    Whoami,
    CreateKey,
    Keys,
    DeleteKey,
    Recover,
}

impl Kind {
    /// The fields that the operation reads.
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Acquire => &[
                "lease", "leases", "holder", "ttl_ms", "secret", "meta", "wait_ms", "if_token",
                "takeover",
            ],
            Self::Claim => &["leases", "holder", "ttl_ms", "secret", "meta", "wait_ms"],
            Self::Renew => &["lease", "leases", "token", "secret", "ttl_ms"],
            Self::Release => &[
                "lease",
                "leases",
                "token",
                "secret",
                "complete",
                "reserve_for",
                "reserve_ms",
            ],
            Self::Write => &["lease", "token", "secret", "seq", "set", "delete", "then"],
            Self::Check | Self::Reopen => &["lease", "token"],
            Self::Revoke => &["lease", "token", "reason", "reserve_for", "reserve_ms"],
            Self::Leave => &["secret"],
            Self::Lease => &["lease"],
            Self::Leases => &["prefix", "status", "holder", "limit", "after"],
            Self::State => &["lease", "key", "prefix", "limit", "after"],
            Self::Events => &["lease", "prefix", "after", "last", "limit", "wait_ms"],
            Self::Stats | Self::Whoami => &[],
            Self::CreateKey => &["name", "role", "prefixes", "ttl_ms"],
            Self::Keys => &["limit", "after"],
            Self::DeleteKey => &["id"],
            Self::Recover => &["token_floor"],
        }
    }

    /// The fields that it accepts besides.
    pub fn ignored_fields(self) -> &'static [&'static str] {
        match self {
            Self::Renew
            | Self::Release
            | Self::Write
            | Self::Check
            | Self::Revoke
            | Self::Reopen => GRANT_FIELDS,
            _ => &[],
        }
    }

    /// The least role that may ask for it.
    pub fn role(self) -> Role {
        match self {
            Self::Check
            | Self::Lease
            | Self::Leases
            | Self::State
            | Self::Events
            | Self::Stats
            | Self::Whoami => Role::Read,
            Self::Acquire
            | Self::Claim
            | Self::Renew
            | Self::Release
            | Self::Write
            | Self::Leave => Role::Write,
            Self::Revoke
            | Self::Reopen
            | Self::CreateKey
            | Self::Keys
            | Self::DeleteKey
            | Self::Recover => Role::Admin,
        }
    }
}
