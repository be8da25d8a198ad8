//! Requests that present a grant: renew, release, revoke, check and reopen.

use std::collections::BTreeSet;

use super::{LEASE, Mint, Request, Retry, SECRET, Suspension};
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Flag, Input, Label, List, Optional, Raw, Required, SecretText, Text, Type,
    Whole, fields,
};
use crate::limits;
use crate::refusal::{Refusal, Unit, quote};
use crate::text::{Name, Secret};

fields! {
    /// Several leases under one token, in place of `lease`.
    pub LEASES: Optional<LeaseNames> = ("leases", LeaseNames);
    /// A grant of several that is posted back names its leases here.
    GRANTS: Optional<List<Raw>> = ("grants", List::of(Raw, limits::LEASES_PER_REQUEST));
    /// The grant's fencing token.
    pub TOKEN: Required<Whole> = ("token", Whole(limits::TOKEN));
    /// How long from now. By default, the grant's own `ttl_ms`.
    TTL_MS: Optional<Whole> = ("ttl_ms", Whole(limits::TTL_MS));
    /// Finish the lease: nobody can acquire it until it is reopened.
    COMPLETE: Defaulted<Flag> = ("complete", Flag, false);
    /// The only holder that may acquire next.
    RESERVE_FOR: Optional<Label> = ("reserve_for", Label::HOLDER);
    /// How long `reserve_for` lasts.
    RESERVE_MS: Defaulted<Whole> = ("reserve_ms", Whole(limits::TTL_MS), limits::DEFAULT_RESERVE_MS);
    /// The holder that the lease is reserved for. A reservation for another stays.
    HEIR: Required<Label> = ("holder", Label::HOLDER);
    /// Why, for the history.
    REASON: Optional<Text> = ("reason", Text(limits::REASON_BYTES));
    /// If it is sent, it must be the grant's own. A token alone proves nothing, since anyone can read it.
    PROOF: Optional<SecretText> = ("secret", SecretText);
    /// Also accept a grant on a directory above the name.
    COVERING: Defaulted<Flag> = ("covering", Flag, false);
}

/// Every field of a grant, or of a grant of several, so that either can be posted back as it came.
pub const GRANT_FIELDS: &[&str] = &[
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
    "mode",
    "provisional",
    "task",
    "also",
];
pub const WHICH_LEASES: &[&str] = &["lease", "leases", "grants"];

pub const RENEW: Input = Input::of(&[&LEASE, &LEASES, &TOKEN, &SECRET, &TTL_MS])
    .one_of(WHICH_LEASES)
    .ignoring(GRANT_FIELDS);
pub const RELEASE: Input = Input::of(&[
    &LEASE,
    &LEASES,
    &TOKEN,
    &SECRET,
    &COMPLETE,
    &RESERVE_FOR,
    &RESERVE_MS,
])
.one_of(WHICH_LEASES)
.ignoring(GRANT_FIELDS);
pub const REVOKE: Input =
    Input::of(&[&LEASE, &TOKEN, &REASON, &RESERVE_FOR, &RESERVE_MS]).ignoring(GRANT_FIELDS);
pub const UNRESERVE: Input = Input::of(&[&LEASE, &HEIR]);
pub const CHECK: Input = Input::of(&[&LEASE, &TOKEN, &PROOF, &COVERING]).ignoring(GRANT_FIELDS);
pub const REOPEN: Input = Input::of(&[&LEASE, &TOKEN]).ignoring(GRANT_FIELDS);

/// A list of names for [`Leases::several`], which refuses an empty list and a repeat.
pub struct LeaseNames;

impl LeaseNames {
    const LIST: List<Label> = List::of(Label::NAME, limits::LEASES_PER_REQUEST);
}

impl Type for LeaseNames {
    type Value = Vec<Name>;

