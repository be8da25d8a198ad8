//! What all operations on a grant share: how it goes into SQL, and how the row that comes back is read.

use crate::protocol::answer::{Answer, Grant, Grants, Mode};
use crate::protocol::refusal::{Code, Lost, Refusal, quote};
use crate::protocol::request;
use crate::protocol::text::Secret;
use crate::store::generated::types::{Granted, Presented};
use crate::store::op::Op;
use crate::store::rows::{Unreadable, raw};

/// A row of `:presented` for each lease of `grant`.
pub fn rows<'a>(op: &'a Op, grant: &'a request::Presented) -> impl Iterator<Item = Presented<'a>> {
    grant
        .leases
        .names()
        .iter()
        .map(|lease| row(op, grant, lease))
}

pub fn row<'a>(op: &'a Op, grant: &'a request::Presented, lease: &'a str) -> Presented<'a> {
    Presented {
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
    }
}

/// Why a presented `token` cannot be used, going by the row that speaks for it. This words a refusal, and decides nothing.
pub fn fault(token: u64, latest: Option<u64>, is_owner: bool, ended: Option<&str>) -> Option<Code> {
    Some(match (latest, ended) {
        (Some(latest), _) if token < latest => Code::StaleToken,
        _ if latest != Some(token) => Code::UnknownToken,
        _ if !is_owner => Code::WrongSecret,
        (_, Some("expired")) => Code::LeaseExpired,
        (_, Some("revoked")) => Code::LeaseRevoked,
        (_, Some("completed")) => Code::LeaseCompleted,
        (_, Some(_)) => Code::LeaseReleased,
        (_, None) => return None,
    })
}

impl Granted {
    pub fn fault(&self) -> Option<Code> {
        fault(
            self.token,
            self.latest,
            self.is_owner,
            self.ended.as_deref(),
        )
    }
}

/// The refusal of a grant, naming the lease's latest holder if that is a successor.
pub fn refusal(code: Code, lease: &str, latest_holder: Option<&str>) -> Refusal {
    with_successor(Refusal::of_grant(code, lease), latest_holder)
}

/// As [`refusal`], for an admin who named the grant of another, and so has no work to stop.
pub fn refusal_to_admin(code: Code, lease: &str, latest_holder: Option<&str>) -> Refusal {
    let what = match code {
        Code::StaleToken => {
            "has been granted again since this token, and that grant was left alone."
        }
        Code::LeaseExpired => "had already expired under this token.",
        Code::LeaseReleased => "had already been released under this token.",
        Code::LeaseRevoked => "had already been revoked under this token.",
        Code::LeaseCompleted => "is completed. To make it free again, reopen it.",
        Code::LeaseShared => {
            "is held shared under this token, so it cannot be handed over. Leave out `reserve_for`."
        }
        _ => {
            "has no grant with this token that the service knows of. Check the name and the token."
        }
    };
    let refusal = Refusal {
        detail: format!("Lease {} {what}", quote(lease)),
        ..Refusal::of_grant(code, lease)
    };
    with_successor(refusal, latest_holder)
}

fn with_successor(mut refusal: Refusal, latest_holder: Option<&str>) -> Refusal {
    if let (Code::StaleToken, Some(holder)) = (refusal.code, latest_holder) {
        refusal.detail += &format!(" Its latest holder is {}.", quote(holder));
        refusal.facts.current_holder = Some(holder.into());
    }
    refusal
}

/// Refuses for the first lease that is lost, listing them all if there are several. Clean-up may
/// have forgotten one lease of several, which then has no row.
pub fn require_held(names: &[&str], is_several: bool, rows: &[Granted]) -> Result<(), Refusal> {
    let fault = |lease: &&str| match rows.iter().find(|row| row.lease == *lease) {
        Some(row) => Some((lease.to_string(), row.fault()?, row.holder.as_deref())),
        None => Some((lease.to_string(), Code::UnknownToken, None)),
    };
    let faults: Vec<_> = names.iter().filter_map(fault).collect();
    let Some((lease, code, holder)) = faults.first() else {
        return Ok(());
    };
    let mut refusal = refusal(*code, lease, *holder);
    if is_several {
        refusal.detail += " Nothing was extended. `lost` lists each lease that is gone, and the others can still be used.";
        let lost = faults
            .into_iter()
            .map(|(lease, code, _)| Lost { lease, code });
        refusal.facts.lost = Some(lost.collect());
    }
    Err(refusal)
}

/// The one grant, or the grant of several.
pub fn answer(is_several: bool, mut grants: Vec<Grant>) -> Result<Answer, Unreadable> {
    if !is_several {
        return grants.pop().map(Answer::Grant).ok_or(Unreadable);
    }
    let first = grants.first().ok_or(Unreadable)?;
    Ok(Answer::Grants(Grants {
        token: first.token,
        secret: first.secret.clone(),
        replayed: first.replayed,
        grants,
    }))
}

pub fn grant(row: &Granted, secret: &Secret, replayed: bool) -> Result<Grant, Unreadable> {
    Ok(Grant {
        lease: row.lease.clone(),
        holder: row.holder.clone().ok_or(Unreadable)?,
        principal: row.principal.clone().ok_or(Unreadable)?,
        token: row.token,
        secret: secret.reveal().into(),
        ttl_ms: row.ttl_ms.ok_or(Unreadable)?,
        acquired_at: row.acquired_at.ok_or(Unreadable)?,
        expires_at: row.expires_at.ok_or(Unreadable)?,
        remaining_ms: row.remaining_ms.ok_or(Unreadable)?,
        replayed,
        previous: raw(row.previous.clone()),
        mode: row.shared.then_some(Mode::Shared),
        provisional: row.provisional.then_some(true),
        task: None,
        also: None,
    })
}
