//! Acquire and claim, and leaving their queue.

use super::grant::{LEASES, LeaseNames};
use super::{LEASE, Leases, Mint, Request, SECRET, WAIT_MS};
use crate::fields::Fields;
use crate::input::{
    Defaulted, Field, Flag, Input, Json, Label, Optional, Required, SecretText, Whole, fields,
};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::{Name, Secret};

fields! {
    /// The names of which any one will do.
    CANDIDATES: Required<LeaseNames> = ("leases", LeaseNames);
    /// Who holds the lease: a label, not a credential.
    HOLDER: Required<Label> = ("holder", Label::HOLDER);
    /// How long the grant lasts unless it is renewed.
    TTL_MS: Defaulted<Whole> = ("ttl_ms", Whole(limits::TTL_MS), limits::DEFAULT_TTL_MS);
    /// Random, and new for each acquisition. Sent again, it gets the same grant or keeps a place in
    /// the queue. Without one the service makes it, and the request is not safe to resend.
    NEW_SECRET: Optional<SecretText> = ("secret", SecretText);
    /// A note that is shown to those who find the lease held.
    META: Optional<Json> = ("meta", Json(limits::META_BYTES));
    /// Acquire only if this is still the lease's latest token, and was not revoked.
    IF_TOKEN: Optional<Whole> = ("if_token", Whole(limits::TOKEN));
    /// Replace a live grant of the same principal and holder.
    TAKEOVER: Defaulted<Flag> = ("takeover", Flag, false);
}

pub const ACQUIRE: Input = Input::of(&[
    &LEASE,
    &LEASES,
    &HOLDER,
    &TTL_MS,
    &NEW_SECRET,
    &META,
    &WAIT_MS,
    &IF_TOKEN,
    &TAKEOVER,
])
.one_of(&["lease", "leases"]);
pub const CLAIM: Input = Input::of(&[&CANDIDATES, &HOLDER, &TTL_MS, &NEW_SECRET, &META, &WAIT_MS]);
pub const LEAVE: Input = Input::of(&[&SECRET]);

#[derive(Clone)]
pub struct Acquire {
    pub leases: Leases,
    /// A claim: any one of the leases will do.
    pub any: bool,
    pub holder: Name,
    pub ttl_ms: u64,
    pub secret: Secret,
    /// The service made the secret, so the caller cannot repeat the request.
    pub minted: bool,
    /// JSON text.
    pub meta: Option<String>,
    pub wait_ms: u64,
    /// An earlier attempt of this same call took a place in the queue.
    pub has_waited: bool,
    pub if_token: Option<u64>,
    pub takeover: bool,
}

pub fn acquire(fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    parse(Leases::parse(fields)?, false, fields, mint)
}

pub fn claim(fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    let leases = Leases::several(CANDIDATES.name(), CANDIDATES.read(fields)?)?;
    parse(leases, true, fields, mint)
}

pub fn leave(fields: &Fields, _: &dyn Mint) -> Result<Request, Refusal> {
    SECRET.read(fields).map(Request::Leave)
}

fn parse(leases: Leases, any: bool, fields: &Fields, mint: &dyn Mint) -> Result<Request, Refusal> {
    let holder = HOLDER.read(fields)?;
    let if_token = IF_TOKEN.read(fields)?;
    if if_token.is_some() && leases.names().len() > 1 {
        return Err(Refusal::invalid("if_token", "works with one lease only."));
    }
    Ok(Request::Acquire(Acquire {
        leases,
        any,
        holder,
        meta: META.read(fields)?,
        ttl_ms: TTL_MS.read(fields)?,
        minted: !NEW_SECRET.is_in(fields),
        secret: match NEW_SECRET.read(fields)? {
            Some(secret) => secret,
            None => Secret::parse(mint.secret())?,
        },
        wait_ms: WAIT_MS.read(fields)?,
        has_waited: false,
        if_token,
        takeover: TAKEOVER.read(fields)?,
    }))
}
