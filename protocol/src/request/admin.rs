//! Minting a scoped key.

use super::Mint;
use crate::access::{Claims, Role, Scope};
use crate::fields::{Fields, required, string};
use crate::limits;
use crate::refusal::Refusal;
use crate::text;

#[derive(Clone)]
pub struct NewKey {
    pub claims: Claims,
    /// Absent, the key lasts as long as the one that mints it.
    pub ttl_ms: Option<u64>,
    /// The signed key. It is worth nothing until its digest is stored.
    pub key: String,
}

impl NewKey {
    pub(super) fn parse(fields: &Fields, mint: &dyn Mint) -> Result<Self, Refusal> {
        let name = required("name", fields.name("name", limits::HOLDER_BYTES)?)?;
        let role = required("role", fields.text("role")?)?;
        let role = [Role::Read, Role::Write, Role::Admin]
            .into_iter()
            .find(|known| known.as_str() == role)
            .ok_or_else(|| Refusal::invalid("role", "must be \"read\", \"write\" or \"admin\"."))?;
        let claims = Claims {
            name: name.to_string(),
            role,
            scope: scope(fields)?,
        };
        Ok(Self {
            ttl_ms: fields.number("ttl_ms", limits::KEY_TTL_MS)?,
            key: mint.key(&claims),
            claims,
        })
    }
}

fn scope(fields: &Fields) -> Result<Scope, Refusal> {
    let items = fields
        .list("prefixes", limits::PREFIXES_PER_KEY)?
        .unwrap_or_default();
    if items.is_empty() {
        return Err(Refusal::invalid(
            "prefixes",
            "must list at least one prefix. [\"\"] stands for every lease.",
        ));
    }
    let prefixes: Vec<String> = items
        .into_iter()
        .map(|json| text::prefix("prefixes", &string("prefixes", json)?))
        .collect::<Result<_, _>>()?;
    if prefixes.iter().map(String::len).sum::<usize>() > limits::PREFIX_BYTES_PER_KEY {
        return Err(Refusal::invalid(
            "prefixes",
            format!(
                "are over the limit of {} bytes in all.",
                limits::PREFIX_BYTES_PER_KEY
            ),
        ));
    }
    Ok(Scope::new(prefixes))
}
