//! What all operations on a grant share: how it goes into SQL, and how the
//! row that comes back is read.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::op::Op;
use super::rows::Flag;
use crate::protocol::answer::{self, Answer, Grant, Reply, stored};
use crate::protocol::refusal::{Code, Lost, Refusal, quote};
use crate::protocol::request::{Leases, Presented};
use crate::protocol::text::{Name, Secret};

/// One row of `shared/presented.sql`. It is sent as an array, in this order.
#[derive(Clone, Default)]
pub struct Row<'a> {
    /// The request's place in its step, which groups its rows.
    pub request: usize,
    pub key_id: &'a str,
    pub principal: &'a str,
    pub lease: &'a str,
    pub token: u64,
    pub secret_hash: Option<&'a str>,
    pub ttl_ms: Option<u64>,
    pub ending: Option<&'static str>,
    pub seq: Option<u64>,
    pub digest: Option<&'a str>,
    pub renews: bool,
    pub detail: Option<WriteDetail<'a>>,
}

/// What a write's event says of it.
#[derive(Clone, Serialize)]
pub struct WriteDetail<'a> {
    pub seq: u64,
    pub keys: Vec<&'a str>,
    pub deleted: Vec<&'a str>,
}

impl Serialize for Row<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            request,
            key_id,
            principal,
            lease,
            token,
            secret_hash,
            ttl_ms,
            ending,
            seq,
            digest,
            renews,
            detail,
        } = self;
        (
            request,
            key_id,
            principal,
            lease,
            token,
            secret_hash,
            ttl_ms,
            ending,
            seq,
            digest,
            renews,
            detail,
        )
            .serialize(serializer)
    }
}

/// A row for each lease of `grant`.
pub fn rows<'a>(op: &'a Op, grant: &'a Presented) -> impl Iterator<Item = Row<'a>> {
    grant.leases.names().iter().map(|lease| Row {
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        lease,
        token: grant.token,
        secret_hash: grant.secret.as_ref().map(Secret::hash),
        ..Row::default()
    })
}

/// The value of `:names` in `shared/wanted.sql`: a JSON object, in the order given.
pub struct Wanted<'a>(pub &'a [Name]);

impl Serialize for Wanted<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|name| (&**name, name.cuts())))
    }
}

/// One row of `shared/standing.sql`, with whichever columns the operation adds.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// The caller's key exists.
    pub known: Flag,
    /// The lease's latest token.
    pub latest: Option<u64>,
    /// The secret is the latest grant's, or none is needed.
    pub own: Option<u8>,
    pub ended: Option<String>,
    pub holder: Option<String>,
    pub remaining_ms: Option<u64>,
    /// This attempt took effect.
    pub applied: Flag,
    /// This attempt or an earlier one took effect.
    pub done: Flag,
    pub reserved_until: Option<u64>,
    /// See `write/answer.sql`.
    #[serde(deserialize_with = "stored::parsed")]
    pub found: Option<(Flag, u64)>,

    // The rest of a grant, for acquire and renew.
    pub lease: String,
    pub token: u64,
    pub same_request: Flag,
    pub principal: Option<String>,
    pub ttl_ms: Option<u64>,
    pub acquired_at: Option<u64>,
    pub expires_at: Option<u64>,
    #[serde(deserialize_with = "stored::raw")]
    pub previous: Option<Box<RawValue>>,
}

impl Standing {
    /// Why the grant with `token` cannot be used, as far as that is recorded.
    pub fn fault(&self, token: u64) -> Option<Code> {
        Some(match (self.latest, self.ended.as_deref()) {
            (None, _) => Code::UnknownToken,
            (Some(latest), _) if token > latest => Code::UnknownToken,
            (Some(latest), _) if token < latest => Code::StaleToken,
            _ if self.own == Some(0) => Code::WrongSecret,
            (_, None) => return None,
            (_, Some("released")) => Code::LeaseReleased,
            (_, Some("revoked")) => Code::LeaseRevoked,
            (_, Some("completed")) => Code::LeaseCompleted,
            (_, Some(_)) => Code::LeaseExpired,
        })
    }

    pub fn require_key(&self) -> Result<(), Refusal> {
        if self.known.0 {
            Ok(())
        } else {
            Err(Refusal::key_gone())
        }
    }

    /// The refusal with this `code`, naming the successor if there is one.
    pub fn refusal(&self, code: Code, lease: &str) -> Refusal {
        let mut refusal = Refusal::of_grant(code, lease);
        if let (Code::StaleToken, Some(holder)) = (code, &self.holder) {
            refusal.detail += &format!(" Its latest holder is {}.", quote(holder));
            refusal.facts.current_holder = Some(holder.clone());
        }
        refusal
    }

    fn into_grant(self, lease: &str, token: u64, secret: &str, replayed: bool) -> Grant {
        Grant {
            lease: lease.into(),
            holder: self.holder.unwrap_or_default(),
            principal: self.principal.unwrap_or_default(),
            token,
            secret: secret.into(),
            ttl_ms: self.ttl_ms.unwrap_or_default(),
            acquired_at: self.acquired_at.unwrap_or_default(),
            expires_at: self.expires_at.unwrap_or_default(),
            remaining_ms: self.remaining_ms.unwrap_or_default(),
            replayed,
            previous: self.previous,
        }
    }
}

/// Refuses for the first lease that `token` has lost, listing them all if there are several.
pub fn require_held(leases: &Leases, token: u64, standings: &[Standing]) -> Result<(), Refusal> {
    let faults = || {
        let each = leases.names().iter().zip(standings);
        each.filter_map(|(lease, standing)| Some((lease, standing, standing.fault(token)?)))
    };
    let Some((lease, standing, code)) = faults().next() else {
        return Ok(());
    };
    let mut refusal = standing.refusal(code, lease);
    if leases.is_several() {
        refusal.detail += " Nothing was extended. `lost` lists each lease that is gone, and the others can still be used.";
        refusal.facts.lost = Some(
            faults()
                .map(|(lease, _, code)| Lost {
                    lease: lease.to_string(),
                    code,
                })
                .collect(),
        );
    }
    Err(refusal)
}

/// The grant, or the grant of several, that `standings` describe.
pub fn granted(
    leases: &Leases,
    token: u64,
    secret: &str,
    replayed: bool,
    standings: Vec<Standing>,
) -> Reply {
    let each = leases.names().iter().zip(standings);
    let mut grants =
        each.map(|(lease, standing)| standing.into_grant(lease, token, secret, replayed));
    match leases {
        Leases::One(_) => grants
            .next()
            .map(Answer::Grant)
            .ok_or_else(super::rows::unreadable),
        Leases::Several(_) => Ok(Answer::Grants(answer::Grants {
            token,
            secret: secret.into(),
            replayed,
            grants: grants.collect(),
        })),
    }
}
