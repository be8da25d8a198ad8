//! Acquire and claim.

use super::{Leases, Mint, wait_ms};
use crate::fields::{Fields, required};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::{Name, Secret};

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

impl Acquire {
    pub(super) fn parse(fields: &Fields, any: bool, mint: &dyn Mint) -> Result<Self, Refusal> {
        if any {
            required("leases", fields.raw("leases"))?;
        }
        let leases = Leases::parse(fields)?;
        let holder = required("holder", fields.name("holder", limits::HOLDER_BYTES)?)?;
        let if_token = fields.number("if_token", limits::TOKEN)?;
        if if_token.is_some() && leases.names().len() > 1 {
            return Err(Refusal::invalid("if_token", "works with one lease only."));
        }
        let meta = fields.raw("meta");
        if let Some(bytes) = meta
            .map(str::len)
            .filter(|bytes| *bytes > limits::META_BYTES)
        {
            let problem = format!(
                "is {bytes} bytes of JSON, and the limit is {}. Write larger data as state.",
                limits::META_BYTES
            );
            return Err(Refusal::invalid("meta", problem));
        }
        let secret = fields.text("secret")?;
        Ok(Self {
            leases,
            any,
            holder,
            ttl_ms: fields
                .number("ttl_ms", limits::TTL_MS)?
                .unwrap_or(limits::DEFAULT_TTL_MS),
            minted: secret.is_none(),
            secret: Secret::parse(secret.unwrap_or_else(|| mint.secret()))?,
            meta: meta.map(String::from),
            wait_ms: wait_ms(fields)?,
            has_waited: false,
            if_token,
            takeover: fields.flag("takeover")?,
        })
    }
}
