//! What all operations on a grant share: how it goes into SQL, and how the row that comes back is read.

use super::generated::shared::{Granted, Presented};
use super::op::Op;
use super::rows::{Unreadable, raw};
use super::sql::Pairs;
use crate::protocol::answer::{Answer, Grant, Grants, Reply};
use crate::protocol::refusal::{Code, Lost, Refusal, quote};
use crate::protocol::request::{self, Leases};
use crate::protocol::text::{Name, Secret};

/// A row of `:presented` for each lease of `grant`.
pub fn rows<'a>(op: &'a Op, grant: &'a request::Presented) -> impl Iterator<Item = Presented<'a>> {
    grant.leases.names().iter().map(|lease| Presented {
        request: 0,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        lease,
        token: grant.token,
        secret_hash: grant.secret.as_ref().map(Secret::hash),
        ttl_ms: None,
        ending: None,
        seq: None,
        digest: None,
        renews: false,
        first_key: None,
        detail: None,
    })
}

/// The value of `:names`.
pub fn names<'a>(names: impl IntoIterator<Item = &'a Name>) -> Pairs<'a, Vec<u64>> {
    let lengths = |name: &str| {
        let own = name.chars().count() as u64;
        let ends = name
            .chars()
            .zip(1..)
            .filter(|(c, length)| *c == '/' || *length == own);
        ends.map(|(_, length)| length).collect()
    };
    Pairs(
        names
            .into_iter()
            .map(|name| (&**name, lengths(name)))
            .collect(),
    )
}

/// The refusal of a grant, naming the lease's latest holder if that is a successor.
pub fn refusal(code: Code, lease: &str, latest_holder: Option<&str>) -> Refusal {
    let mut refusal = Refusal::of_grant(code, lease);
    if let (Code::StaleToken, Some(holder)) = (code, latest_holder) {
        refusal.detail += &format!(" Its latest holder is {}.", quote(holder));
        refusal.facts.current_holder = Some(holder.into());
    }
    refusal
}

/// Refuses for the first lease that is lost, listing them all if there are several. Clean-up may
/// have forgotten one lease of several, which then has no row.
pub fn require_held(leases: &Leases, rows: &[Granted]) -> Result<(), Refusal> {
    let mut faults = leases
        .names()
        .iter()
        .filter_map(|lease| match rows.iter().find(|row| row.lease == **lease) {
            Some(row) => Some((lease, row.fault?, row.holder.as_deref())),
            None => Some((lease, Code::UnknownToken, None)),
        })
        .peekable();
    let Some(&(lease, code, holder)) = faults.peek() else {
        return Ok(());
    };
    let mut refusal = refusal(code, lease, holder);
    if leases.is_several() {
        refusal.detail += " Nothing was extended. `lost` lists each lease that is gone, and the others can still be used.";
        let lost = faults.map(|(lease, code, _)| Lost {
            lease: lease.to_string(),
            code,
        });
        refusal.facts.lost = Some(lost.collect());
    }
    Err(refusal)
}

/// The grant, or the grant of several, that `rows` describe.
pub fn granted(leases: &Leases, secret: &Secret, replayed: bool, mut rows: Vec<Granted>) -> Reply {
    rows.sort_by_cached_key(|row| leases.names().iter().position(|name| **name == row.lease));
    let grants = rows.into_iter().map(|row| grant(row, secret, replayed));
    let mut grants: Vec<Grant> = grants.collect::<Result<_, _>>()?;
    Ok(match leases {
        Leases::One(_) => Answer::Grant(grants.pop().ok_or(Unreadable)?),
        Leases::Several(_) => Answer::Grants(Grants {
            token: grants.first().ok_or(Unreadable)?.token,
            secret: secret.reveal().into(),
            replayed,
            grants,
        }),
    })
}

fn grant(row: Granted, secret: &Secret, replayed: bool) -> Result<Grant, Unreadable> {
    Ok(Grant {
        lease: row.lease,
        holder: row.holder.ok_or(Unreadable)?,
        principal: row.principal.ok_or(Unreadable)?,
        token: row.token,
        secret: secret.reveal().into(),
        ttl_ms: row.ttl_ms.ok_or(Unreadable)?,
        acquired_at: row.acquired_at.ok_or(Unreadable)?,
        expires_at: row.expires_at.ok_or(Unreadable)?,
        remaining_ms: row.remaining_ms.ok_or(Unreadable)?,
        replayed,
        previous: raw(row.previous)?,
    })
}