    fn parse(&self, field: &str, json: &str) -> Result<Vec<Name>, Refusal> {
        Self::LIST.parse(field, json)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> serde_json::Value {
        use crate::input::schema::with;
        with(
            with(Self::LIST.schema(), "minItems", 1),
            "uniqueItems",
            true,
        )
    }
}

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
        match (LEASE.is_in(fields), LEASES.read(fields)?) {
            (true, Some(_)) => Err(Refusal::invalid(
                "leases",
                "goes in place of `lease`. Send one or the other.",
            )),
            (false, Some(names)) => Self::several("leases", names),
            (false, None) if GRANTS.is_in(fields) => {
                let grants = GRANTS.read(fields)?.unwrap_or_default();
                let names = (grants.iter())
                    .map(|json| LEASE.read(&Fields::from_json("Each of `grants`", json)?));
                Self::several("grants", names.collect::<Result<_, _>>()?)
            }
            (_, None) => LEASE.read(fields).map(Self::One),
        }
    }

    pub(super) fn several(field: &str, names: Vec<Name>) -> Result<Self, Refusal> {
        let mut seen = BTreeSet::new();
        if let Some(twice) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Refusal::invalid(
                field,
                format!("names {} twice. Name each lease once.", quote(twice)),
            ));
        }
        if names.is_empty() {
            return Err(
                Refusal::invalid(field, "is empty. Name at least one lease.")
                    .at_least(1, Unit::Items),
            );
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
            token: TOKEN.read(fields)?,
            secret: Some(SECRET.read(fields)?),
        })
    }

    pub(super) fn without_secret(fields: &Fields) -> Result<Self, Refusal> {
        Ok(Self {
            leases: Leases::One(LEASE.read(fields)?),
            token: TOKEN.read(fields)?,
            secret: None,
        })
    }
}

#[derive(Clone)]
pub struct Check {
    pub grant: Presented,
    pub covering: bool,
}

pub fn check(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let mut grant = Presented::without_secret(fields)?;
    grant.secret = PROOF.read(fields)?;
    Ok(Request::Check(Check {
        grant,
        covering: COVERING.read(fields)?,
    }))
}

pub fn reopen(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Presented::without_secret(fields).map(Request::Reopen)
}

pub fn unreserve(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::Unreserve {
        lease: LEASE.read(fields)?,
        holder: HEIR.read(fields)?,
    })
}

#[derive(Clone)]
pub struct Renew {
    pub grant: Presented,
    pub ttl_ms: Option<u64>,
}

pub fn renew(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::Renew(Renew {
        grant: Presented::with_secret(Leases::parse(fields)?, fields)?,
        ttl_ms: TTL_MS.read(fields)?,
    }))
}

/// How a request ends a grant.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Ending {
    Released,
    Completed,
    Revoked,
    Failed,
    Suspended,
}

impl Ending {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Released => "released",
            Self::Completed => "completed",
            Self::Revoked => "revoked",
            Self::Failed => "failed",
            Self::Suspended => "suspended",
        }
    }
}

/// Who alone may acquire next, and for how long.
#[derive(Clone)]
pub struct Reserve {
    pub holder: Name,
    pub ms: u64,
}

/// A release, a revoke, a fail or a suspension.
#[derive(Clone)]
pub struct End {
    pub grant: Presented,
    pub ending: Ending,
    /// A revoke's reason, or a fail's error.
    pub reason: Option<String>,
    pub reserve: Option<Reserve>,
    pub retry: Retry,
    pub suspension: Option<Box<Suspension>>,
}

pub fn release(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    let grant = Presented::with_secret(Leases::parse(fields)?, fields)?;
    let reserve = reserve(fields)?;
    let ending = match (COMPLETE.read(fields)?, &reserve) {
        (true, Some(_)) => {
            return Err(Refusal::invalid(
                "reserve_for",
                "cannot go with `complete`: nobody can acquire a completed lease.",
            ));
        }
        (true, None) => Ending::Completed,
        (false, _) => Ending::Released,
    };
    Ok(Request::End(End {
        grant,
        ending,
        reason: None,
        reserve,
        retry: Retry::default(),
        suspension: None,
    }))
}

pub fn revoke(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    Ok(Request::End(End {
        grant: Presented::without_secret(fields)?,
        ending: Ending::Revoked,
        reason: REASON.read(fields)?,
        reserve: reserve(fields)?,
        retry: Retry::default(),
        suspension: None,
    }))
}

fn reserve(fields: &Fields) -> Result<Option<Reserve>, Refusal> {
    match (RESERVE_FOR.read(fields)?, RESERVE_MS.read(fields)?) {
        (Some(holder), ms) => Ok(Some(Reserve { holder, ms })),
        (None, _) if RESERVE_MS.is_in(fields) => Err(Refusal::invalid(
            "reserve_ms",
            "needs `reserve_for`, the holder to reserve the lease for.",
        )),
        (None, _) => Ok(None),
    }
}
