//! The fenced write.

use std::collections::BTreeMap;

use super::{Ending, Leases, Presented, lease};
use crate::digest::digest;
use crate::fields::Fields;
use crate::limits;
use crate::refusal::{Refusal, quote};
use crate::text::{Name, Secret};

/// What happens to the grant if the write applies.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Then {
    Renew,
    End(Ending),
}

#[derive(Clone)]
pub struct Write {
    pub grant: Presented,
    pub seq: u64,
    /// Each key's new value as JSON text, or `None` to delete it. Never empty.
    pub changes: BTreeMap<Name, Option<String>>,
    pub then: Option<Then>,
    /// Equal for two writes only if they are the same write with the same secret.
    pub digest: String,
}

impl Write {
    pub(super) fn parse(fields: &Fields) -> Result<Self, Refusal> {
        let grant = Presented::with_secret(Leases::One(lease(fields)?), fields)?;
        let seq = fields.number("seq", limits::SEQ)?.unwrap_or(1);
        let changes = changes(fields)?;
        let then_text = fields.text("then")?;
        let then = match then_text.as_deref() {
            None => None,
            Some("renew") => Some(Then::Renew),
            Some("release") => Some(Then::End(Ending::Released)),
            Some("complete") => Some(Then::End(Ending::Completed)),
            Some(_) => {
                return Err(Refusal::invalid(
                    "then",
                    "must be \"renew\", \"release\" or \"complete\".",
                ));
            }
        };

        let fence = format!("{} {seq} {}", grant.token, then_text.unwrap_or_default());
        let secret = grant.secret.as_ref().map_or("", Secret::hash);
        // No JSON text is empty, so "" can stand for a delete.
        let changed = changes
            .iter()
            .flat_map(|(key, value)| [&**key, value.as_deref().unwrap_or("")]);
        let digest = digest([secret, &fence].into_iter().chain(changed));
        Ok(Self {
            grant,
            seq,
            changes,
            then,
            digest,
        })
    }
}

fn changes(fields: &Fields) -> Result<BTreeMap<Name, Option<String>>, Refusal> {
    let max = limits::KEYS_PER_WRITE;
    let set = match fields.raw("set") {
        Some(json) => Fields::from_json("`set`", json)
            .map_err(|refusal| refusal.with(|facts| facts.field = Some("set".into())))?,
        None => Fields::default(),
    };
    let delete = fields.names("delete", max)?.unwrap_or_default();
    match set.iter().len() + delete.len() {
        0 => {
            return Err(Refusal::invalid(
                "set",
                "or `delete` must name at least one key, as in \"set\": {\"key\": \"value\"}.",
            ));
        }
        count if count > max => {
            return Err(Refusal::invalid(
                "set",
                format!("and `delete` name {count} keys, and the limit for one write is {max}."),
            ));
        }
        _ => {}
    }

    let mut changes = BTreeMap::new();
    for (key, value) in set.iter() {
        let name = Name::parse("key", key, limits::NAME_BYTES)?;
        if changes.insert(name, Some(value.into())).is_some() {
            return Err(Refusal::invalid(
                "set",
                format!("has the key {} repeated. Send it once.", quote(key)),
            ));
        }
    }
    for key in delete {
        let problem = match changes.insert(key.clone(), None) {
            None => continue,
            Some(Some(_)) => "which is in `set` too. Keep it in one of them.",
            Some(None) => "twice. Send it once.",
        };
        return Err(Refusal::invalid(
            "delete",
            format!("names the key {} {problem}", quote(&key)),
        ));
    }
    Ok(changes)
}
