//! Requests that present a grant: renew, release, revoke, check and reopen.

use std::collections::BTreeSet;

use super::{lease, secret};
use crate::fields::{Fields, required};
use crate::limits;
use crate::refusal::{Refusal, quote};
use crate::text::{Name, Secret};

/// One lease or several. The answer has the shape of the request.
#[derive(Clone)]
pub enum Leases {
    One(Name),
    /// At least one, and all different.
    Several(Vec<Name>),
}

impl Leases {
    pub fn names(&self) -> &[Name] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    pub fn is_several(&self) -> bool {
        matches!(self, Self::Several(_))
    }

    /// Reads `lease`, `leases`, or else the `grants` of a grant of several.
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        match (
            fields.raw("lease"),
            fields.names("leases", limits::LEASES_PER_REQUEST)?,
        ) {
            (Some(_), Some(_)) => Err(Refusal::invalid(
                "leases",
                "goes in place of `lease`. Send one or the other.",
            )),
            (None, Some(names)) => Self::several("leases", names),
            (None, None) if fields.raw("grants").is_some() => {
                let grants = fields
                    .list("grants", limits::LEASES_PER_REQUEST)?
                    .unwrap_or_default();
                let names = grants
                    .into_iter()
                    .map(|json| lease(&Fields::from_json("Each of `grants`", json)?));
                Self::several("grants", names.collect::<Result<_, _>>()?)
            }
            _ => Ok(Self::One(lease(fields)?)),
        }
    }

    fn several(field: &str, names: Vec<Name>) -> Result<Self, Refusal> {
        let mut seen = BTreeSet::new();
        if let Some(twice) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Refusal::invalid(
                field,
                format!("names {} twice. Name each lease once.", quote(twice)),
            ));
        }
        if names.is_empty() {
            return Err(Refusal::invalid(
                field,
                "is empty. Name at least one lease.",
            ));
        }
        Ok(Self::Several(names))
    }
}

/// A grant as a request presents it.
#[derive(Clone)]
pub struct Presented {
    pub leases: Leases,
    pub token: u64,
    /// Absent where the operation needs none.
    pub secret: Option<Secret>,
}

impl Presented {
    pub(super) fn with_secret(leases: Leases, fields: &Fields) -> Result<Self, Refusal> {
        Ok(Self {
            leases,
            token: token(fields)?,
            secret: Some(secret(fields)?),
        })
    }

    pub(super) fn without_secret(fields: &Fields) -> Result<Self, Refusal> {
        Ok(Self {
            leases: Leases::One(lease(fields)?),
            token: token(fields)?,
            secret: None,
        })
    }
}

fn token(fields: &Fields) -> Result<u64, Refusal> {
    required("token", fields.number("token", limits::TOKEN)?)
}

#[derive(Clone)]
pub struct Renew {
    pub grant: Presented,
    pub ttl_ms: Option<u64>,
}

impl Renew {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let grant = Presented::with_secret(Leases::parse(fields)?, fields)?;
        Ok(Self {
            grant,
            ttl_ms: fields.number("ttl_ms", limits::TTL_MS)?,
        })
    }
}

/// How a request ends a grant.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Ending {
    Released,
    Completed,
    Revoked,
}

impl Ending {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Released => "released",
            Self::Completed => "completed",
            Self::Revoked => "revoked",
        }
    }
}

/// Who alone may acquire next, and for how long.
#[derive(Clone)]
pub struct Reserve {
    pub holder: Name,
    pub ms: u64,
}

/// A release or a revoke.
#[derive(Clone)]
pub struct End {
    pub grant: Presented,
    pub ending: Ending,
    pub reason: Option<String>,
    pub reserve: Option<Reserve>,
}

impl End {
    pub(super) fn release(fields: &Fields) -> Result<Self, Refusal> {
        let grant = Presented::with_secret(Leases::parse(fields)?, fields)?;
        let reserve = reserve(fields)?;
        let ending = match (fields.flag("complete")?, &reserve) {
            (true, Some(_)) => {
                return Err(Refusal::invalid(
                    "reserve_for",
                    "cannot go with `complete`: nobody can acquire a completed lease.",
                ));
            }
            (true, None) => Ending::Completed,
            (false, _) => Ending::Released,
        };
        Ok(Self {
            grant,
            ending,
            reason: None,
            reserve,
        })
    }

    pub(super) fn revoke(fields: &Fields) -> Result<Self, Refusal> {
        let grant = Presented::without_secret(fields)?;
        let reason = fields.text("reason")?;
        if reason
            .as_ref()
            .is_some_and(|reason| reason.len() > limits::REASON_BYTES)
        {
            return Err(Refusal::invalid(
                "reason",
                format!("is over the limit of {} bytes.", limits::REASON_BYTES),
            ));
        }
        Ok(Self {
            grant,
            ending: Ending::Revoked,
            reason,
            reserve: reserve(fields)?,
        })
    }
}

fn reserve(fields: &Fields) -> Result<Option<Reserve>, Refusal> {
    match (
        fields.name("reserve_for", limits::HOLDER_BYTES)?,
        fields.number("reserve_ms", limits::TTL_MS)?,
    ) {
        (Some(holder), ms) => Ok(Some(Reserve {
            holder,
            ms: ms.unwrap_or(limits::DEFAULT_RESERVE_MS),
        })),
        (None, Some(_)) => Err(Refusal::invalid(
            "reserve_ms",
            "needs `reserve_for`, the holder to reserve the lease for.",
        )),
        (None, None) => Ok(None),
    }
}
